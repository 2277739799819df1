// The list of evaluations.

import { $, ago, badge, h, plural, redraw } from "./dom.js";
import { evaluationHref } from "./route.js";
import { attempt, pagesOf } from "./server.js";

let most = 1;

export function open() {
  most = 1;
}

export async function refresh() {
  const pages = await pagesOf("evaluations", most);
  const rows = pages.flatMap((page) => page.evaluations).map(rowOf);
  const none = () => h("li", { class: "hint" }, "This store has no evaluations. koog eval makes one.");
  redraw($("evaluation-list"), rows, () => (rows.length ? rows.map(drawRow) : none()));
  $("more-evaluations").hidden = pages.at(-1).cursor == null;
}

function rowOf({ key, agents, status, count, comparison, updated }) {
  const name = Object.values(agents).map((agent) => agent.label).join(" against ");
  const about = [plural(count, "case"), comparison?.verdict, ago(updated)];
  return { key, name, status, about: about.filter(Boolean).join(" · ") };
}

function drawRow({ key, name, status, about }) {
  return h(
    "li",
    {},
    h("div", { class: "heading" }, h("a", { class: "name", href: evaluationHref(key) }, name), badge(status)),
    h("p", { class: "dim" }, about),
  );
}

$("more-evaluations").addEventListener("click", () => {
  most++;
  attempt(refresh);
});
