// The view of one session.

import { drawCards, waitingCalls } from "./cards.js";
import { drawDetail } from "./detail.js";
import { $, redraw, say } from "./dom.js";
import { drawGraph } from "./graph.js";
import { drawHeading } from "./heading.js";
import { readRoute, sessionHref } from "./route.js";
import { act, api, attempt, warn } from "./server.js";
import { Timeline } from "./timeline.js";

const timeline = new Timeline(showStep);
let view = null;

export function open({ key, step, find }) {
  view = { key, find, wanted: step, after: 0 };
}

export function close() {
  view = null;
  timeline.clear();
  $("filter").value = "";
  $("session").hidden = $("side").hidden = true;
  $("pending").replaceChildren();
  showSheet(false);
}

function startOver() {
  close();
  open(readRoute());
}

export async function refresh() {
  const mine = view;
  let answer;
  try {
    answer = await api("session", { key: mine.key, after: mine.after });
  } catch (error) {
    if (mine !== view) return;
    if (error.status === 404) startOver(); // it was deleted, and its buttons go with it
    throw error;
  }
  if (mine !== view) return;
  const { session } = answer;
  if ((mine.created ??= session.created) !== session.created) return startOver(); // made anew
  if (session.entries < mine.after) return; // a later answer came first
  const canAct = answer.can_act && !session.is_evaluation;
  Object.assign(mine, { after: session.entries, canAct });
  $("session").hidden = false;
  const readOnly = session.is_evaluation ? "An evaluation's calls are not decided here." : undefined;
  say($("asks"), session.pending.length > 0 ? waitingCalls(session.pending.length) : "");
  drawCards($("pending"), session.pending, { canAct, readOnly, decide: (_, body) => resume(body) });
  timeline.update(answer);
  timeline.showCrash(session.status === "crashed");
  drawHeading(session, canAct, timeline);
  if (mine.wanted && !timeline.goTo(mine.wanted)) warn(`This session has no step ${mine.wanted}.`);
  mine.wanted = 0;
  if (answer.steps.length > 0 && $("filter").value) await filter();
}

async function filter() {
  const [mine, search] = [view, $("filter").value];
  const ids = search.trim() ? (await api("matches", { key: mine.key, search })).steps : null;
  if (mine === view && search === $("filter").value) timeline.filter(ids);
}

/** On a narrow screen the step is a sheet over the page, which opens when a step is chosen. */
function showSheet(isOpen) {
  document.body.classList.toggle("has-sheet", isOpen);
  if (isOpen) $("rows").querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
}

async function showStep(step, isChosen) {
  const { key, canAct } = view;
  const find = $("filter").value.trim() || view.find;
  // The address names a step only once a person has chosen one, so that a reload can follow a run.
  if (isChosen || (!view.wanted && readRoute().step)) {
    history.replaceState(null, "", sessionHref(key, step.id, view.find));
  }
  $("side").hidden = false;
  if (isChosen) showSheet(true);
  const run = timeline.runs.get(step.run);
  const named = step.path.match(/^\/([^/]*)#\d+/)?.[1];
  const node = named ?? { input: "__start__", end: run.last }[step.kind];
  redraw($("strategy"), run.strategy, () => run.strategy);
  redraw($("graph"), [run, node], () => run.edges.length > 0 && drawGraph(run, node));

  const shown = [key, step, find];
  if ($("detail").drawn === JSON.stringify(shown)) return;
  const query = { key, step: step.id };
  await attempt(async () => {
    const detail = await api("step", query);
    if (step !== timeline.selected) return;
    const fork = canAct && step.checkpoint && (() => forkAt(key, step.checkpoint));
    const loadRequest = () => api("request", query);
    redraw($("detail"), shown, () => drawDetail(step, detail, { fork, find, loadRequest }));
    const mark = $("detail").querySelector("mark");
    $("detail").scrollTop = mark ? mark.offsetTop - $("detail").clientHeight / 2 : 0;
  });
}

const refreshIfOpen = () => view && refresh();

function forkAt(key, checkpoint) {
  return act(async () => {
    location.hash = sessionHref((await api("fork", { key, checkpoint }, "{}")).key);
  }, refreshIfOpen);
}

async function resume(body) {
  if (await act(() => api("resume", { key: view.key }, body), refreshIfOpen)) {
    $("timeline").focus({ preventScroll: true });
  }
}

function closeSheet() {
  showSheet(false);
  $("timeline").focus({ preventScroll: true });
}

$("resume").addEventListener("click", () => resume("{}"));
$("filter").addEventListener("input", () => {
  $("timeline").scrollTop = 0;
  attempt(filter);
});
$("close").addEventListener("click", closeSheet);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && $("close").checkVisibility()) closeSheet();
});
