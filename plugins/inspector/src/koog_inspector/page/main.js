// Follows the session that the address names, and asks the server for changes.

import { $, api, redraw, warn } from "./dom.js";
import { drawGraph } from "./graph.js";
import { drawDetail, drawHeading, drawPending } from "./panels.js";
import { markSession, refreshSessions, watchSessions } from "./sessions.js";
import { Timeline } from "./timeline.js";

const timeline = new Timeline(showStep);
let view = { key: "" };

function open() {
  view = { key: location.hash.slice(1), after: 0 };
  timeline.clear();
  markSession(view.key);
  warn("");
  $("session").hidden = $("side").hidden = true;
  $("welcome").hidden = Boolean(view.key);
  return attempt(refreshSession);
}

async function refreshSession() {
  const mine = view;
  if (!mine.key) return;
  const answer = await api("session", { key: mine.key, after: mine.after });
  const { session, can_act: canAct } = answer;
  if (mine !== view) return;
  if ((mine.created ??= session.created) !== session.created) return open(); // made anew
  if (session.entries < mine.after) return; // a later answer came first
  Object.assign(mine, { after: session.entries, canAct });
  $("session").hidden = false;
  drawPending(session, canAct, resume);
  timeline.update(answer);
  drawHeading(session, canAct, timeline);
}

async function showStep(step) {
  const { key, canAct } = view;
  const run = timeline.runs.get(step.run);
  const named = step.path.match(/^\/([^/]*)#\d+/)?.[1];
  const node = named ?? { input: "__start__", end: run.last }[step.kind];
  $("side").hidden = false;
  redraw($("strategy"), run.strategy, () => run.strategy);
  redraw($("graph"), [run, node], () => run.edges.length > 0 && drawGraph(run, node));
  if ($("detail").drawn === JSON.stringify([key, step])) return;
  const fork = () =>
    act(async () => {
      location.hash = (await api("fork", { key, checkpoint: step.checkpoint }, {})).key;
    });
  await attempt(async () => {
    const detail = await api("step", { key, step: step.id });
    if (step !== timeline.selected) return;
    const forking = canAct && step.checkpoint && fork;
    redraw($("detail"), [key, step], () => drawDetail(step, detail, forking));
  });
}

async function resume(decisions) {
  await act(() => api("resume", { key: view.key }, decisions));
  $("timeline").focus();
}

/** Do something that a person asked for, one thing at a time. A failure stays on the page. */
async function act(work) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = true;
  warn("");
  try {
    await work();
  } catch (error) {
    warn(error.message);
  }
  await attempt(refreshSession);
  document.body.ariaBusy = null;
  attempt(refreshSessions);
}

const failures = new Map();

/** Do something that will be tried again. A failure stays on the page until it works. */
async function attempt(work) {
  let result;
  let isLive = true;
  try {
    result = await work();
    if (failures.get(work) === $("alert").textContent) warn("");
    failures.delete(work);
  } catch (error) {
    isLive = Boolean(error.status);
    if (!isLive) console.debug(error);
    else if (error.status !== 401) {
      failures.set(work, error.message);
      warn(error.message);
    }
  }
  $("live").dataset.status = isLive ? "ok" : "error";
  redraw($("live"), isLive, () => (isLive ? "Live" : "The server is out of reach"));
  return result;
}

async function every(seconds, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (!document.hidden && !$("login").open) await attempt(work);
  }
}

async function begin() {
  open();
  const newest = await attempt(refreshSessions);
  if (newest && !location.hash) location.replace(`#${newest}`);
}

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("koog-theme") ?? "";
$("theme").addEventListener("click", () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || usual) === "dark" ? "light" : "dark";
  localStorage.setItem("koog-theme", root.style.colorScheme);
});
$("resume").addEventListener("click", () => resume({}));
$("login").addEventListener("submit", () => {
  sessionStorage.setItem("koog-token", $("token").value.trim());
  $("token").value = "";
  begin();
});
addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  $("search").focus();
});
watchSessions(() => attempt(refreshSessions));
begin();
every(1, refreshSession);
every(2, refreshSessions);
