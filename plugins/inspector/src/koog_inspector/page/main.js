// Shows the view that the address names, and keeps it up to date.

import * as approvals from "./approvals.js";
import { $ } from "./dom.js";
import * as evaluation from "./evaluation.js";
import * as evaluations from "./evaluations.js";
import { readRoute, sessionHref } from "./route.js";
import { attempt, warn } from "./server.js";
import * as session from "./session.js";
import { markSession, refreshSessions, watchSessions } from "./sessions.js";

// Each has `open(route)` and `refresh()`, and an element with its name as the id.
const VIEWS = new Map(Object.entries({ session, approvals, evaluations, evaluation }));
let view;
let isFirstList = true;

const refreshView = () => view?.refresh();

function open() {
  const route = readRoute();
  view = VIEWS.get(route.name);
  session.close();
  for (const name of VIEWS.keys()) $(name).hidden = name !== route.name || view === session;
  $("welcome").hidden = Boolean(view);
  document.body.dataset.view = view ? route.name : "sessions";
  document.title = "Koog inspector";
  for (const tab of $("tabs").children) {
    tab.ariaCurrent = tab.dataset.tab.startsWith(document.body.dataset.view) ? "page" : null;
  }
  markSession(view === session ? route.key : "");
  warn("");
  view?.open(route);
  if (view && view !== session) $(route.name).querySelector("h1").focus();
  scrollTo(0, 0);
  attempt(refreshView);
}

async function every(seconds, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (!document.hidden && !$("login").open) await attempt(work);
  }
}

/** An address without a view opens the newest session, whichever request for the list wins. */
async function refreshList() {
  const newest = await refreshSessions();
  if (newest === undefined) return; // a later request has taken its place
  if (isFirstList && newest && !location.hash) location.replace(sessionHref(newest));
  isFirstList = false;
}

function begin() {
  open();
  attempt(approvals.refreshCount);
  attempt(refreshList);
}

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("koog-theme") ?? "";
$("theme").addEventListener("click", () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || usual) === "dark" ? "light" : "dark";
  localStorage.setItem("koog-theme", root.style.colorScheme);
});
$("login").addEventListener("submit", () => {
  sessionStorage.setItem("koog-token", $("token").value.trim());
  $("token").value = "";
  begin();
});
addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  if (!$("search").checkVisibility()) {
    history.pushState(null, "", "#/sessions"); // on a narrow screen, the list is a view of its own
    open();
  }
  $("search").focus();
});
watchSessions(() => attempt(refreshList));
begin();
every(1, refreshView);
every(2, refreshList);
every(3, approvals.refreshCount);
