// Chooses the model and the view.

import { call } from "./client.js";
import { alertWith, byId, counted, element } from "./dom.js";
import * as review from "./review.js";
import * as search from "./search.js";

const views = { review, search };
const picker = byId("project");
let projects = [];

const current = () => projects.find(({ id }) => id === picker.value);
const canReview = ({ kind, search_only }) => kind === "text" && !search_only;

function describe() {
  const { documents, labels, method, search_only, trouble } = current();
  const facts = search_only ? ["search only"] : [counted(labels, "label"), method];
  byId("about").textContent = [counted(documents, "document"), ...facts].join(" · ");
  if (trouble) alertWith(`An earlier state of this model is being served. ${trouble}`);
}

async function recount() {
  ({ projects } = await call(""));
  describe();
}

function showView() {
  const project = current();
  const offered = { review: canReview(project), search: project.searchable };
  const wanted = [location.hash.slice(1), "review", "search"].find((name) => offered[name] === true);
  for (const [name, view] of Object.entries(views)) {
    byId(name).hidden = name !== wanted;
    byId(`to-${name}`).hidden = !offered[name];
    byId(`to-${name}`).setAttribute("aria-current", name === wanted && "page");
    if (name === wanted) view.focus();
  }
}

function openProject() {
  const project = current();
  localStorage.setItem("project", project.id);
  alertWith(project.kind === "text" ? "" : "This model labels table rows. Use it through the API.");
  describe();
  if (canReview(project)) review.open(project, recount);
  search.open(project);
  showView();
}

addEventListener("unhandledrejection", ({ reason }) => alertWith(reason.message));
({ projects } = await call(""));
picker.append(...projects.map(({ id }) => element("option", { value: id }, id)));
if (projects.some(({ id }) => id === localStorage.getItem("project"))) {
  picker.value = localStorage.getItem("project");
}
picker.addEventListener("change", openProject);
addEventListener("hashchange", showView);
openProject();
