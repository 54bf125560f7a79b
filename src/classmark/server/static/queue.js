// The editor's modes for a queue: labelling, screening and auditing, one record after another.

import { get, pause, persistently, post, RETRY_MS, turns, urlOf } from "./client.js";
import { addressOf, byId, counted, element, onSingleClick, percent } from "./dom.js";
import * as editor from "./editor.js";
import { changes, entries, latestEntry, receiptOf, send } from "./outbox.js";
import { countsElement, recallElement } from "./progress.js";
import { remove } from "./review.js";
import { findSheet, keyOf, sheetOf } from "./sheet.js";
import { inTab, newKey } from "./storage.js";

const POLL_MS = 5000;
const RENEWAL_MS = 60_000;
const HISTORY_STEP = 8;
const MOST_RESERVED = 100;
const MOST_LISTED = 1000;

// Each tab is a reviewer of its own, and stays so through a reload.
const reviewer = inTab.get("reviewer") ?? newKey();
inTab.set("reviewer", reviewer);

const [recordTurn, progressTurn] = [turns(), turns()];
let project, queue, historyLength;
let isShown = () => false;

const path = (action) => `queues/${queue.key}/${action}`;
const lane = () => `${project.id} ${queue.key}`;
const addressFor = (id) => addressOf("queue", project.id, { key: queue.key, ...(id && { id }) });
const unsent = () => entries().filter((entry) => entry.lane === lane() && !entry.refused);
const link = (href, text) => element("a", { href, dir: "auto" }, text);

// The keys of this tab's decisions, for undoing, and the latest change, for the status line.
const trail = () => inTab.get(`trail ${lane()}`) ?? { undoable: [] };

export async function open(nextProject, parameters, stillShown) {
  const [key, id] = [parameters.get("key"), parameters.get("id")];
  const isSame = project === nextProject && queue?.key === key;
  [project, isShown] = [nextProject, stillShown];
  if (!isSame) {
    [queue, historyLength] = [null, HISTORY_STEP];
    editor.enter(project, { name: "none", heading: "Queue", describe: () => ({}) });
    const request = () => get(project.id, `queues/${encodeURIComponent(key)}`);
    const summary = await persistently(request, stillShown, editor.showMessage);
    if (!summary) return;
    queue = summary;
    byId("history").replaceChildren();
  }
  const { audit, prefer, otherwise } = queue;
  const name = audit ? "audited" : otherwise ? "screened" : "queued";
  const heading = audit ? "Stored document" : "Record";
  const screen = otherwise && ((included) => decide("decided", included ? [prefer] : otherwise));
  editor.enter(project, { name, heading, describe, save, next: skip, undo, screen, remove: removeStored });
  if (otherwise) {
    byId("include").textContent = prefer.label;
    byId("exclude").textContent = otherwise[0]?.label ?? `not ${prefer.label}`;
  }
  byId("download").href = urlOf(project.id, path("download"));
  resetBulk();
  showProgress();
  updateProgress();
  await (id ? showById(id) : showNext());
}

function startTurn() {
  const [isLatest, stillShown] = [recordTurn(), isShown];
  return () => isLatest() && stillShown();
}

async function showById(id) {
  const result = await persistently(() => get(project.id, path("records"), { id }), startTurn(), editor.showMessage);
  if (result) showRecord(result.records[0]);
}

// The server may not have this tab's latest decisions yet, so it is asked for that many more.
async function reserve() {
  const decided = unsent().filter(({ body }) => body.status !== "waiting").map(({ body }) => body.id);
  const count = Math.min(decided.length + 1, MOST_RESERVED);
  const removed = entries().flatMap((entry) => (entry.project === project.id && entry.body.ids) || []);
  const { records } = await post(project.id, path("next"), { reviewer, count });
  return records.filter(({ id }) => !decided.includes(id) && !(queue.audit && removed.includes(id)));
}

async function showNext() {
  const isWanted = startTurn();
  history.replaceState(null, "", addressFor());
  editor.showMessage("Loading the next record…");
  while (isWanted()) {
    const records = await persistently(reserve, isWanted, editor.showMessage);
    if (!records) return;
    if (records.length) return showRecord(records[0]);
    await updateProgress();
    if (isWanted()) editor.showMessage(ending());
    await pause(entries().length ? RETRY_MS / 2 : POLL_MS / 2);
  }
}

function ending() {
  const { waiting, skipped } = queue.progress;
  if (entries().some((entry) => entry.project === project.id && !entry.refused)) return "Saving the last decisions…";
  if (waiting) return `Nothing is left for you. Other reviewers hold ${counted(waiting, "record")}.`;
  return `No record is waiting${skipped ? `, apart from ${skipped.toLocaleString("en")} skipped` : ""}. The result is ready to download.`;
}

