// Calls that wait for a decision, in a session or in the queue.

import { h, plural, when } from "./dom.js";
import { sessionHref } from "./route.js";
import { warn } from "./server.js";

const READ_ONLY = "To decide here, start the inspector with --agent.";

export const waitingCalls = (number) =>
  `${plural(number, "call")} ${number === 1 ? "waits" : "wait"} for a decision`;

/** Cards stay as they are while their calls wait, so that nothing moves under a person's hand. */
export function drawCards(box, calls, options) {
  const cards = new Map([...box.children].map((card) => [card.key, card]));
  const waiting = new Map(calls.map((call) => [JSON.stringify(call), call]));
  for (const [key, card] of cards) if (!waiting.has(key)) card.remove();
  for (const [key, call] of waiting) {
    if (!cards.has(key)) box.append(Object.assign(drawCard(call, options), { key }));
  }
}

function drawCard(call, { canAct, decide, readOnly = READ_ONLY, namesSession = false }) {
  const isApproval = call.kind === "approval";
  const isUsual = isApproval && call.prompt.startsWith(`Run ${call.tool} with `);
  const notes = [
    `asked by ${call.asker.join(" › ")}`,
    call.background && "in the background",
    call.approver && `for ${call.approver}`,
    call.deadline && `denied at ${when(call.deadline)}`,
  ];
  const { key, id, title } = call.session;
  const shown = h("pre", {}, call.arguments);
  const why = canAct ? `This is for ${call.approver} to decide.` : readOnly;
  return h(
    "article",
    {},
    namesSession && h("a", { class: "name", href: sessionHref(key) }, title ? `${id}: ${title}` : id),
    h(
      "header",
      {},
      h("h2", {}, h("code", {}, call.tool), isApproval ? " waits for approval" : " has a question"),
      h("bdi", { class: "dim" }, notes.filter(Boolean).join(" · ")),
    ),
    !isUsual && h("p", { class: "prompt" }, call.prompt),
    shown,
    canAct && call.may_decide ? controls(call, shown, decide) : h("p", { class: "dim" }, why),
  );
}

function controls(call, shown, decide) {
  const isApproval = call.kind === "approval";
  const label = isApproval ? "Reason, if you deny" : "Your answer, or why you deny";
  const text = h("input", { placeholder: label, "aria-label": label, autocomplete: "off" });
  const rows = Math.min(call.arguments.split("\n").length + 1, 20);
  const about = { rows, spellcheck: false, "aria-label": `Arguments of ${call.tool}` };
  const editor = h("textarea", about, call.arguments);

  const send = (decision) => decide(call, `{${JSON.stringify(call.id)}: ${decision}}`);
  const approve = () => {
    if (editor.value === call.arguments) return send("true");
    try {
      JSON.parse(editor.value);
    } catch (error) {
      return warn(`The arguments are not JSON: ${error.message}`);
    }
    send(`{"arguments": ${editor.value}}`); // as typed, since parsing would round large numbers
  };
  const edit = (event) => {
    shown.replaceWith(editor);
    event.target.remove();
    editor.focus();
  };
  const button = (word, kind, work) =>
    h(
      "button",
      {
        class: kind,
        "aria-label": `${word} ${call.tool}`,
        // The second click of a double click would land on the next card.
        onclick: (event) => event.detail < 2 && work(event),
      },
      word,
    );
  return h(
    "div",
    { class: "controls" },
    text,
    button("Deny", "danger", () => send(JSON.stringify({ deny: text.value }))),
    isApproval && call.may_edit && button("Edit", "", edit),
    isApproval
      ? button("Approve", "primary", approve)
      : button("Answer", "primary", () => send(JSON.stringify({ answer: text.value }))),
  );
}
