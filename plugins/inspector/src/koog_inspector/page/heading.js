// What is shown above a session's timeline: how it stands, its totals, and what waits for it.

import { $, badge, count, duration, fact, h, money, redraw, say, when } from "./dom.js";
import { evaluationHref, sessionHref } from "./route.js";

const NOT_RESUMABLE = ["completed", "idle", "waiting"];
const MOST_ITEMS = 5;

export function drawHeading(session, canAct, timeline) {
  const { id, title, status, parent, evaluation } = session;
  document.title = `${title || id} · Koog inspector`;
  redraw($("title"), [title, id], () => title || id);
  redraw($("state"), status, () => badge(status));
  redraw($("about"), [id, parent, evaluation], () => [
    evaluation && h("a", { href: evaluationHref(evaluation.key) }, "Evaluation"),
    evaluation && " · ",
    parent && (session.is_call ? "Background call of " : "From "),
    parent && h("a", { href: sessionHref(parent.key) }, parent.id),
    parent && " · ",
    h("bdi", {}, id),
  ]);
  const isAsking = status === "paused";
  $("resume").hidden = !canAct || isAsking || session.is_alive || NOT_RESUMABLE.includes(status);
  redraw($("totals"), [id, session.entries, session.cost], () => totals(session, timeline));
  say($("problem"), problemOf(session, timeline));
  say($("standing"), standingOf(session));
  drawItems($("background"), "Background calls", session.background, (call) => [
    h("a", { href: sessionHref(call.key) }, call.tool),
    badge(call.status),
    call.status === "due" && h("span", { class: "dim" }, "waits for a supervisor"),
  ]);
  drawItems($("inbox"), "Inbox", session.inbox, (item) => [
    badge(item.kind),
    h("span", { class: "preview" }, item.preview),
    item.at && h("span", { class: "dim" }, `for ${when(item.at)}`),
  ]);
}

function totals(session, timeline) {
  const kinds = Map.groupBy(timeline.steps.values(), (step) => step.kind);
  const seconds = [...timeline.runs.values()].reduce((sum, run) => sum + run.seconds, 0);
  return [
    fact("Runs", count(kinds.get("input")?.length)),
    fact("Model calls", count(kinds.get("model")?.length)),
    fact("Tool calls", count(kinds.get("tool")?.length)),
    fact("Tokens in", count(session.input_tokens)),
    fact("Tokens out", count(session.output_tokens)),
    fact("Cost", money(session.cost)),
    fact("Working time", duration(seconds)),
  ];
}

function problemOf({ status, error, is_supervised: isSupervised }, timeline) {
  if (status === "crashed") {
    const next = isSupervised ? "A supervisor will resume it." : "It waits to be resumed.";
    return `The process of this run died before the run ended. ${next}`;
  }
  if (status === "failed") {
    const end = [...timeline.steps.values()].findLast((step) => step.status === "failed");
    const node = timeline.runs.get(end?.run)?.last ?? "__start__";
    return node === "__start__" ? error : `It failed in ${node}: ${error}`;
  }
  // A paused run that has an error could not carry a decision out.
  return ["paused", "set_aside"].includes(status) ? error : "";
}

function standingOf({ status, signals, wake_at: wakeAt }) {
  if (status === "due") return "It is ready to go on, and waits for a supervisor.";
  if (status !== "waiting") return "";
  if (!signals.length) return `It sleeps until ${when(wakeAt)}.`;
  const limit = wakeAt == null ? "" : `, until ${when(wakeAt)}`;
  return `It waits for the signal ${signals.join(" or ")}${limit}.`;
}

/** A long list is folded, so that it does not push the timeline away. */
function drawItems(element, title, items, draw) {
  const shown = items.map(({ updated, ...item }) => item);
  redraw(element, shown, () => {
    if (!items.length) return [];
    return h(
      "details",
      { open: items.length <= MOST_ITEMS ? "" : null },
      h("summary", {}, `${title} (${count(items.length)})`),
      h("ul", {}, items.map((item) => h("li", {}, draw(item)))),
    );
  });
}
