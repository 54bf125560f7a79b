// Shows one sheet: its text, the suggested labels with their evidence, and the reviewer's verdicts.
//
// A mode says what the buttons do. It has a `name`, `save()` and `next()`, `describe(sheet)` which
// gives the save button's `caption` and the `status`, and `edit(content)` if the text may change.

import { adder } from "./adder.js";
import { persistently, post, turns } from "./client.js";
import { definitionOf, lookUp, shown } from "./concepts.js";
import {
  bar, byId, counted, element, onSingleClick, percent, sentence, shortcuts, showVerdict, verdictButtons,
} from "./dom.js";
import { markWords, showEvidence } from "./evidence.js";
import { changes } from "./outbox.js";
import { isAnother, keyOf, sameContent } from "./sheet.js";
import { inBrowser } from "./storage.js";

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

const [view, title, text, list] = ["editor", "title", "text", "labels"].map(byId);
const turn = turns();
let project, mode, chosen, timer;
// Why there are no suggestions, and the answer to the reviewer's last action.
let fault = null;
let remark = null;
export let sheet = null;

export function enter(nextProject, nextMode) {
  [project, mode] = [nextProject, nextMode];
  view.dataset.mode = mode.name;
  for (const part of view.querySelectorAll("[data-in]")) {
    part.hidden = !part.dataset.in.split(" ").includes(mode.name);
  }
  title.readOnly = text.readOnly = !mode.edit;
  text.placeholder = mode.edit
    ? "Paste an abstract or any other text. Labels appear as you type."
    : "This record has no text.";
  byId("document-heading").textContent = mode.heading;
  byId("labels-heading").textContent = mode.name === "screened" ? "Decision" : "Labels";
  showMessage("Loading…");
}

// Shows no document, so that no key can act on one that is gone.
export function showMessage(...message) {
  byId("no-document").replaceChildren(...message.filter(Boolean));
  if (sheet || !byId("content").hidden) show(null);
  else refresh();
}

export function show(next) {
  [sheet, chosen, remark] = [next, null, null];
  [byId("no-document").hidden, byId("content").hidden] = [Boolean(sheet), !sheet];
  [title.value, text.value] = [sheet?.title ?? "", sheet?.text ?? ""];
  byId("document-id").textContent = sheet?.id ?? "";
  byId("fields").replaceChildren(
    ...Object.entries(sheet?.fields ?? {}).map(([name, value]) =>
      element("div", { title: value }, element("dt", {}, name), element("dd", { dir: "auto" }, value))),
  );
  byId("content").scrollTop = byId("rows").scrollTop = 0;
  if (sheet) sheet.suggestions = null;
  sheet?.keep();
  suggest(0);
}

export const focusText = () => text.focus();

export function say(message, kind = "") {
  remark = message && { message, kind };
  refresh();
}

const isBusy = () => Boolean(sheet) && !sheet.isBlank && !sheet.isCurrent && !fault;

// Only labels that the reviewer has seen beside this very text count.
export const isSettled = () => Boolean(sheet) && (!isBusy() || Boolean(sheet.assigned));

const predict = ({ attributes }, content, options) =>
  post(project.id, "predict", {
    documents: [{ ...content, attributes }],
    explain: content.title.length + content.text.length <= LONGEST_EXPLAINED,
    ...options,
  }).then(({ predictions }) => predictions[0]);

async function suggestionsFor(asked) {
  const { content } = asked;
  if (mode.name === "screened") return { ...content, ranked: [], decided: [] };
  const { labels: decided } = await predict(asked, content, { explain: false });
  const limit = Math.min(Math.max(LEAST_SHOWN, decided.length + BEYOND_DECIDED), MOST_EXPLAINED);
  const { labels, reason } = await predict(asked, content, { limit });
  await lookUp(project, [...labels, ...(sheet?.rows ?? [])]);
  return { ...content, ranked: [...labels, ...decided.slice(MOST_EXPLAINED)], decided, reason };
}

