// The session's heading, its pending calls, and the step that is selected.

import { $, badge, count, duration, fact, h, redraw } from "./dom.js";

const RESUMABLE = ["running", "forked", "stopped", "failed", "cancelled", "paused"];

export function drawHeading(session, canAct, timeline) {
  const { id, title, status, parent } = session;
  document.title = `${title || id} · Koog inspector`;
  redraw($("title"), [title, id], () => title || id);
  redraw($("state"), status, () => badge(status));
  redraw($("about"), [id, parent], () => [
    h("bdi", {}, id),
    parent && " · from ",
    parent && h("a", { href: `#${parent.key}` }, parent.id),
  ]);
  $("resume").hidden = !canAct || !RESUMABLE.includes(status) || session.pending.length > 0;
  redraw($("totals"), [id, session.entries], () => {
    const kinds = Map.groupBy(timeline.steps.values(), (step) => step.kind);
    const seconds = [...timeline.runs.values()].reduce((sum, run) => sum + run.seconds, 0);
    return [
      fact("Runs", count(kinds.get("input")?.length)),
      fact("Model calls", count(kinds.get("model")?.length)),
      fact("Tool calls", count(kinds.get("tool")?.length)),
      fact("Tokens in", count(session.input_tokens)),
      fact("Tokens out", count(session.output_tokens)),
      fact("Working time", duration(seconds)),
    ];
  });
}

/** Cards stay as they are while their calls wait, so that nothing moves under a person's hand. */
export function drawPending(session, canAct, decide) {
  // A run that still waits, and has an error, could not carry a decision out.
  const problem = (session.pending.length > 0 && session.error) || "";
  redraw($("problem"), problem, () => problem);
  $("problem").hidden = !problem;
  const keyOf = (call) => JSON.stringify([session.id, call]);
  const cards = new Map([...$("pending").children].map((card) => [card.key, card]));
  const waiting = new Set(session.pending.map(keyOf));
  for (const [key, card] of cards) if (!waiting.has(key)) card.remove();
  for (const call of session.pending) {
    if (cards.has(keyOf(call))) continue;
    $("pending").append(Object.assign(pendingCard(call, canAct, decide), { key: keyOf(call) }));
  }
}

function pendingCard(call, canAct, decide) {
  const isApproval = call.kind === "approval";
  const label = isApproval ? "Reason, if you deny" : "Your answer, or why you deny";
  const text = h("input", { placeholder: label, "aria-label": label, autocomplete: "off" });
  const button = (word, kind, decision) =>
    h(
      "button",
      {
        class: kind,
        "aria-label": `${word} ${call.tool}`,
        // The second click of a double click would land on the next card.
        onclick: (event) => event.detail < 2 && decide({ [call.id]: decision() }),
      },
      word,
    );
  const controls = [
    text,
    button("Deny", "danger", () => ({ deny: text.value })),
    isApproval
      ? button("Approve", "primary", () => true)
      : button("Answer", "primary", () => ({ answer: text.value })),
  ];
  const isUsual = isApproval && call.prompt.startsWith(`Run ${call.tool} with `);
  return h(
    "article",
    {},
    h("h2", {}, h("code", {}, call.tool), isApproval ? " waits for approval" : " has a question"),
    !isUsual && h("p", { class: "prompt" }, call.prompt),
    h("pre", {}, call.arguments),
    canAct
      ? h("div", { class: "controls" }, controls)
      : h("p", { class: "dim" }, "To decide here, start the inspector with --agent."),
  );
}

export function drawDetail(step, detail, fork) {
  const usage = step.usage ?? {};
  const tokens = (name) => usage[name] && count(usage[name]);
  const forking = { onclick: fork, title: "Copy the session up to the node of this step" };
  return [
    h(
      "div",
      { class: "heading" },
      h("h2", {}, step.title),
      step.kind !== "end" && step.status && badge(step.status),
      fork && h("button", forking, "Fork from here"),
    ),
    h(
      "dl",
      {},
      fact("At", new Date(step.time * 1000).toLocaleString()),
      fact("Took", duration(step.seconds)),
      fact("Tokens in", tokens("input_tokens")),
      fact("Cached", tokens("cached_input_tokens")),
      fact("Tokens out", tokens("output_tokens")),
      fact("Reasoning", tokens("reasoning_tokens")),
      fact("Path", step.path.replace(/\/call:[^/]*$/, "")),
    ),
    ...detail.texts.flatMap(({ label, text, more }) => [
      h("h3", {}, label),
      h("pre", { "data-label": label }, text || h("i", { class: "dim" }, "empty")),
      more > 0 && h("p", { class: "dim" }, `${count(more)} more characters are in the journal.`),
    ]),
    detail.files.length > 0 && h("h3", {}, "Attachments"),
    ...detail.files.map(({ name, type, bytes, image }) =>
      h(
        "figure",
        {},
        image && h("img", { src: image, alt: name || type }),
        h("figcaption", { class: "dim" }, `${name} ${type}`, bytes > 0 && `, ${count(bytes)} bytes`),
      ),
    ),
  ];
}
