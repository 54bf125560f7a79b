// Draws a queue's progress: its counts and, in screening, the recall curve and the stopping test.

import { element, shaded } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, TOP] = [320, 132, 28, 18, 8];
const number = (value) => value.toLocaleString("en");

// `reopen` gets "skipped" or "accepted". Without it there are no buttons.
export function countsElement({ total, waiting, decided, accepted, skipped }, reopen) {
  const part = (kind, count) => shaded(element("span", { class: kind }), count / total);
  const figure = (kind, count, name, action) =>
    (count > 0 || !action) && element("li", { class: kind },
      element("strong", {}, number(count)), ` ${name}`,
      reopen && action && element("button", { class: "plain", onclick: () => reopen(kind) }, action));
  return element("div", { class: "counts" },
    element("div", { class: "parts" }, part("decided", decided), part("accepted", accepted), part("skipped", skipped)),
    element("ul", {},
      figure("decided", decided, "decided"),
      figure("waiting", waiting, "waiting"),
      figure("accepted", accepted, "by the model", "Take back"),
      figure("skipped", skipped, "skipped", "Bring back")));
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function curve(foundAt, read, summary) {
  const x = (count) => LEFT + ((WIDTH - LEFT - 2) * count) / Math.max(read, 10);
  const y = (count) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * count) / Math.max(foundAt.length, 4);
  const steps = `M${x(0)},${y(0)}${foundAt.map((at, n) => `H${x(at)}V${y(n + 1)}`).join("")}H${x(read)}`;
  const text = (at, line, content) => shape("text", { x: at, y: line, "text-anchor": "end" }, content);
  return shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Recall curve: ${summary}` },
    shape("path", { class: "area", d: `${steps}V${y(0)}Z` }),
    shape("path", { class: "axes", d: `M${x(0)},${TOP}V${y(0)}H${WIDTH}` }),
    shape("path", { class: "curve", d: steps }),
    text(LEFT - 5, y(0) + 3, "0"),
    text(LEFT - 5, TOP + 4, number(Math.max(foundAt.length, 4))),
    text(WIDTH, HEIGHT - 3, `${number(Math.max(read, 10))} records read`));
}

export function recallElement({ total, decided, found_at: foundAt, p_value: p, recall, may_stop: mayStop }, label) {
  const summary = `${number(foundAt.length)} “${label}”, with ${number(decided)} of ${number(total)} read`;
  const [target, chance] = [`${Math.round(100 * recall)}%`, p < 0.001 ? "p\xa0<\xa00.001" : `p\xa0=\xa0${p.toFixed(3)}`];
  let verdict = [element("strong", {}, "Keep going."), ` Recall may still be below ${target} (${chance}). The test lets you stop at p\xa0<\xa00.05.`];
  if (mayStop) verdict = [element("strong", {}, "You may stop."), ` Recall below ${target} is rejected (${chance}).`];
  if (decided === total) verdict = [element("strong", {}, "Every record has been read.")];
  return element("div", {},
    element("h3", {}, `Found ${summary}`),
    curve(foundAt, decided, summary),
    element("p", { id: "stopping", class: mayStop ? "verdict-stop" : "" }, ...verdict),
    element("details", {}, element("summary", {}, "What the test assumes"),
      element("p", { class: "quiet" },
        "This is the hypergeometric test of Callaghan and Müller-Hansen (2020). It assumes that " +
        "your decisions are right, and that the records read last were at least as likely to be " +
        "includes as those still unread. Skipped records and those that the model labelled count " +
        "as unread, so decide any that may be includes before you stop.")));
}
