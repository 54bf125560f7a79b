// The review view: suggest labels for a document, judge them, copy or save the result.

import { adder } from "./adder.js";
import { post, turns } from "./client.js";
import {
  bar, byId, counted, element, percent, sentence, shortcuts, showVerdict, verdictButtons,
} from "./dom.js";
import { markWords, showEvidence } from "./evidence.js";
import { keyOf, Sheet } from "./sheet.js";

const PAUSE_MS = 200;
const LEAST_SHOWN = 10;
const BEYOND_DECIDED = 5;
// The service's limits on explanations.
const MOST_EXPLAINED = 100;
const LONGEST_EXPLAINED = 1_000_000;
const INVITATION = "Suggestions will appear here, with the model's own choice already ticked.";
const FORMATS = {
  lines: (rows) => rows.map((row) => row.label).join("\n"),
  semicolons: (rows) => rows.map((row) => row.label).join("; "),
  ids: (rows) => rows.map((row) => `${keyOf(row)}\t${row.label}`).join("\n"),
};

const [title, text, list] = ["title", "text", "labels"].map(byId);
const turn = turns();
let project, onSaved, chosen, timer, previous, saved;
let sheet = new Sheet();
let pending = null;
let saving = false;

export function open(next, afterSaving) {
  [project, onSaved, previous] = [next, afterSaving, null];
  const kept = JSON.parse(sessionStorage.getItem("sheet"));
  const restored = kept ? Sheet.from(kept.sheet) : new Sheet();
  if (kept?.project !== project.id) restored.judged.clear();
  take(restored);
}

export const focus = () => text.focus();

function take(next) {
  [sheet, chosen, saved] = [next, null, null];
  [title.value, text.value] = [sheet.title, sheet.text];
  say("");
  showRows();
  chosen = null; // The best suggestion, once there are any.
  pending = suggest();
}

function say(message, kind = "") {
  byId("status").textContent = message;
  byId("status").className = kind;
}

const edited = () => title.value !== sheet.title || text.value !== sheet.text;
const explained = ({ title, text }, options) =>
  post(project, "predict", {
    documents: [{ title, text }],
    explain: title.length + text.length <= LONGEST_EXPLAINED,
    ...options,
  }).then(({ predictions }) => predictions[0]);

async function suggest() {
  clearTimeout(timer);
  const [isLatest, given] = [turn(), { title: title.value, text: text.value }];
  let [decided, ranked] = [{ labels: [] }, { labels: [] }];
  if ((given.title + given.text).trim()) {
    decided = await explained(given, { explain: false });
    const limit = Math.max(LEAST_SHOWN, decided.labels.length + BEYOND_DECIDED);
    ranked = await explained(given, { limit: Math.min(limit, MOST_EXPLAINED) });
  }
  if (!isLatest()) return;
  if (sheet.isAnother(given)) [sheet, chosen] = [new Sheet(), null];
  const shown = new Set(ranked.labels.map(keyOf));
  const suggested = [...ranked.labels, ...decided.labels.filter((row) => !shown.has(keyOf(row)))];
  Object.assign(sheet, given, { suggested, decided: new Set(decided.labels.map(keyOf)) });
  showRows(ranked.reason && sentence(ranked.reason));
}

function showRows(reason) {
  const { rows } = sheet;
  const hadFocus = list.contains(document.activeElement);
  byId("no-labels").hidden = rows.length > 0;
  byId("no-labels").textContent = reason ?? INVITATION;
  list.replaceChildren(...rows.map(rowElement));
  showVerdicts();
  choose(rows.find((row) => keyOf(row) === chosen) ?? rows[0], hadFocus);
}

