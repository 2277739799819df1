// One row of the timeline.

import { badge, count, duration, h, when } from "./dom.js";

const GLYPHS = { input: "›", model: "M", tool: "T", step: "S", wait: "W", undo: "U", end: "■" };

/** How many sub-agents, branches and interceptors a step is inside of. */
function depthOf(step) {
  const nested = step.path.match(/\/(call:|branch:|@)[^/]*(?=\/)/g) ?? [];
  return Math.min(nested.length, 4);
}

export function drawRow(step) {
  const { usage, status, inside } = step;
  const tokens = usage && `${count(usage.input_tokens)} in · ${count(usage.output_tokens)} out`;
  const preview = step.preview || (step.until && `Until ${when(step.until)}`);
  const row = h(
    "div",
    { id: `step-${step.id}`, role: "option", "data-kind": step.kind, "data-status": status },
    h("span", { class: "glyph", "aria-hidden": true }, GLYPHS[step.kind] ?? "·"),
    h(
      "span",
      { class: "what" },
      h(
        "span",
        { class: "name" },
        h("bdi", {}, step.title),
        step.kind !== "end" && status && status !== "ok" && badge(status),
        inside.length > 0 && h("bdi", { class: "lane dim" }, `in ${inside.at(-1)}`),
        tokens && h("span", { class: "tokens dim" }, tokens),
      ),
      preview && h("span", { class: "preview dim" }, preview),
    ),
    h("span", { class: "track", "aria-hidden": true }, step.seconds != null && h("i")),
    h("span", { class: "time dim" }, duration(step.seconds)),
  );
  row.step = step;
  row.style.setProperty("--depth", depthOf(step));
  return row;
}
