// Every change goes to the browser's storage first, and leaves it only when the server has it.
//
// An entry has `sheet` (the document's key), `project`, `path`, `body`, a `lane` whose entries go
// in order, and a `name` and `address` for the reviewer. The server takes any of them twice without
// harm, so a lost reply costs only a retry. Its answer is kept as the sheet's receipt.

import { pause, post, RETRY_MS } from "./client.js";
import { byId, element } from "./dom.js";
import { inBrowser, newKey } from "./storage.js";

const RECEIPTS_KEPT = 300;
const SLOW_MS = 1500;

const sending = new Set();
export const changes = new EventTarget();

export const entries = () =>
  inBrowser.keys("outbox ").map((key) => inBrowser.get(key)).filter(Boolean);
export const latestEntry = (sheet) => entries().findLast((entry) => entry.sheet === sheet);
export const receiptOf = (sheet) => inBrowser.get(`receipt ${sheet}`);

export function send(entry) {
  for (const { key, sheet, refused } of entries()) {
    if (refused && sheet === entry.sheet) inBrowser.delete(key);
  }
  const key = `outbox ${newKey()}`;
  inBrowser.set(key, { ...entry, key, since: Date.now() });
  setTimeout(showUnsaved, SLOW_MS + 50);
  changed();
}

function changed(saved = false) {
  showUnsaved();
  changes.dispatchEvent(new CustomEvent("change", { detail: { saved } }));
  for (const { lane, refused } of entries()) if (!refused && !sending.has(lane)) drain(lane);
}

const firstIn = (lane) => entries().find((entry) => entry.lane === lane && !entry.refused);

async function drain(lane) {
  sending.add(lane);
  // The lock keeps tabs from sending one entry at once. Plain HTTP has no locks.
  const alone = (work) => navigator.locks?.request(lane, work) ?? work();
  while (firstIn(lane)) {
    if (!(await alone(() => deliver(firstIn(lane))))) await pause(RETRY_MS);
  }
  sending.delete(lane);
}

// What an earlier change of the same document was told: its id in the model, and its version.
function completed({ path, body }, receipt) {
  if (path === "corrections" && receipt?.id) {
    return { documents: [{ ...body.documents[0], id: receipt.id }], replace: true };
  }
  return "version" in body ? { ...body, version: Math.max(body.version, receipt?.version ?? 0) } : body;
}

// Gives whether the entry is settled, either way.
async function deliver(entry) {
  if (!entry) return true;
  const { key, sheet, project, path, digest } = entry;
  try {
    const answer = await post(project, path, completed(entry, receiptOf(sheet)));
    const [id, version] = [answer.ids?.[0], answer.records?.[0].version];
    inBrowser.set(`receipt ${sheet}`, { id, version, digest, path, replaced: answer.replaced });
    inBrowser.keys("receipt ").slice(0, -RECEIPTS_KEPT).forEach(inBrowser.delete);
    inBrowser.delete(key);
    changed(true);
    return true;
  } catch ({ message, refused }) {
    if (inBrowser.get(key)) inBrowser.set(key, { ...entry, fault: message, refused });
    changed();
    return refused;
  }
}

function showUnsaved() {
  const isSlow = ({ since }) => Date.now() - since > SLOW_MS;
  const [list, shown] = [byId("unsaved"), entries().filter((entry) => entry.fault || isSlow(entry))];
  const state = JSON.stringify(shown.map(({ key, fault, refused }) => [key, fault, refused]));
  if (list.dataset.state === state) return;
  list.dataset.state = state;
  list.hidden = !shown.length;
  list.replaceChildren(...shown.map(unsavedElement));
}

function unsavedElement(entry) {
  const { key, name, address, fault, refused } = entry;
  const button = (text, action) =>
    element("button", { class: "plain", onclick: () => (action(), changed()) }, text);
  return element("li", { class: refused ? "bad" : "" },
    element("strong", {}, refused ? "Not saved" : fault ? "Not saved yet" : "Saving…"),
    element("a", { href: address, dir: "auto" }, name),
    element("span", {}, fault, fault && !refused && " It is kept in this browser, and will be sent again."),
    refused && button("Try again", () => inBrowser.set(key, { ...entry, refused: false })),
    refused && button("Discard", () => inBrowser.delete(key)));
}

addEventListener("storage", ({ key }) => key?.startsWith("outbox ") && changed(true));
changed();
