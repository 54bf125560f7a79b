// A stored document's title and snippet, which open to its whole text and labels.

import { get } from "./client.js";
import { addressOf, element } from "./dom.js";

export const labelChips = (labels) =>
  element("ul", { class: "chips small" }, ...labels.map((label) => element("li", {}, label)));

export function storedDocument(project, { id, title, snippet, labels }, marked = (text) => [text]) {
  const passage = element("p", { dir: "auto" }, ...marked(snippet));
  const brief = element("div", {}, passage, labels && labelChips(labels));
  const whole = element("div", { hidden: "" });
  const opener = element(
    "button",
    { class: "opener", dir: "auto", "aria-expanded": false, title: "Show the whole document" },
    ...(title ? marked(title) : [`Document ${id}`]),
  );
  opener.addEventListener("click", async () => {
    if (!whole.childElementCount) {
      const stored = await get(project.id, "document", { id });
      whole.replaceChildren(
        element("p", { class: "whole", dir: "auto" }, ...marked(stored.text)),
        labelChips(stored.labels),
        element("p", { class: "quiet" }, `Id ${id}`),
      );
    }
    [brief.hidden, whole.hidden] = [whole.hidden, brief.hidden];
    opener.setAttribute("aria-expanded", !whole.hidden);
  });
  const address = addressOf("document", project.id, { id });
  const edit = project.learning && element("a", { class: "plain", href: address, title: "Correct or remove it" }, "Edit");
  return element("div", { class: "stored" }, edit, opener, brief, whole);
}
