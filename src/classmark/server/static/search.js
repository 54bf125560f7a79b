// The search view: hits, marks of relevance, and the query that those marks lead to.

import { post, turns } from "./client.js";
import {
  bar, byId, counted, element, percent, sentence, shortcuts, showVerdict, verdictButtons,
} from "./dom.js";
import { storedDocument } from "./stored.js";

const PAGE = 15;
const MOST_HITS = 1000;
const TERMS_SHOWN = 15;
const ADDED_MARKED = 5;
const LONGEST_MARKED = 20_000;

const list = byId("hits");
const turn = turns();
// By id: the hit, and whether it is relevant.
const marks = new Map();
let project, asked;
let hits = [];

export function open(next) {
  [project, asked] = [next, null];
  turn();
  marks.clear();
  show({ hits: [], query: [] });
}

export const focus = () => byId("query").focus();

const markedAs = (verdict) => [...marks.keys()].filter((id) => marks.get(id).verdict === verdict);
const judgments = () => ({ relevant: markedAs(true), irrelevant: markedAs(false) });

async function search(request) {
  const isLatest = turn();
  const found = await post(project, "search", request);
  if (!isLatest()) return;
  asked = request;
  show(found);
}

async function refine() {
  if (byId("refine").disabled) return;
  await search({ query: asked.query, limit: PAGE, ...judgments() });
  list.firstElementChild?.focus();
}

function show({ hits: found, query, reason }) {
  hits = found;
  const terms = query.slice(0, TERMS_SHOWN);
  const marked = marker([
    ...query.filter((term) => !term.added),
    ...query.filter((term) => term.added).slice(0, ADDED_MARKED),
  ]);
  byId("no-hits").hidden = hits.length > 0;
  byId("no-hits").textContent = reason
    ? sentence(reason)
    : "Search, mark some results as relevant or not, then refine to find more like them.";
  list.replaceChildren(...hits.map((hit) => hitElement(hit, marked)));
  byId("more").hidden = !asked || hits.length < asked.limit || asked.limit >= MOST_HITS;

  const added = query.filter((term) => term.added).length;
  const refined = asked && asked.relevant.length + asked.irrelevant.length > 0;
  byId("terms-heading").textContent = refined ? "Refined query" : "Query";
  byId("terms-note").textContent = refined
    ? `Your marks added ${counted(added, "word")}. The heaviest are first.`
    : "The words searched for, by weight. Refining adds those of relevant results.";
  byId("terms").replaceChildren(
    ...terms.map(({ word, weight, added }) =>
      element("li", { class: added ? "added" : "" },
        element("span", { class: "name", dir: "auto" }, word), bar(weight / query[0].weight))),
  );
  showMarks();
}

// A term is a stem, so a word that begins with one is taken to match.
function marker(terms) {
  const matches = (word) =>
    terms.some(({ term, word: spelt }) =>
      word === spelt || word === term || (term.length > 4 && word.startsWith(term)));
  const marked = (piece) => (matches(piece.toLowerCase()) ? element("mark", {}, piece) : piece);
  return (text) =>
    text.length > LONGEST_MARKED ? [text] : text.split(/([\p{L}\p{M}\p{N}]+)/u).map(marked);
}

function hitElement(hit, marked) {
  return element("li", { tabindex: 0 },
    verdictButtons("Relevant", "Not relevant", (verdict) => mark(hit, verdict)),
    storedDocument(project, hit, marked),
    element("span", { class: "figure", title: "Score" }, percent(hit.score)));
}

function mark(hit, verdict) {
  if (marks.get(hit.id)?.verdict === verdict) marks.delete(hit.id);
  else marks.set(hit.id, { hit, verdict });
  showMarks();
}

function showMarks() {
  hits.forEach((hit, place) => showVerdict(list.children[place], marks.get(hit.id)?.verdict));
  const same = (key) => JSON.stringify(asked[key]) === JSON.stringify(judgments()[key]);
  byId("refine").disabled = !asked || (same("relevant") && same("irrelevant"));
  byId("refine").textContent = marks.size ? `Refine with ${counted(marks.size, "mark")}` : "Refine";
  byId("marked-heading").hidden = !marks.size;
  byId("marked").replaceChildren(
    ...[...marks.values()].map(({ hit, verdict }) => {
      const item = element("li", {},
        verdictButtons("Relevant", "Not relevant", (next) => mark(hit, next)),
        element("span", { class: "name", dir: "auto" }, hit.title || hit.snippet));
      showVerdict(item, verdict);
      return item;
    }),
  );
}

const place = () => [...list.children].findIndex((item) => item.contains(document.activeElement));
const move = (step) => list.children[Math.max(0, place() + step)]?.focus();

function markAndGoOn(verdict) {
  if (place() < 0) return;
  mark(hits[place()], verdict);
  move(1);
}

byId("ask").addEventListener("submit", async (event) => {
  event.preventDefault();
  marks.clear();
  await search({ query: byId("query").value, limit: PAGE, ...judgments() });
  list.firstElementChild?.focus();
});
byId("refine").addEventListener("click", refine);
byId("more").addEventListener("click", () =>
  search({ ...asked, limit: Math.min(asked.limit + PAGE, MOST_HITS) }));
shortcuts(byId("search"), {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  a: () => markAndGoOn(true),
  r: () => markAndGoOn(false),
  f: refine,
  "/": () => byId("query").select(),
});
