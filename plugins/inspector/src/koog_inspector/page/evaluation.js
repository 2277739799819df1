// One evaluation: its totals, and its cases, each of which opens its runs.

import { $, badge, count, duration, h, money, plural, redraw } from "./dom.js";
import { sessionHref } from "./route.js";
import { api } from "./server.js";

const PAGE = 200;
let view = null;

export function open({ key }) {
  view = { key, after: 0, cases: [], most: PAGE, summary: null };
  redraw($("outcome"), null, () => []);
  drawCases();
}

export async function refresh() {
  const mine = view;
  const { cases, ...summary } = await api("evaluation", { key: mine.key, after: mine.after });
  if (mine !== view) return;
  Object.assign(mine, { summary, after: summary.entries, cases: cases ?? mine.cases });
  redraw($("outcome"), summary, () => drawOutcome(summary));
  if (cases) drawCases();
}

function drawOutcome({ id, status, agents, totals, comparison, count: cases, repeats }) {
  const size = `${plural(cases, "case")}, ${plural(repeats, "run")} of each`;
  const sides = Object.entries(agents).map(([side, { label, model }]) => {
    const name = label.includes(model) ? label : `${label} (${model})`;
    return h("p", {}, h("b", {}, `${side}: `), name, totals && totalOf(totals[side]));
  });
  return [
    h("div", { class: "heading" }, badge(status), h("span", { class: "dim" }, `${id} · ${size}`)),
    ...sides,
    comparison && h("p", { id: "verdict" }, verdictOf(comparison)),
  ];
}

function totalOf({ passed, failed, errors, cost, seconds }) {
  const share = `${count(passed)} of ${count(passed + failed + errors)} passed`;
  const parts = [share, errors > 0 && plural(errors, "error"), money(cost), duration(seconds)];
  return ` · ${parts.filter(Boolean).join(" · ")}`;
}

function verdictOf({ verdict, better, worse, compared, p_value: p }) {
  const subject = ["better", "worse"].includes(verdict) ? "The agent" : "The difference";
  const changes = `${better.length} better and ${worse.length} worse of ${plural(compared, "case")}`;
  return `${subject} is ${verdict}: ${changes} (p = ${p.toFixed(3)}).`;
}

function drawCases() {
  const changes = new Map();
  for (const change of ["better", "worse"]) {
    for (const number of view.summary?.comparison?.[change] ?? []) changes.set(number, change);
  }
  const isNotable = (each) =>
    changes.has(each.number) || each.runs.some((run) => run.status !== "passed");
  const cases = $("only-notable").checked ? view.cases.filter(isNotable) : view.cases;
  const shown = cases.slice(0, view.most);
  // Each case keeps its element, so that a result of another one does not take the focus away.
  const list = $("cases");
  while (list.children.length > shown.length) list.lastChild.remove();
  shown.forEach((each, n) => {
    const item = list.children[n] ?? list.appendChild(h("li"));
    const change = changes.get(each.number);
    redraw(item, [each, change], () => drawCase(each, change));
  });
  $("more-cases").hidden = cases.length <= view.most;
}

function drawCase({ number, name, runs }, change) {
  const title = h("h2", { class: "name" }, `${number}. ${name}`);
  return [
    h("div", { class: "heading" }, title, change && badge(change)),
    ...runs.map((run) => drawRun(number, run)),
    !runs.length && h("p", { class: "dim" }, "No result yet."),
  ];
}

function drawRun(number, { key, side, repeat, status, note, seconds, cost }) {
  const name = view.summary.repeats > 1 ? `${side} ${repeat}` : side;
  const link = { href: sessionHref(key), "aria-label": `Case ${number}, ${name}` };
  return h(
    "p",
    { class: "run" },
    key ? h("a", link, name) : h("span", {}, name),
    badge(status),
    h("span", { class: "note" }, note),
    h("span", { class: "time dim" }, [money(cost), duration(seconds)].filter(Boolean).join(" · ")),
  );
}

$("only-notable").addEventListener("change", drawCases);
$("more-cases").addEventListener("click", () => {
  view.most += PAGE;
  drawCases();
});