function rowElement(row) {
  const { label, uri, score, isNew } = row;
  const judged = (verdict) => judge(row, sheet.verdict(row) === verdict ? null : verdict);
  return element("li", { onclick: () => choose(row, true) },
    verdictButtons(`Accept ${label}`, `Reject ${label}`, judged),
    element("span", { class: "name" },
      element("span", { class: "label", dir: "auto" }, label),
      uri && element("span", { class: "id quiet", title: uri }, uri.split(/[/#]/).pop() || uri)),
    ...(score === undefined
      ? [element("span", { class: "origin quiet" }, isNew ? "new label" : "added")]
      : [bar(score), element("span", { class: "figure", title: "Confidence" }, percent(score))]));
}

function showVerdicts() {
  sheet.rows.forEach((row, place) => showVerdict(list.children[place], sheet.verdict(row)));
  const count = sheet.accepted.length;
  const isSaved = saved === JSON.stringify(sheet.correction) && !edited();
  byId("tally").textContent = sheet.rows.length ? `${count} accepted` : "";
  byId("copy").disabled = !count;
  byId("save").disabled = !count || sheet.isBlank || !project.learning || saving || isSaved;
  byId("save").textContent = isSaved ? "Saved" : "Save and learn";
  byId("undo").hidden = !previous || !sheet.isBlank;
  if (!project.learning && !byId("status").textContent) {
    say(project.why_not_learning);
  }
  try {
    sessionStorage.setItem("sheet", JSON.stringify({ project: project.id, sheet }));
  } catch {
    sessionStorage.removeItem("sheet"); // Too long to keep, and an older one would mislead.
  }
}

function choose(row, takeFocus) {
  chosen = row && keyOf(row);
  sheet.rows.forEach((other, place) => {
    const [item, isChosen] = [list.children[place], keyOf(other) === chosen];
    item.setAttribute("aria-current", isChosen);
    item.tabIndex = isChosen ? 0 : -1;
    if (isChosen && takeFocus) item.focus();
  });
  showEvidence(project, edited() ? null : row);
  if (row && !row.evidence && !row.isNew && !sheet.isBlank) explainAdded(row);
}

async function explainAdded(row) {
  const { title, text } = sheet;
  const { labels } = await explained(sheet, { within: [keyOf(row)], limit: MOST_EXPLAINED });
  const found = labels.find((label) => keyOf(label) === keyOf(row));
  const unchanged = !edited() && title === sheet.title && text === sheet.text;
  if (found && unchanged && chosen === keyOf(row)) showEvidence(project, found);
}

const place = () => sheet.rows.findIndex((row) => keyOf(row) === chosen);

function move(step) {
  const { rows } = sheet;
  choose(rows[Math.max(0, Math.min(rows.length - 1, place() + step))], true);
}

function judge(row, verdict) {
  if (!row) return;
  sheet.judge(row, verdict, project.multilabel);
  say("");
  showVerdicts();
}

function judgeAndGoOn(verdict) {
  judge(sheet.rows[place()], verdict);
  move(1);
}

// Waits for the suggestions of the text as it now stands.
async function settled() {
  await (edited() ? (pending = suggest()) : pending);
}

async function toLabels() {
  document.activeElement.blur();
  await settled();
  if (document.activeElement === document.body) move(0);
}

async function save() {
  // Only labels that the indexer has seen beside this very text are saved.
  if (edited()) {
    await settled();
    return say("Not saved, since the text has just changed. Check its labels, then save.", "bad");
  }
  if (byId("save").disabled) return;
  const [own, { correction, rows }] = [sheet, sheet];
  // So that the model's new opinion cannot change what was saved.
  for (const row of rows.filter((row) => own.verdict(row))) own.judge(row, true, true);
  saving = true;
  say("Saving…");
  showVerdicts();
  try {
    const { replaced } = await post(project, "corrections", { documents: [correction] });
    if (own === sheet) saved = JSON.stringify(correction);
    const learned = counted(correction.labels.length, "label");
    say(`Saved with ${learned}${replaced ? ", in place of this text's earlier labels" : ""}.`, "good");
    onSaved();
  } catch (error) {
    say(`Not saved. ${error.message}`, "bad");
  } finally {
    saving = false;
    showVerdicts();
  }
}

async function copy() {
  await settled();
  const { accepted } = sheet;
  if (!accepted.length) return;
  const content = FORMATS[byId("format").value](accepted);
  // Over plain HTTP, a browser offers other machines only the older way.
  if (navigator.clipboard) await navigator.clipboard.writeText(content);
  else {
    const fill = (event) => {
      event.preventDefault();
      event.clipboardData.setData("text/plain", content);
    };
    document.addEventListener("copy", fill, { once: true });
    document.execCommand("copy");
  }
  say(`Copied ${counted(accepted.length, "label")}.`, "good");
}

function next() {
  if (!sheet.isBlank) previous = sheet;
  take(new Sheet());
  focus();
}

for (const field of [title, text]) {
  field.addEventListener("input", () => {
    turn();
    markWords();
    say("");
    showVerdicts();
    clearTimeout(timer);
    timer = setTimeout(() => (pending = suggest()), PAUSE_MS);
  });
  field.addEventListener("keydown", (event) => {
    const enter = event.key === "Enter" && !event.isComposing;
    if (event.key === "Escape" || (enter && (event.ctrlKey || event.metaKey))) toLabels();
    else if (enter && field === title) text.focus();
    else return;
    event.preventDefault();
  });
}
document.addEventListener("keydown", (event) => {
  if (byId("review").hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  save();
});
byId("save").addEventListener("click", save);
byId("copy").addEventListener("click", copy);
byId("next").addEventListener("click", next);
byId("undo").addEventListener("click", () => take(previous));
byId("format").value = localStorage.getItem("format") ?? "lines";
byId("format").addEventListener("change", ({ target }) => localStorage.setItem("format", target.value));
adder(() => project, (row) => {
  sheet.judge(row, true, project.multilabel);
  chosen = keyOf(row);
  say("");
  showRows();
  list.children[place()].scrollIntoView({ block: "nearest" });
}, toLabels);
shortcuts(byId("review"), {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  a: () => judgeAndGoOn(true),
  r: () => judgeAndGoOn(false),
  " ": () => chosen && judge(sheet.rows[place()], sheet.verdict(sheet.rows[place()]) ? null : true),
  "/": () => byId("add").focus(),
  c: copy,
  s: save,
  n: next,
});
