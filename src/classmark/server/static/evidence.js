// Shows why a label was suggested: its words, marked in the document, and similar documents.

import { byId, element, percent, shaded } from "./dom.js";
import { storedDocument } from "./stored.js";

const FIELDS = ["title", "text"];

// Each field lies over a copy of its text, which carries the marks and gives the field its height.
export function markWords(words = []) {
  for (const field of FIELDS) {
    const spans = words
      .flatMap((word) => word.spans.map((span) => ({ ...span, share: word.weight / words[0].weight })))
      .filter((span) => span.field === field)
      .sort((a, b) => a.start - b.start);
    // Offsets count code points, where a JavaScript string counts UTF-16 units.
    const points = Array.from(byId(field).value);
    const copy = document.createDocumentFragment();
    let done = 0;
    for (const { start, stop, share } of spans) {
      if (start < done) continue;
      const mark = element("mark", {}, points.slice(start, stop).join(""));
      copy.append(points.slice(done, start).join(""), shaded(mark, share));
      done = stop;
    }
    // The space keeps a final empty line from collapsing.
    copy.append(`${points.slice(done).join("")} `);
    byId(`${field}-marks`).replaceChildren(copy);
  }
}

// On a narrow screen the card is out of sight, so the chosen label has its words beneath it.
function showInRow(words) {
  const toCard = () => byId("evidence").scrollIntoView({ behavior: "smooth" });
  document.querySelector("#labels .why")?.remove();
  if (!words.length) return;
  const names = words.slice(0, 5).map(({ word }) => word).join(", ");
  const row = document.querySelector("#labels [aria-current=true]");
  row?.append(element("span", { class: "why quiet", onclick: toCard }, `Why: ${names}`));
}

export function showEvidence(project, row) {
  const { words = [], documents = [], basis } = row?.evidence ?? {};
  markWords(words);
  showInRow(words);
  byId("evidence").hidden = !row;
  if (!row) return;
  byId("evidence-label").textContent = row.label;
  let note = "Its score falls most without these words.";
  if (basis === "shared") note = "No one word decides it. These are shared with the documents below.";
  if (!words.length) note = "No word of this document speaks for it.";
  byId("evidence-note").textContent = note;
  byId("words").replaceChildren(
    ...words.map(({ word, weight }) => shaded(element("li", {}, word), weight / words[0].weight)),
  );
  byId("similar-heading").hidden = !documents.length;
  byId("similar").replaceChildren(
    ...documents.map((example) =>
      element("li", {}, storedDocument(project, example),
        element("span", { class: "figure", title: "Similarity" }, percent(example.similarity))),
    ),
  );
}
