// The search view: hits, marks of relevance, and the query that those marks lead to.

import { post, turns } from "./client.js";
import {
  addressOf, bar, byId, counted, element, percent, sentence, shortcuts, showVerdict, verdictButtons,
} from "./dom.js";
import { inTab } from "./storage.js";
import { storedDocument } from "./stored.js";

const PAGE = 15;
const MOST_HITS = 1000;
const TERMS_SHOWN = 15;
const ADDED_MARKED = 5;
const LONGEST_MARKED = 20_000;

const [list, box] = [byId("hits"), byId("query")];
const turn = turns();
// By id: the hit's name, and whether it is relevant.
let marks = new Map();
// `asked` is the request whose hits are on show. The page's address holds it too.
let project, asked, isShown;
let hits = [];

const addressFor = ({ query, limit, relevant, irrelevant }) =>
  addressOf("search", project.id, [
    ["q", query],
    ...relevant.map((id) => ["relevant", id]),
    ...irrelevant.map((id) => ["irrelevant", id]),
    ...(limit === PAGE ? [] : [["limit", limit]]),
  ]);

// The tab also keeps what the address lacks: marks that are not yet used, and a half-typed query.
const remember = () => inTab.set(`search ${project.id}`, { asked, marks: [...marks], typed: box.value });

export function open(next, parameters, stillShown) {
  [project, isShown] = [next, stillShown];
  const kept = inTab.get(`search ${project.id}`) ?? { marks: [], typed: "" };
  const [relevant, irrelevant] = [parameters.getAll("relevant"), parameters.getAll("irrelevant")];
  const limit = Number(parameters.get("limit")) || PAGE;
  asked = parameters.has("q") ? { query: parameters.get("q"), limit, relevant, irrelevant } : kept.asked;
  [marks, box.value] = [new Map(kept.marks), kept.typed];
  if (asked && (!kept.asked || addressFor(asked) !== addressFor(kept.asked))) {
    const marked = (ids, verdict) => ids.map((id) => [id, { name: marks.get(id)?.name ?? `Document ${id}`, verdict }]);
    [marks, box.value] = [new Map([...marked(relevant, true), ...marked(irrelevant, false)]), asked.query];
  }
  turn();
  showBusy(false);
  box.disabled = byId("run").disabled = !project.searchable;
  show({ hits: [], query: [] });
  box.focus();
  if (!project.searchable) byId("no-hits").textContent = `There is nothing to search. ${project.why_not_searchable}`;
  else if (asked) search(asked, "replaceState");
}

const markedAs = (verdict) => [...marks.keys()].filter((id) => marks.get(id).verdict === verdict);
const judgments = () => ({ relevant: markedAs(true), irrelevant: markedAs(false) });

function showBusy(isBusy, fault = "") {
  byId("searching").hidden = !isBusy;
  list.setAttribute("aria-busy", isBusy);
  byId("search-fault").textContent = fault;
}

// Nothing changes until the hits arrive, so a failure loses nothing. The focus stays where it is.
async function search(request, navigation, afresh = false) {
  const [isLatest, stillShown] = [turn(), isShown];
  showBusy(true);
  const result = await post(project.id, "search", request).catch((error) => error);
  if (!isLatest() || !stillShown()) return;
  if (result instanceof Error) return showBusy(false, `The search failed. ${result.message}`);
  const hadFocus = list.contains(document.activeElement);
  if (afresh) marks.clear();
  asked = request;
  if (location.hash !== addressFor(asked)) history[navigation](null, "", addressFor(asked));
  showBusy(false);
  show(result);
  if (hadFocus) list.firstElementChild?.focus();
}

function refine() {
  if (!byId("refine").disabled) search({ query: box.value, limit: PAGE, ...judgments() }, "pushState");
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
    verdictButtons("Relevant", "Not relevant", (verdict) => mark(hit.id, nameOf(hit), verdict)),
    storedDocument(project, hit, marked),
    element("span", { class: "figure", title: "Score" }, percent(hit.score)));
}

const nameOf = (hit) => hit.title || hit.snippet;

function mark(id, name, verdict) {
  if (list.getAttribute("aria-busy") === "true") return;
  if (marks.get(id)?.verdict === verdict) marks.delete(id);
  else marks.set(id, { name, verdict });
  showMarks();
}

function showMarks() {
  hits.forEach((hit, place) => showVerdict(list.children[place], marks.get(hit.id)?.verdict));
  const same = (key) => JSON.stringify(asked[key]) === JSON.stringify(judgments()[key]);
  const isRun = () => same("relevant") && same("irrelevant") && (!marks.size || asked.query === box.value);
  byId("refine").disabled = !asked || isRun();
  remember();
  byId("refine").textContent = marks.size ? `Refine with ${counted(marks.size, "mark")}` : "Refine";
  byId("marked-heading").hidden = !marks.size;
  byId("marked").replaceChildren(
    ...[...marks].map(([id, { name, verdict }]) => {
      const item = element("li", {},
        verdictButtons("Relevant", "Not relevant", (next) => mark(id, name, next)),
        element("span", { class: "name", dir: "auto" }, name));
      showVerdict(item, verdict);
      return item;
    }),
  );
}

const place = () => [...list.children].findIndex((item) => item.contains(document.activeElement));
const move = (step) => list.children[Math.max(0, place() + step)]?.focus();

function markAndGoOn(verdict) {
  if (place() < 0) return;
  mark(hits[place()].id, nameOf(hits[place()]), verdict);
  move(1);
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  search({ query: box.value, limit: PAGE, relevant: [], irrelevant: [] }, "pushState", true);
});
box.addEventListener("input", showMarks);
box.addEventListener("keydown", (event) => {
  if (event.isComposing || !["ArrowDown", "Escape"].includes(event.key)) return;
  event.preventDefault();
  list.firstElementChild?.focus();
});
byId("refine").addEventListener("click", refine);
byId("more").addEventListener("click", () =>
  search({ ...asked, limit: Math.min(asked.limit + PAGE, MOST_HITS) }, "replaceState"));
shortcuts(byId("search"), {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  a: () => markAndGoOn(true),
  r: () => markAndGoOn(false),
  f: refine,
  "/": () => byId("query").select(),
});