function suggest(delay) {
  const [isLatest, asked] = [turn(), sheet];
  const report = (message) => {
    [fault, asked.suggestions] = [message, null];
    showRows();
  };
  clearTimeout(timer);
  fault = null;
  showRows();
  if (!isBusy()) return;
  timer = setTimeout(async () => {
    const suggestions = await persistently(() => suggestionsFor(asked), isLatest, report);
    if (!suggestions) return;
    [fault, asked.suggestions] = [null, suggestions];
    showRows();
  }, delay);
}

function showRows() {
  const rows = sheet?.rows ?? [];
  const [hadFocus, reason] = [list.contains(document.activeElement), sheet?.suggestions?.reason];
  const note = fault ? `No suggestions. ${fault}` : reason ? sentence(reason) : INVITATION;
  byId("no-labels").textContent = note;
  byId("no-labels").hidden = !fault && (rows.length > 0 || isBusy() || !sheet);
  byId("busy").hidden = !isBusy();
  list.setAttribute("aria-busy", isBusy());
  list.replaceChildren(...rows.map(rowElement));
  if (hadFocus) list.focus();
  refresh();
  const wanted = [chosen, ...(sheet?.offered ?? []).map(keyOf)];
  const [row = rows[0]] = wanted.flatMap((key) => rows.filter((other) => keyOf(other) === key));
  highlight(row, hadFocus);
}