function showRecord(record) {
  const { id, title, text, fields, attributes, status, labels, version } = record;
  const known = () => sheetOf(project.id, `queue ${queue.key} ${id}`);
  // A queue that was deleted and made again starts its versions anew.
  if (receiptOf(known().key)?.version > version && !latestEntry(known().key)) known().forget();
  const sheet = known();
  const entry = latestEntry(sheet.key);
  Object.assign(sheet, { id, title, text, attributes }, queue.audit ? { finding: fields } : { fields });
  if (!entry || entry.refused) {
    Object.assign(sheet, { status, version, decidedAs: labels });
    // After a refusal the reviewer's own labels stay, to be saved again knowingly.
    if (!entry && (status === "decided" || status === "accepted")) sheet.assigned = labels;
    else if (!entry && queue.audit) sheet.assigned = fields.labels;
  }
  sheet.offered = [queue.prefer, fields.suggested].filter((row) => row?.label);
  editor.show(sheet);
}

function decide(status, labels = []) {
  const { sheet } = editor;
  if (!sheet) return;
  if (status === "decided") sheet.assign(labels);
  record(sheet, status, labels, (undoable) => [...undoable, sheet.key].slice(-HISTORY_STEP * 2));
  showNext();
}

function record(sheet, status, labels, nextUndoable) {
  const { id, version, key } = sheet;
  Object.assign(sheet, { status, decidedAs: labels.map(({ label, uri }) => ({ label, uri })) }).keep();
  const undoable = nextUndoable(trail().undoable.filter((other) => other !== key));
  const what = { decided: "Saved", skipped: "Skipped", waiting: "Undone" }[status];
  const digest = newKey();
  inTab.set(`trail ${lane()}`, { undoable, last: { key, digest, what, name: sheet.name } });
  const body = { id, status, version, reviewer, ...(status === "decided" && { labels: labels.map(keyOf) }) };
  const name = `${sheet.name} (${labels.map(({ label }) => label).join("; ") || what.toLowerCase()})`;
  send({ sheet: key, lane: lane(), project: project.id, path: path("decisions"), body, digest, name, address: addressFor(id) });
}

const save = () => decide("decided", editor.sheet.accepted);
// A record that was opened to look at again keeps its decision.
const skip = () => (editor.sheet?.status === "waiting" ? decide("skipped") : editor.sheet && showNext());

// The record on show if it has a decision, and otherwise this tab's latest.
function undoable() {
  if (editor.sheet && editor.sheet.status !== "waiting") return editor.sheet;
  return findSheet(({ key }) => key === trail().undoable.at(-1));
}

function undo() {
  const sheet = undoable();
  if (!sheet) return;
  recordTurn();
  record(sheet, "waiting", [], (keys) => keys);
  history.replaceState(null, "", addressFor());
  editor.show(sheet);
}

function removeStored() {
  if (editor.sheet && remove(editor.sheet)) showNext();
}

function describe(sheet) {
  const isWaiting = sheet?.status === "waiting";
  for (const id of ["skip", "include", "exclude", "remove"]) byId(id).disabled = !sheet;
  byId("undo").disabled = !undoable();
  byId("skip").textContent = sheet && !isWaiting ? "Next" : "Skip";
  showFinding(sheet?.finding);
  const count = sheet?.accepted.length;
  const caption = count === 0 ? "No label applies" : "Save and next";
  return { caption, canSave: Boolean(sheet), status: statusOf(sheet) };
}

function statusOf(sheet) {
  if (sheet && sheet.status !== "waiting" && !unsent().some((entry) => entry.sheet === sheet.key)) {
    const labels = sheet.decidedAs.map(({ label }) => label).join("; ") || "no label";
    const by = { decided: `A person gave it: ${labels}.`, accepted: `The model gave it: ${labels}.` };
    return { message: by[sheet.status] ?? "This record was skipped." };
  }
  const { key, digest, what, name } = trail().last ?? {};
  const entry = key && latestEntry(key);
  if (entry?.fault) return { message: `Not saved${entry.refused ? "" : " yet"}: ${name}`, kind: "bad" };
  if (entry) return { message: `Saving: ${name}` };
  return key && receiptOf(key)?.digest === digest ? { message: `${what}: ${name}`, kind: "good" } : null;
}

