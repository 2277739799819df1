// The step that is selected.

import { badge, count, duration, fact, h, money, when } from "./dom.js";
import { sessionHref } from "./route.js";

const NOT_KEPT = "To see what the model was sent, give the agent keep_requests=True.";

export function drawDetail(step, detail, { fork, find, loadRequest }) {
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
      fact("At", when(step.time)),
      fact("Until", step.until && when(step.until)),
      fact("Took", duration(step.seconds)),
      fact("Tokens in", tokens("input_tokens") || ""),
      fact("Cached", tokens("cached_input_tokens") || ""),
      fact("Tokens out", tokens("output_tokens") || ""),
      fact("Reasoning", tokens("reasoning_tokens") || ""),
      fact("Cost", money(detail.cost)),
      fact("Inside", step.inside.join(" › ")),
      fact("Path", step.path.replace(/\/call:[^/]*$/, "")),
    ),
    step.link && h("p", {}, h("a", { href: sessionHref(step.link.key) }, "Open the background call")),
    ...drawTexts(detail.texts, find),
    detail.files.length > 0 && h("h3", {}, "Attachments"),
    ...detail.files.map(drawFile),
    detail.has_request && drawRequest(loadRequest),
    !detail.has_request && step.kind === "model" && h("p", { class: "dim" }, NOT_KEPT),
  ];
}

function drawTexts(texts, find) {
  return texts.flatMap(({ label, text, more }) => [
    h("h3", {}, label),
    h("pre", { "data-label": label }, text ? marked(text, find) : h("i", { class: "dim" }, "empty")),
    more > 0 && h("p", { class: "dim" }, `${count(more)} more characters are in the journal.`),
  ]);
}

/** Mark the first place that has the words, as they were typed or as JSON writes them. */
function marked(text, words) {
  if (!words) return text;
  const forms = [words, JSON.stringify(words).slice(1, -1)];
  const literals = forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const match = text.match(new RegExp(literals.join("|"), "i"));
  if (!match) return text;
  const end = match.index + match[0].length;
  return [text.slice(0, match.index), h("mark", {}, match[0]), text.slice(end)];
}

function drawFile({ name, type, bytes, image }) {
  return h(
    "figure",
    {},
    image && h("img", { src: image, alt: name || type }),
    h("figcaption", { class: "dim" }, `${name} ${type}`, bytes > 0 && `, ${count(bytes)} bytes`),
  );
}

/** It is read only when it is opened, since that takes the whole journal. */
function drawRequest(load) {
  const body = h("div");
  const ontoggle = async (event) => {
    if (!event.target.open) return;
    try {
      body.replaceChildren(...drawTexts((await load()).texts).filter(Boolean));
    } catch (error) {
      body.replaceChildren(h("p", { class: "dim" }, error.message));
    }
  };
  return h("details", { ontoggle }, h("summary", {}, "What the model was sent"), body);
}
