// The list of a model's queues, and the forms that make one from a file or from an audit.

import { get, persistently, post, upload, urlOf } from "./client.js";
import { addressOf, byId, element } from "./dom.js";
import { countsElement } from "./progress.js";

const ORDERS = { informative: "Most informative first", file: "In the file's order" };

let project, isShown;

export async function open(nextProject, parameters, stillShown) {
  [project, isShown] = [nextProject, stillShown];
  byId("new-queues").hidden = !project.learning;
  byId("queue-list").replaceChildren();
  if (!project.learning) return say(`A queue needs a model that can learn. ${project.why_not_learning}`);
  say("Loading…");
  const { queues } = (await persistently(() => get(project.id, "queues"), stillShown, say)) ?? {};
  if (!queues) return;
  say(queues.length ? "" : "There is no queue yet. Give a file of records to label, or audit the stored labels.");
  byId("queue-list").replaceChildren(...queues.map(queueElement));
}

function say(message) {
  byId("no-queues").textContent = message;
  byId("no-queues").hidden = !message;
}

function queueElement({ key, name, audit, order, prefer, progress }) {
  const kind = audit ? "Most suspect first" : prefer ? `Screening for “${prefer.label}”` : ORDERS[order];
  const remove = async () => {
    if (!confirm(`Delete the queue ${name} and its decisions?\n\nThe model keeps what it has learned.`)) return;
    await post(project.id, `queues/${key}/delete`, {});
    if (isShown()) open(project, null, isShown);
  };
  return element("li", {},
    element("div", { class: "heading" },
      element("a", { class: "name", href: addressOf("queue", project.id, { key }), dir: "auto" }, name),
      element("a", { class: "plain", href: urlOf(project.id, `queues/${key}/download`), download: "" }, "Download"),
      element("button", { class: "plain danger", onclick: remove }, "Delete")),
    element("p", { class: "quiet" }, kind),
    countsElement(progress));
}

// Runs a form's request, which gives a queue, and then opens that queue.
function onSubmit(form, doing, request) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, outcome] = [form.querySelector("button"), form.querySelector(".outcome")];
    const [{ id }, stillShown] = [project, isShown];
    [button.disabled, outcome.textContent, outcome.className] = [true, doing, "outcome busy"];
    try {
      const { key } = await request(id);
      [outcome.textContent, outcome.className] = ["", "outcome"];
      if (stillShown()) location.hash = addressOf("queue", id, { key });
    } catch ({ message }) {
      [outcome.textContent, outcome.className] = [message, "outcome bad"];
    }
    button.disabled = false;
  });
}

onSubmit(byId("upload"), "Reading the file…", (id) => {
  const [file] = byId("file").files;
  const options = [...new FormData(byId("upload"))].filter(([, value]) => value);
  return upload(id, "queues", [["name", file.name], ...options], file);
});
onSubmit(byId("audit"), "Scoring each document with a model that never saw it…", (id) => post(id, "audit", {}, 0));
byId("order").addEventListener("change", ({ target }) => {
  byId("screening").hidden = byId("screening").disabled = target.value !== "likely";
});
