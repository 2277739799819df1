// The steps of a session. Only the rows in view exist, so a long run costs no more than a short one.

import { $, badge, count, duration, h } from "./dom.js";

const ROW = 48;
const SPARE = 8;
const GLYPHS = { input: "›", model: "M", tool: "T", step: "S", note: "·", end: "■" };

/** How many sub-agents, branches and interceptors a step is inside of. */
function depthOf(step) {
  const nested = step.path.match(/\/(call:|branch:|@)[^/]*(?=\/)/g) ?? [];
  return Math.min(nested.length, 4);
}

export class Timeline {
  #box = $("timeline");
  #shown = [];
  #onSelect;
  #isFollowing = true;
  steps = new Map();
  runs = new Map();
  selected = null;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#box.addEventListener("scroll", () => this.#draw());
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    this.#box.addEventListener("mousedown", (event) => {
      const row = event.target.closest("[role=option]");
      if (row) this.#choose(Number(row.dataset.index));
    });
    new ResizeObserver(() => this.#draw()).observe(this.#box);
    $("filter").addEventListener("input", () => {
      this.#list();
      this.#box.scrollTop = 0;
      this.#draw();
    });
  }

  clear() {
    this.steps.clear();
    this.runs.clear();
    this.selected = null;
    this.#isFollowing = true;
    $("filter").value = "";
    this.#list();
  }

  /** Take in new and changed steps. Until a person picks an earlier one, follow the newest. */
  update({ steps, runs }) {
    if (!steps.length && !runs.length) return;
    const box = this.#box;
    const wasAtEnd = box.scrollTop + box.clientHeight >= box.scrollHeight - ROW;
    for (const step of steps) this.steps.set(step.id, step);
    for (const run of runs) this.runs.set(run.id, run);
    this.#list();
    if (this.#isFollowing && (wasAtEnd || !this.selected)) {
      const newest = this.#shown.findLast((step) => step.kind !== "end" || step.preview);
      this.selected = newest ?? this.selected;
      box.scrollTop = box.scrollHeight;
    }
    this.selected &&= this.steps.get(this.selected.id);
    this.#draw();
    if (this.selected) this.#onSelect(this.selected);
  }

  #list() {
    const words = $("filter").value.trim().toLowerCase();
    this.#shown = [...this.steps.values()].filter((step) =>
      `${step.kind} ${step.title} ${step.status} ${step.preview}`.toLowerCase().includes(words),
    );
    $("rows").style.height = `${this.#shown.length * ROW}px`;
  }

  #onKey(event) {
    const at = this.#shown.indexOf(this.selected);
    const page = Math.max(Math.floor(this.#box.clientHeight / ROW) - 1, 1);
    const moves = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page };
    const move = { ...moves, Home: -Infinity, End: Infinity }[event.key];
    if (move === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (this.#shown.length) this.#choose(Math.min(Math.max(at + move, 0), this.#shown.length - 1));
  }

  #choose(index) {
    const box = this.#box;
    this.selected = this.#shown[index];
    this.#isFollowing = index === this.#shown.length - 1;
    const lowest = (index + 1) * ROW - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, lowest), index * ROW);
    this.#draw();
    this.#onSelect(this.selected);
    box.focus({ preventScroll: true });
  }

  #draw() {
    const box = this.#box;
    const first = Math.max(Math.floor(box.scrollTop / ROW) - SPARE, 0);
    const inView = this.#shown.slice(first, first + Math.ceil(box.clientHeight / ROW) + 2 * SPARE);
    const kept = new Map([...$("rows").children].map((row) => [row.step, row]));
    const rows = inView.map((step, n) => this.#place(kept.get(step) ?? this.#row(step), first + n));
    $("rows").replaceChildren(...rows);
    if (inView.includes(this.selected)) {
      box.setAttribute("aria-activedescendant", `step-${this.selected.id}`);
    } else box.removeAttribute("aria-activedescendant");
  }

  #row(step) {
    const { usage, status } = step;
    const row = h(
      "div",
      { id: `step-${step.id}`, role: "option", "data-kind": step.kind, "data-status": status },
      h("span", { class: "glyph", "aria-hidden": true }, GLYPHS[step.kind]),
      h(
        "span",
        { class: "what" },
        h(
          "span",
          { class: "name" },
          h("bdi", {}, step.title),
          step.kind !== "end" && status && status !== "ok" && badge(status),
          usage &&
            h(
              "span",
              { class: "tokens dim" },
              `${count(usage.input_tokens)} in · ${count(usage.output_tokens)} out`,
            ),
        ),
        step.preview && h("span", { class: "preview dim" }, step.preview),
      ),
      h("span", { class: "track", "aria-hidden": true }, step.seconds != null && h("i")),
      h("span", { class: "time dim" }, duration(step.seconds)),
    );
    row.step = step;
    row.style.setProperty("--depth", depthOf(step));
    return row;
  }

  #place(row, index) {
    const { step } = row;
    const whole = this.runs.get(step.run).seconds || 1;
    row.dataset.index = index;
    row.ariaPosInSet = index + 1;
    row.ariaSetSize = this.#shown.length;
    row.ariaSelected = step === this.selected;
    row.style.top = `${index * ROW}px`;
    row.style.setProperty("--from", `${(100 * step.start) / whole}%`);
    row.style.setProperty("--span", `${(100 * step.seconds) / whole}%`);
    return row;
  }
}
