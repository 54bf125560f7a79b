// The box that completes a label from the model's vocabulary.

import { get, turns } from "./client.js";
import { definitionOf, lookUp, shown } from "./concepts.js";
import { byId, counted, element } from "./dom.js";

export function adder(currentProject, add, leave) {
  const [input, list, turn] = [byId("add"), byId("options"), turns()];
  let options = [];
  let active = 0;
  let lookup = Promise.resolve();

  function show(found) {
    options = found;
    list.hidden = !found.length;
    input.setAttribute("aria-expanded", !list.hidden);
    list.replaceChildren(...found.map(optionElement));
    activate(0);
    if (found.length) list.scrollIntoView({ block: "nearest" });
  }

  function optionElement(option, place) {
    const { label, matched, documents, isNew } = shown(option);
    const alias = matched ?? option.label;
    const pick = (event) => {
      event.preventDefault(); // Or the box would lose the focus, and close first.
      choose(option);
    };
    return element("li", { id: `option-${place}`, role: "option", onmousedown: pick },
      element("span", { dir: "auto" }, label, alias !== label && element("i", { class: "quiet" }, ` (${alias})`),
        definitionOf(shown(option))),
      element("span", { class: "quiet" }, isNew ? "new label" : counted(documents, "document")));
  }

  function activate(place) {
    active = (place + options.length) % options.length;
    [...list.children].forEach((item, at) => item.setAttribute("aria-selected", at === active));
    if (!options.length) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", `option-${active}`);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function close() {
    turn();
    show([]);
  }

  function choose(option) {
    input.value = "";
    close();
    add(option);
  }

  // In an outage any label can still be typed. The server matches it with its own on saving.
  const matches = (q) => get(currentProject().id, "labels", { q, limit: 8 }).catch(() => ({ labels: [] }));

  async function look() {
    const [typed, isLatest] = [input.value.trim(), turn()];
    options = [];
    const { labels } = typed ? await matches(typed) : {};
    await lookUp(currentProject(), labels ?? []);
    if (!isLatest()) return;
    if (!typed) return show([]);
    const same = (name) => name?.toLowerCase() === typed.toLowerCase();
    const known = labels.some(({ label, uri, matched }) => [label, uri, matched].some(same));
    show(known ? labels : [...labels, { label: typed, isNew: true }]);
  }

  input.addEventListener("input", () => (lookup = look()));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", async ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    await lookup; // A quick typist means the match for all that was typed.
    if (options.length) choose(options[active]);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && options.length) {
      event.preventDefault();
      activate(active + step);
    } else if (event.key === "Escape") {
      input.value = "";
      leave();
    }
  });
}
