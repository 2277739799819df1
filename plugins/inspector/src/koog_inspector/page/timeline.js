// The steps of a session. Only the rows in view exist, so a long run costs no more than a short one.

import { $ } from "./dom.js";
import { drawRow } from "./row.js";

const ROW = 48;
const SPARE = 8;

/** The steps of a sub-agent or a branch stand together, below the call that they are inside of. */
function byOrder(a, b) {
  const at = a.order.findIndex((place, n) => place !== b.order[n]);
  return at < 0 ? 0 : a.order[at] - (b.order[at] ?? 0);
}

export class Timeline {
  #box = $("timeline");
  #shown = [];
  #matches = null;
  #onSelect;
  #isFollowing = true;
  steps = new Map();
  runs = new Map();
  selected = null;

  /** `onSelect` gets the step, and whether a person has just chosen it. */
  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#box.addEventListener("scroll", () => this.#draw());
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    this.#box.addEventListener("mousedown", (event) => {
      const row = event.target.closest("[role=option]");
      if (row) this.#choose(Number(row.dataset.index));
    });
    new ResizeObserver(() => {
      if (this.#isFollowing) this.#box.scrollTop = this.#box.scrollHeight;
      this.#draw();
    }).observe(this.#box);
  }

  clear() {
    this.steps.clear();
    this.runs.clear();
    this.selected = null;
    this.#isFollowing = true;
    this.#matches = null;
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
    if (this.selected) this.#onSelect(this.selected, false);
  }

  /** Select a step, and stay on it. Return whether there is one with this id. */
  goTo(id) {
    const index = this.#shown.findIndex((step) => step.id === id);
    if (index < 0) return false;
    this.#choose(index);
    this.#isFollowing = false;
    return true;
  }

  /** Show only the steps with these ids, or all for `null`. */
  filter(ids) {
    this.#matches = ids && new Set(ids);
    this.#list();
    this.#draw();
  }

  /** A crash stores nothing, so only the session's status tells that its tools have stopped. */
  showCrash(hasCrashed) {
    const isWrong = (step) =>
      hasCrashed ? step.status === "running" : step.status === "interrupted" && step.isGuess;
    const status = hasCrashed ? "interrupted" : "running";
    const steps = [...this.steps.values()].filter(isWrong);
    this.update({ steps: steps.map((step) => ({ ...step, status, isGuess: true })), runs: [] });
  }

  #list() {
    const isShown = (step) => this.#matches?.has(step.id) ?? true;
    this.#shown = [...this.steps.values()].filter(isShown).sort(byOrder);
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
    this.#onSelect(this.selected, true);
    box.focus({ preventScroll: true });
  }

  #draw() {
    const box = this.#box;
    const first = Math.max(Math.floor(box.scrollTop / ROW) - SPARE, 0);
    const inView = this.#shown.slice(first, first + Math.ceil(box.clientHeight / ROW) + 2 * SPARE);
    const kept = new Map([...$("rows").children].map((row) => [row.step, row]));
    const rows = inView.map((step, n) => this.#place(kept.get(step) ?? drawRow(step), first + n));
    $("rows").replaceChildren(...rows);
    if (inView.includes(this.selected)) {
      box.setAttribute("aria-activedescendant", `step-${this.selected.id}`);
    } else box.removeAttribute("aria-activedescendant");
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
