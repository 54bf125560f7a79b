// Concepts' names in the reviewer's language, and their notations and definitions.

import { post } from "./client.js";
import { byId, element } from "./dom.js";
import { inBrowser } from "./storage.js";

const picker = byId("language");
const described = new Map();

function nameOf(tag) {
  try {
    return new Intl.DisplayNames(tag, { type: "language" }).of(tag);
  } catch {
    return tag;
  }
}

export function offerLanguages({ id, languages, language }) {
  const kept = inBrowser.get(`language ${id}`);
  described.clear();
  picker.hidden = languages.length < 2;
  picker.replaceChildren(...languages.map((tag) => element("option", { value: tag }, nameOf(tag))));
  picker.value = languages.includes(kept) ? kept : language;
  picker.onchange = () => {
    inBrowser.set(`language ${id}`, picker.value);
    dispatchEvent(new Event("hashchange"));
  };
}

// If this fails, the rows keep their usual names.
export async function lookUp(project, rows) {
  const uris = [...new Set(rows.map((row) => row.uri).filter(Boolean))].slice(0, 1000);
  if (!uris.length || !project.describes_concepts) return;
  const request = post(project.id, "concepts", { uris, language: picker.value || null });
  const { concepts } = await request.catch(() => ({ concepts: [] }));
  for (const concept of concepts) described.set(concept.uri, concept);
}

export const shown = (row) => ({ ...row, ...described.get(row.uri) });

export const definitionOf = ({ definition }) =>
  definition && element("span", { class: "definition quiet", dir: "auto", title: definition }, definition);
