// Building elements, and wording numbers. Text is only ever added as text.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const badge = (status) =>
  h("span", { class: "badge", "data-status": status }, status.replace("_", " "));

export const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));

export const count = (number) => (number ?? 0).toLocaleString("en");

export function duration(seconds) {
  if (seconds == null) return "";
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export const when = (time) => new Date(time * 1000).toLocaleString();

export const plural = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;

/** What has no price is never shown as free. */
export function money(cost) {
  if (!cost) return "";
  const usd = Number(cost.usd);
  const amount = `$${usd.toFixed(usd >= 1 || usd === 0 ? 2 : 6)}`;
  if (!cost.unpriced.length) return amount;
  return usd ? `at least ${amount}` : "no price";
}

export function ago(time) {
  const minutes = (Date.now() / 1000 - time) / 60;
  if (minutes < 1) return "now";
  if (minutes < 60) return `${Math.floor(minutes)} min`;
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h`;
  return `${Math.floor(minutes / 1440)} d`;
}

/** Redraw `element` only if `content` changed, so that focus, selection and typing survive. */
export function redraw(element, content, draw) {
  const key = JSON.stringify(content);
  if (element.drawn === key) return;
  element.drawn = key;
  element.replaceChildren(...[draw()].flat().filter(Boolean));
}

/** Show a message, or hide its element if there is none. */
export function say(element, message) {
  element.hidden = !message;
  redraw(element, message, () => message);
}
