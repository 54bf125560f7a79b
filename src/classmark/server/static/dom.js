// Elements are built from nodes and never from markup, so that users' text stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

export const addressOf = (view, model, parameters = {}) =>
  `#${view}?${new URLSearchParams([["model", model], ...(Array.isArray(parameters) ? parameters : Object.entries(parameters))])}`;

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (reason) => `${reason[0].toUpperCase()}${reason.slice(1)}.`;

// Rounding must claim neither certainty nor impossibility.
export const percent = (share) =>
  share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;

export function shaded(made, share) {
  made.style.setProperty("--share", share);
  return made;
}

export const bar = (share) => shaded(element("span", { class: "bar" }), share);

// A tick and a cross. `judge` gets true or false; `showVerdict` shows what came of it.
export function verdictButtons(yes, no, judge) {
  const button = (kind, name, value) =>
    element("button", {
      class: `verdict ${kind}`, title: name, "aria-label": name, tabindex: -1,
      onclick: () => judge(value),
    });
  return element("span", { class: "verdicts" }, button("yes", yes, true), button("no", no, false));
}

export function showVerdict(row, verdict) {
  row.dataset.verdict = verdict ?? "";
  row.querySelector(".yes").setAttribute("aria-pressed", verdict === true);
  row.querySelector(".no").setAttribute("aria-pressed", verdict === false);
}

export function alertWith(message) {
  byId("alert").textContent = message;
  byId("alert").hidden = !message;
}

// For a button that brings the next record, which a double click's second half must not decide.
export function onSingleClick(button, action) {
  button.addEventListener("click", ({ detail }) => detail < 2 && action());
}

// Single-key shortcuts for a view, which leave typing and the browser's own keys alone.
export function shortcuts(view, actions) {
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (view.hidden || event.defaultPrevented) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input, textarea:read-write, select")) return;
    // A key that is held down must not decide one document after another.
    if (event.repeat && key.length === 1) return;
    const action = actions[key.length === 1 ? key.toLowerCase() : key];
    if (!action || (key === " " && target.matches("button, summary, a"))) return;
    event.preventDefault();
    action();
  });
}
