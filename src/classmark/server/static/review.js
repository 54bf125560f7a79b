// The editor's modes for a pasted text and for a stored document. Both save as corrections.

import { get, persistently } from "./client.js";
import { addressOf, byId, counted } from "./dom.js";
import * as editor from "./editor.js";
import { latestEntry, receiptOf, send } from "./outbox.js";
import { findSheet, isAnother, keyOf, sameContent, Sheet, sheetOf } from "./sheet.js";
import { inTab, newKey } from "./storage.js";

let project;

const isPasted = (sheet) => !sheet.identity && sheet.project === project.id;
const wasSent = (sheet) => Boolean(latestEntry(sheet.key) ?? receiptOf(sheet.key));

function post(sheet, path, body, address, name = sheet.name) {
  send({ sheet: sheet.key, lane: sheet.key, project: sheet.project, path, body, digest: sheet.digest, name, address });
}

function correct(sheet, address) {
  const { accepted, id, attributes } = sheet;
  sheet.assign(accepted);
  sheet.keep();
  const documents = [{ ...sheet.content, id, attributes, labels: accepted.map(keyOf) }];
  post(sheet, "corrections", { documents, replace: Boolean(id) }, address);
}

// Asks, and gives whether the removal is on its way.
export function remove(sheet) {
  if (!confirm(`Remove this document from the model?\n\n${sheet.name}`)) return false;
  const address = addressOf("document", sheet.project, { id: sheet.id });
  post(sheet, "removals", { ids: [sheet.id] }, address, `The removal of ${sheet.name}`);
  return true;
}

// What has become of a sheet's present state. It is read from the outbox, and so is never another's.
function describe(sheet, caption) {
  const canSave = Boolean(sheet?.accepted.length) && !sheet.isBlank;
  const [entry, receipt] = sheet ? [latestEntry(sheet.key), receiptOf(sheet.key)] : [];
  const { path, digest } = entry ?? receipt ?? {};
  const isRemoval = path === "removals";
  if (!sheet || (digest !== sheet.digest && !isRemoval)) return { caption, canSave };
  if (entry?.fault) {
    const message = `Not ${isRemoval ? "removed" : "saved"}${entry.refused ? "" : " yet"}. ${entry.fault}`;
    return { caption, canSave: canSave && entry.refused, status: { message, kind: "bad" } };
  }
  if (entry) return { caption, canSave: false, status: { message: isRemoval ? "Removing…" : "Saving…" } };
  if (isRemoval) return { caption: "Put it back", canSave, status: { message: "Removed from the model.", kind: "good" } };
  const instead = receipt.replaced && !sheet.id ? ", in place of this document's earlier labels" : "";
  const message = `Saved with ${counted(sheet.accepted.length, "label")}${instead}.`;
  return { caption: "Saved", canSave: false, status: { message, kind: "good" } };
}

function take(sheet) {
  inTab.set("pasted", sheet.key);
  return sheet;
}

const lastPasted = () => findSheet((sheet) => isPasted(sheet) && !sheet.isBlank);

// The sheet for a text: the one that was judged with it, or else a new one.
function sheetFor(content) {
  const judged = (test) => findSheet((sheet) => isPasted(sheet) && sheet.baseline && test(sheet));
  const sheet = judged(({ baseline }) => sameContent(baseline, content)) ?? new Sheet(project.id);
  return Object.assign(sheet, content);
}

const pasted = {
  name: "pasted",
  heading: "Document",
  edit(content) {
    const { sheet } = editor;
    if (sheet.baseline && !isAnother(sheet.baseline, content)) return Object.assign(sheet, content);
    // Verdicts stay with the text that they were given to, and come back with it.
    const next = sheetFor(content);
    if (sheet.baseline) Object.assign(sheet, sheet.baseline).keep();
    else if (next.baseline) sheet.forget();
    else return Object.assign(sheet, content);
    return take(next);
  },
  describe(sheet) {
    const isUpdate = Boolean(sheet) && wasSent(sheet);
    const state = describe(sheet, isUpdate ? "Save the change" : "Save and learn");
    byId("previous").hidden = !sheet?.isBlank || !lastPasted();
    byId("save-new").hidden = !isUpdate || !state.canSave || sameContent(sheet.sent, sheet);
    return state;
  },
  save() {
    editor.sheet.sent = editor.sheet.content;
    correct(editor.sheet, addressOf("review", project.id, { sheet: editor.sheet.key }));
  },
  next() {
    if (!editor.sheet.isBlank) editor.show(take(new Sheet(project.id)));
    editor.focusText();
  },
};

// A sheet whose tab has closed lives on in the outbox.
function fromOutbox(key) {
  const [document] = latestEntry(key)?.body.documents ?? [];
  if (!document) return undefined;
  const { title, text, labels } = document;
  const sheet = Object.assign(new Sheet(project.id), { key, title, text });
  sheet.assign(labels.map((label) => ({ label })));
  return sheet;
}

export function openPasted(nextProject, parameters) {
  project = nextProject;
  const key = parameters.get("sheet") ?? inTab.get("pasted");
  const last = findSheet((sheet) => sheet.key === key) ?? fromOutbox(key);
  // Another model gets the same text, and verdicts of its own.
  const sheet = last && isPasted(last) ? last : sheetFor(last?.content ?? { title: "", text: "" });
  history.replaceState(null, "", addressOf("review", project.id));
  editor.enter(project, pasted);
  editor.show(take(sheet));
  editor.focusText();
}

const stored = {
  name: "stored",
  heading: "Stored document",
  edit: (content) => Object.assign(editor.sheet, content),
  describe(sheet) {
    const state = describe(sheet, "Save the change");
    const isRemoved = sheet && (latestEntry(sheet.key) ?? receiptOf(sheet.key))?.path === "removals";
    byId("remove").disabled = !sheet || !project.learning || isRemoved;
    return state;
  },
  save: () => correct(editor.sheet, addressOf("document", project.id, { id: editor.sheet.id })),
  remove: () => remove(editor.sheet),
};

export async function openStored(nextProject, parameters, isShown) {
  project = nextProject;
  const id = parameters.get("id") ?? "";
  editor.enter(project, stored);
  let sheet = sheetOf(project.id, `document ${id}`);
  // Without work of the reviewer's on it, the model's present version is the one to show.
  const isEdited = sheet.baseline && !sameContent(sheet.loaded, sheet) && receiptOf(sheet.key)?.digest !== sheet.digest;
  const isJudged = sheet.judged.size && receiptOf(sheet.key)?.digest !== sheet.digest;
  if (!(isEdited || isJudged || latestEntry(sheet.key))) {
    const document = await persistently(() => get(project.id, "document", { id }), isShown, editor.showMessage);
    if (!document) return;
    const loaded = { title: document.title, text: document.text };
    const { attributes } = document;
    sheet.forget();
    sheet = Object.assign(new Sheet(project.id, sheet.identity), loaded, { id, loaded, attributes, fields: attributes });
    sheet.assign(document.subjects);
  }
  editor.show(sheet);
}

byId("next").addEventListener("click", pasted.next);
byId("previous").addEventListener("click", () => {
  editor.sheet.forget();
  editor.show(take(lastPasted()));
});
byId("save-new").addEventListener("click", () => {
  const { sheet } = editor;
  editor.show(take(Sheet.from({ ...sheet.toJSON(), key: newKey() })));
  Object.assign(sheet, sheet.sent, { baseline: sheet.sent, judged: new Map() }).keep();
  pasted.save();
});
byId("back").addEventListener("click", () => history.back());