function showFinding(finding) {
  const { doubted, suggested, score, duplicates = [] } = finding ?? {};
  const strong = ({ label }) => element("strong", { dir: "auto" }, label);
  const links = duplicates.flatMap((id) => [" ", link(addressOf("document", project.id, { id }), id)]);
  byId("finding").replaceChildren(...[
    doubted && element("p", {}, strong(doubted), " may be wrong."),
    suggested && element("p", {}, "A model that never saw this text gives ", strong(suggested), ` (${percent(score)}).`),
    links.length > 0 && element("p", {}, "Near-duplicates have other labels:", ...links),
  ].filter(Boolean));
}

async function updateProgress() {
  const [isLatest, stillShown] = [progressTurn(), isShown];
  // An outage is reported where it stops work.
  const [summary, latest] = await Promise.all([
    get(project.id, `queues/${queue.key}`),
    get(project.id, path("records"), { limit: historyLength + 1 }),
  ]).catch(() => []);
  if (!summary || !isLatest() || !stillShown()) return;
  queue = summary;
  showProgress();
  byId("earlier").hidden = latest.records.length <= historyLength || historyLength + 1 >= MOST_LISTED;
  byId("history-heading").hidden = !latest.records.length;
  replace(byId("history"), latest.records.slice(0, historyLength), (records) => records.map(historyElement));
}

// Redraws only on a change, so that polling takes no focus and closes nothing.
function replace(parent, state, draw) {
  const drawn = JSON.stringify([lane(), state]);
  if (parent.drawn !== drawn || !parent.childElementCount) parent.replaceChildren(...draw(state));
  parent.drawn = drawn;
}

function showProgress() {
  const { name, progress, untaught, trouble, audit } = queue;
  byId("queue-name").textContent = name;
  byId("bulk").hidden = audit;
  replace(byId("counts"), progress, () => [countsElement(progress, reopen)]);
  replace(byId("recall"), progress, () => (queue.prefer ? [recallElement(progress, queue.prefer.label)] : []));
  byId("learning").textContent = trouble && untaught
    ? `Decisions are saved, but the model has yet to learn ${untaught}. ${trouble}`
    : "";
}

function historyElement({ id, title, text, status, labels, fields }) {
  const names = queue.audit && fields.removed ? "removed" : labels.map(({ label }) => label).join("; ") || "no label";
  const outcome = { decided: names, accepted: `model: ${names}`, skipped: "skipped" }[status];
  const isPreferred = queue.prefer && labels.some((label) => keyOf(label) === keyOf(queue.prefer));
  return element("li", {}, link(addressFor(id), title || text.slice(0, 100) || id),
    element("span", { class: isPreferred ? "preferred" : "quiet", dir: "auto" }, outcome));
}

async function reopen(status) {
  await post(project.id, path("reopen"), { status });
  await updateProgress();
}

// Bulk acceptance takes two steps: the first only counts.
function resetBulk(note = "", count = 0) {
  byId("bulk-button").textContent = count ? `Accept ${count.toLocaleString("en")}` : "Count";
  byId("bulk-button").dataset.counted = count || "";
  byId("bulk-button").disabled = false;
  byId("bulk-note").textContent = note;
}

byId("bulk-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [button, stillShown] = [byId("bulk-button"), isShown];
  const body = { precision: Number(byId("precision").value), dry_run: !button.dataset.counted };
  button.disabled = byId("precision").disabled = true;
  byId("bulk-note").textContent = "Labelling the waiting records…";
  const { records, message } = await post(project.id, path("accept"), body, 0).catch((error) => error);
  byId("precision").disabled = false;
  if (!stillShown()) return;
  if (message) resetBulk(message);
  else if (body.dry_run) resetBulk(`${counted(records, "record")} would get labels, marked as the model's.`, records);
  else {
    resetBulk(`The model labelled ${counted(records, "record")}.`);
    if (editor.sheet?.status === "waiting" && !editor.sheet.judged.size) showNext();
  }
  updateProgress();
});
byId("precision").addEventListener("change", () => resetBulk());
byId("earlier").addEventListener("click", () => {
  historyLength = Math.min(historyLength * 4, MOST_LISTED - 1);
  updateProgress();
});
onSingleClick(byId("skip"), skip);
byId("undo").addEventListener("click", undo);
byId("download").addEventListener("click", (event) => {
  if (unsent().length && !confirm("Some decisions are not saved yet, and the file will lack them.")) event.preventDefault();
});

const isOpen = () => queue && isShown();
changes.addEventListener("change", ({ detail }) => detail.saved && isOpen() && updateProgress());
setInterval(() => isOpen() && !document.hidden && updateProgress(), POLL_MS);
// Asking again keeps the record on show from going to another reviewer.
setInterval(() => isOpen() && editor.sheet && reserve().catch(() => {}), RENEWAL_MS);
