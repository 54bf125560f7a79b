// One document under review: who it is, what the model suggests, and what the reviewer made of it.
// The tab keeps its latest sheets, so work outlives a reload, another model and an undo.

import { latestEntry } from "./outbox.js";
import { inTab, newKey } from "./storage.js";

const SHEETS_KEPT = 40;

export const keyOf = ({ label, uri }) => uri ?? label;
export const sameContent = (a, b) => a?.title === b.title && a.text === b.text;

export class Sheet {
  key = newKey();
  title = "";
  text = "";
  // By key: each label that the reviewer judged or added, with its `verdict`.
  judged = new Map();
  // The labels that the document has already. Without any, the model's own choice stands.
  assigned = null;
  // The title and text that the reviewer last judged or saved.
  baseline = null;
  // Not kept: the model's ranking and its own choice, with the `title` and `text` that they are for.
  suggestions = null;

  // `identity` names a stored or queued document. A pasted one has none.
  constructor(project, identity = null) {
    Object.assign(this, { project, identity });
  }

  static from(fields) {
    return Object.assign(new Sheet(), fields, { judged: new Map(fields.judged) });
  }

  toJSON() {
    return { ...this, judged: [...this.judged], suggestions: null };
  }

  get content() {
    return { title: this.title, text: this.text };
  }

  get isBlank() {
    return !(this.title + this.text).trim();
  }

  get name() {
    const opening = (this.title.trim() || this.text.trim() || this.id || "").replace(/\s+/g, " ");
    return opening.length > 70 ? `${opening.slice(0, 70)}…` : opening;
  }

  get isCurrent() {
    return sameContent(this.suggestions, this);
  }

  get rows() {
    const ranked = this.suggestions?.ranked ?? [];
    const own = [...(this.assigned ?? []), ...(this.offered ?? []), ...this.judged.values()];
    const rows = new Map(ranked.map((row) => [keyOf(row), row]));
    for (const row of own) if (!rows.has(keyOf(row))) rows.set(keyOf(row), row);
    return [...rows.values()];
  }

  verdict(row) {
    const key = keyOf(row);
    if (this.judged.has(key)) return this.judged.get(key).verdict;
    return (this.assigned ?? this.suggestions?.decided)?.some((other) => keyOf(other) === key) || null;
  }

  judge(row, verdict, multilabel) {
    if (verdict && !multilabel) for (const other of this.accepted) this.judge(other, null);
    const { label, uri, isNew } = row;
    this.judged.set(keyOf(row), { label, uri, isNew, verdict });
    this.baseline = this.content;
  }

  get accepted() {
    return this.rows.filter((row) => this.verdict(row));
  }

  // Makes these the document's labels, so that the model's next opinion cannot change them.
  assign(rows) {
    this.assigned = rows.map(({ label, uri }) => ({ label, uri }));
    for (const [key, { verdict }] of this.judged) {
      if (Boolean(verdict) !== rows.some((row) => keyOf(row) === key) || verdict) this.judged.delete(key);
    }
    this.baseline = this.content;
  }

  // A hash of all that saving sends, which tells whether a save was of the present state.
  get digest() {
    const state = JSON.stringify([this.title, this.text, this.accepted.map(keyOf).sort()]);
    let [low, high] = [0, 1];
    for (let at = 0; at < state.length; at++) {
      low = Math.imul(low ^ state.charCodeAt(at), 16777619);
      high = Math.imul(high ^ low, 2654435761) ^ (high >>> 15);
    }
    return `${low} ${high}`;
  }

  keep() {
    inTab.set(`sheet ${this.key}`, this);
    sheets.delete(this.key);
    sheets.set(this.key, this);
    // Those with no work on them go first.
    const spare = [...sheets.values()].slice(0, -SHEETS_KEPT / 2).filter(({ key }) => !latestEntry(key));
    if (sheets.size > SHEETS_KEPT) (spare.find(({ judged }) => !judged.size) ?? spare[0])?.forget();
  }

  forget() {
    sheets.delete(this.key);
    inTab.delete(`sheet ${this.key}`);
  }
}

const sheets = new Map(inTab.keys("sheet ").map((key) => Sheet.from(inTab.get(key))).map((sheet) => [sheet.key, sheet]));

// The latest sheet that passes a test.
export const findSheet = (test) => [...sheets.values()].findLast(test);

export const sheetOf = (project, identity) =>
  findSheet((sheet) => sheet.project === project && sheet.identity === identity) ?? new Sheet(project, identity);

// Scripts without spaces count each character as a word.
const wordsOf = ({ title, text }) =>
  new Set(`${title} ${text}`.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+/gu));

// A word with each letter left out in turn. Words that are one slip apart share such a form.
const slipsOf = (word) =>
  word.length < 4 || word.length > 40 || /\d/.test(word)
    ? [word]
    : [word, ...Array.from(word, (_, at) => word.slice(0, at) + word.slice(at + 1))];

function lacking(words, others) {
  const forms = new Set([...others].flatMap(slipsOf));
  return [...words].filter((word) => !slipsOf(word).some((form) => forms.has(form))).length;
}

// Mending typos, adding and trimming leave a document the same. Swapping words makes another.
export function isAnother(before, after) {
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const [lost, gained] = [lacking(old, now), lacking(now, old)];
  return lost > 0.5 * old.size || Math.min(lost, gained) > 0.1 * old.size || gained > 3 * old.size + 5;
}
