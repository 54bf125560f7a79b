// Chooses the model and the view, both of which the page's address names.

import { get, persistently, turns } from "./client.js";
import { offerLanguages } from "./concepts.js";
import { addressOf, alertWith, byId, counted, element } from "./dom.js";
import { changes } from "./outbox.js";
import * as queue from "./queue.js";
import * as queues from "./queues.js";
import * as review from "./review.js";
import * as search from "./search.js";
import { inBrowser } from "./storage.js";

const POLL_MS = 15_000;
// For each view: the element that shows it, its tab, and what opens it.
const VIEWS = {
  review: ["editor", "review", review.openPasted],
  document: ["editor", "search", review.openStored],
  queue: ["editor", "queues", queue.open],
  queues: ["queues", "queues", queues.open],
  search: ["search", "search", search.open],
};

const [picker, turn] = [byId("project"), turns()];
let projects, project;

function describe() {
  const { documents, labels, method, kind, search_only: searchOnly, trouble } = project;
  const facts = searchOnly ? ["search only"] : [counted(labels, "label"), method];
  byId("about").textContent = [counted(documents, "document"), ...facts].join(" · ");
  const notice = [
    kind !== "text" && "This model labels table rows. Use it through the API.",
    trouble && `An earlier state of this model is being served. ${trouble}`,
  ].filter(Boolean).join(" ");
  [byId("notice").textContent, byId("notice").hidden] = [notice, !notice];
}

// Views hold the same objects, and so see the new facts.
async function recount() {
  const latest = await get().catch(() => ({ projects: [] }));
  for (const facts of latest.projects) Object.assign(projects.find(({ id }) => id === facts.id) ?? {}, facts);
  describe();
}

function route() {
  const [, wanted, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const parameters = new URLSearchParams(query);
  const ids = [parameters.get("model"), project?.id, inBrowser.get("model")];
  [project] = [...ids.flatMap((id) => projects.filter((other) => other.id === id)), ...projects];
  inBrowser.set("model", (picker.value = project.id));
  const usual = project.search_only ? "search" : "review";
  const name = Object.hasOwn(VIEWS, wanted) && !(project.search_only && wanted === "review") ? wanted : usual;
  const [shown, tab, open] = project.kind === "text" ? VIEWS[name] : [];
  for (const id of ["editor", "queues", "search"]) byId(id).hidden = id !== shown;
  for (const other of ["review", "queues", "search"]) {
    byId(`to-${other}`).hidden = !shown || (project.search_only && other !== "search");
    byId(`to-${other}`).setAttribute("aria-current", other === tab && "page");
  }
  alertWith("");
  describe();
  offerLanguages(project);
  const isShown = turn();
  open?.(project, parameters, isShown);
}

addEventListener("unhandledrejection", ({ reason }) => alertWith(reason.message));
({ projects } = await persistently(get, () => true, alertWith));
picker.append(...projects.map(({ id }) => element("option", { value: id }, id)));
picker.addEventListener("change", () => {
  const tab = document.querySelector("nav [aria-current=page]")?.id.slice("to-".length);
  location.hash = addressOf(tab ?? "review", picker.value);
});
addEventListener("hashchange", route);
changes.addEventListener("change", ({ detail }) => detail.saved && recount());
setInterval(() => document.hidden || recount(), POLL_MS);
route();
