// A strategy as a drawing: nodes in ranks from top to bottom, with the path that a run took.

import { count, svg } from "./dom.js";

const START = "__start__";
const FINISH = "__finish__";
const HEIGHT = 28;
const RANK = 60;
const GAP = 20;
const LETTER = 7.3;
const SWING = 22;

const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const nameOf = (node) => (node === START ? "start" : node === FINISH ? "finish" : node);

/** Put each node below all that lead to it, leaving out the edges that go back. */
function rank(edges) {
  const outgoing = Map.groupBy(edges, (edge) => edge.from);
  const seen = new Set();
  const order = [];
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const edge of outgoing.get(node) ?? []) visit(edge.to);
    order.unshift(node);
  };
  [START, ...outgoing.keys()].forEach(visit);
  const ranks = new Map(order.map((node) => [node, 0]));
  const done = new Set();
  for (const node of order) {
    done.add(node);
    for (const { to } of outgoing.get(node) ?? []) {
      if (!done.has(to)) ranks.set(to, Math.max(ranks.get(to), ranks.get(node) + 1));
    }
  }
  ranks.delete(FINISH);
  return ranks.set(FINISH, Math.max(...ranks.values()) + 1);
}

function place(ranks, visits) {
  const boxes = new Map();
  for (const [level, row] of Map.groupBy(ranks.keys(), (node) => ranks.get(node))) {
    const labels = row.map((node) => {
      const times = visits.get(node) > 1 ? ` ×${count(visits.get(node))}` : "";
      return shorten(nameOf(node), 24) + times;
    });
    const widths = labels.map((label) => label.length * LETTER + 26);
    let left = -widths.reduce((sum, width) => sum + width + GAP, -GAP) / 2;
    row.forEach((node, n) => {
      const half = widths[n] / 2;
      boxes.set(node, { x: left + half, y: level * RANK, half, level, label: labels[n] });
      left += widths[n] + GAP;
    });
  }
  return boxes;
}

/** Neighbours are joined directly. Longer edges swing out on the side that their ends are on. */
function route(edge, boxes) {
  const [a, b] = [boxes.get(edge.from), boxes.get(edge.to)];
  const middle = (a.y + b.y) / 2;
  if (b.level === a.level + 1) {
    const [top, end] = [a.y + HEIGHT / 2, b.y - HEIGHT / 2 - 1];
    const d = `M${a.x},${top} C${a.x},${middle} ${b.x},${middle} ${b.x},${end}`;
    const side = b.x < a.x ? -1 : 1;
    return { d, x: (a.x + b.x) / 2 + side * 8, y: middle + 3, side };
  }
  const side = Math.sign(Math.round(a.x + b.x)) || (b.level > a.level ? 1 : -1);
  const [low, high] = [Math.min(a.level, b.level), Math.max(a.level, b.level)];
  const passed = [...boxes.values()].filter(({ level }) => level >= low && level <= high);
  const widest = Math.max(...passed.map((box) => side * box.x + box.half));
  const out = side * (widest + SWING + 12 * (high - low));
  const [from, to] = [a.x + side * a.half, b.x + side * (b.half + 1)];
  const spread = a === b ? 8 : 0;
  const [top, end] = [a.y - spread, b.y + spread];
  const d = `M${from},${top} C${out},${top} ${out},${end} ${to},${end}`;
  return { d, x: (from + to) / 8 + 0.75 * out + side * 6, y: middle + 3, side };
}

function edgesOf(run, visits) {
  const edges = new Map();
  for (const [from, to, condition, taken] of run.edges) {
    const key = JSON.stringify([from, to]);
    const words = condition.replace("on_assistant_message", "answer").replace("on_tool_", "tool ");
    const label = [edges.get(key)?.label, words].filter(Boolean).join(", ");
    edges.set(key, { from, to, label, taken });
  }
  // A branch has no entry of its own. It runs whenever its parallel node does.
  const branches = run.branches.toReversed().map(([from, to]) => {
    const taken = visits.get(from) ?? 0;
    visits.set(to, (visits.get(to) ?? 0) + taken);
    return { from, to, label: "", taken, isBranch: true };
  });
  return [...edges.values(), ...branches];
}

export function drawGraph(run, selected) {
  const visits = new Map(run.visits);
  const edges = edgesOf(run, visits);
  const boxes = place(rank(edges), visits);
  const extent = [...boxes.values()].flatMap((box) => [box.x - box.half, box.x + box.half]);

  const lines = edges.map((edge) => {
    const { d, x, y, side } = route(edge, boxes);
    const label = shorten(edge.label, 18);
    extent.push(x + side * (label.length * 6.2 + 4));
    const kind = edge.taken ? "taken" : "untaken";
    return svg(
      "g",
      { class: `edge ${kind}${edge.isBranch ? " branch" : ""}` },
      svg("title", {}, `${nameOf(edge.from)} → ${nameOf(edge.to)}: ${count(edge.taken)}×`),
      svg("path", { d, "marker-end": `url(#${kind})` }),
      svg("text", { x, y, "text-anchor": side > 0 ? "start" : "end" }, label),
    );
  });
  const nodes = [...boxes].map(([node, { x, y, half, label }]) => {
    const rx = node === START || node === FINISH ? HEIGHT / 2 : 7;
    return svg(
      "g",
      { class: `node${visits.get(node) ? " visited" : ""}${node === selected ? " selected" : ""}` },
      svg("title", {}, nameOf(node)),
      svg("rect", { x: x - half, y: y - HEIGHT / 2, width: 2 * half, height: HEIGHT, rx }),
      svg("text", { x, y: y + 4, "text-anchor": "middle" }, label),
    );
  });
  const tip = { viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto" };
  const size = { markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const arrows = ["taken", "untaken"].map((id) =>
    svg("marker", { id, ...tip, ...size }, svg("path", { d: "M0,0.5 L8,4 L0,7.5 z" })),
  );

  const left = Math.min(...extent) - 4;
  const width = Math.max(...extent) + 4 - left;
  const height = boxes.get(FINISH).y + HEIGHT + 8;
  const path = run.visits.map(([node, times]) => `${nameOf(node)} ${count(times)}×`).join(", ");
  const viewBox = `${left} ${-HEIGHT / 2 - 4} ${width} ${height}`;
  const about = { role: "img", "aria-label": `Nodes visited: ${path}` };
  const drawing = svg("svg", { viewBox, width, ...about }, arrows, lines, nodes);
  drawing.style.minWidth = `${0.75 * width}px`; // it shrinks to fit while it can still be read
  return drawing;
}