function rowElement(row) {
  const { label, uri, notation, score, isNew } = shown(row);
  const judged = (verdict) => judge(row, sheet.verdict(row) === verdict ? null : verdict);
  return element("li", { onclick: () => choose(row) },
    verdictButtons(`Accept ${label}`, `Reject ${label}`, judged),
    element("span", { class: "name" },
      element("span", { class: "label", dir: "auto" }, label),
      uri && element("span", { class: "id quiet", title: uri }, notation || uri.split(/[/#]/).pop() || uri)),
    ...(score === undefined
      ? [isNew && element("span", { class: "origin quiet" }, "new label")]
      : [bar(score), element("span", { class: "figure", title: "Confidence" }, percent(score))]),
    definitionOf(shown(row)));
}

// Draws all that follows from the sheet's verdicts and from the outbox.
export function refresh() {
  if (!mode) return;
  const [rows, count] = [sheet?.rows ?? [], sheet?.accepted.length ?? 0];
  rows.forEach((row, at) => list.children[at] && showVerdict(list.children[at], sheet.verdict(row)));
  const { caption, canSave, status } = mode.describe(sheet);
  const { message = "", kind = "" } = remark || status || {};
  byId("tally").textContent = rows.length && !isBusy() ? `${count} accepted` : "";
  byId("copy").disabled = !count || !isSettled();
  byId("add").disabled = !sheet;
  byId("save").disabled = !canSave || !isSettled() || !project.learning;
  byId("save").textContent = caption;
  byId("status").textContent = message || (project.learning ? "" : project.why_not_learning);
  byId("status").className = `outcome ${kind}`;
}

function highlight(row, takeFocus) {
  const rows = sheet?.rows ?? [];
  rows.forEach((other, at) => {
    const [item, isChosen] = [list.children[at], keyOf(other) === keyOf(row)];
    item.setAttribute("aria-current", isChosen);
    item.tabIndex = isChosen ? 0 : -1;
    if (isChosen && takeFocus) item.focus();
  });
  showEvidence(project, sheet?.isCurrent && row?.evidence ? shown(row) : null);
  if (row && sheet.isCurrent && !row.evidence && !row.isNew) explainOther(row);
}

function choose(row) {
  chosen = row && keyOf(row);
  highlight(row, true);
}

const place = () => [...list.children].findIndex((item) => item.getAttribute("aria-current") === "true");

// Evidence for a label that is not among the suggestions. The page works as well without it.
async function explainOther(row) {
  const [asked, { content }] = [sheet, sheet];
  const options = { within: [keyOf(row)], limit: LEAST_SHOWN };
  const { labels } = await predict(asked, content, options).catch(() => ({ labels: [] }));
  const explained = labels.find((label) => keyOf(label) === keyOf(row));
  const unchanged = asked === sheet && sameContent(content, sheet);
  if (explained && unchanged && keyOf(sheet.rows[place()] ?? {}) === keyOf(row)) showEvidence(project, shown(explained));
}

function move(step) {
  const rows = sheet?.rows ?? [];
  if (rows.length) choose(rows[Math.max(0, Math.min(rows.length - 1, place() + step))]);
}

function judge(row, verdict) {
  if (!row || isBusy() || mode.name === "screened") return false;
  sheet.judge(row, verdict, project.multilabel);
  sheet.keep();
  say("");
  return true;
}

const current = () => sheet?.rows[place()];

function toLabels() {
  list.focus();
  if (!isBusy()) move(0);
}

function save() {
  if (sheet && !isSettled()) return say("Not saved, since its labels are still coming. Check them, then save.", "bad");
  if (byId("save").disabled || byId("save").hidden) return;
  remark = null;
  mode.save();
}

async function copy() {
  if (sheet && !isSettled()) return say("Not copied, since its labels are still coming.", "bad");
  const [copied, accepted] = [sheet, sheet?.accepted ?? []];
  if (!accepted.length) return;
  const content = FORMATS[byId("format").value](accepted.map(shown));
  const done = await (navigator.clipboard?.writeText(content).then(() => true, () => false) ?? copyByEvent(content));
  if (sheet !== copied) return;
  if (done) say(`Copied ${counted(accepted.length, "label")}.`, "good");
  else say("Not copied: the browser refused.", "bad");
}

// Over plain HTTP, a browser offers other machines only this older way.
function copyByEvent(content) {
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", content);
  };
  document.addEventListener("copy", fill, { once: true });
  return document.execCommand("copy");
}

function edited() {
  const next = mode.edit({ title: title.value, text: text.value });
  if (next !== sheet) [sheet, chosen] = [next, null];
  if (sheet.suggestions && isAnother(sheet.suggestions, sheet)) sheet.suggestions = null;
  sheet.keep();
  remark = null;
  markWords();
  suggest(PAUSE_MS);
}

for (const field of [title, text]) {
  field.addEventListener("input", edited);
  field.addEventListener("keydown", (event) => {
    const enter = event.key === "Enter" && !event.isComposing;
    if (event.key === "Escape" || (enter && (event.ctrlKey || event.metaKey))) toLabels();
    else if (enter && field === title) text.focus();
    else return;
    event.preventDefault();
  });
}
document.addEventListener("keydown", (event) => {
  if (view.hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) save();
});
changes.addEventListener("change", refresh);
onSingleClick(byId("save"), save);
onSingleClick(byId("include"), () => mode.screen(true));
onSingleClick(byId("exclude"), () => mode.screen(false));
byId("copy").addEventListener("click", copy);
byId("remove").addEventListener("click", () => mode.remove());
byId("format").value = inBrowser.get("copy format") ?? "lines";
byId("format").addEventListener("change", ({ target }) => inBrowser.set("copy format", target.value));
adder(() => project, (row) => {
  if (!sheet) return;
  // A label that was typed twice is one label, whatever its case.
  const same = row.isNew && sheet.rows.find(({ label }) => label.toLowerCase() === row.label.toLowerCase());
  sheet.judge(same || row, true, project.multilabel);
  sheet.keep();
  [chosen, remark] = [keyOf(same || row), null];
  showRows();
  list.children[place()].scrollIntoView({ block: "nearest" });
}, toLabels);
shortcuts(view, {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  a: () => judge(current(), true) && move(1),
  r: () => judge(current(), false) && move(1),
  " ": () => current() && judge(current(), sheet.verdict(current()) ? null : true),
  "/": () => byId("add").focus(),
  c: copy,
  s: save,
  n: () => mode.next?.(),
  u: () => mode.undo?.(),
  i: () => mode.screen?.(true),
  e: () => mode.screen?.(false),
});
