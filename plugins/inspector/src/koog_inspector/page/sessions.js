// The list of sessions, and its search.

import { $, ago, badge, h, redraw } from "./dom.js";
import { sessionHref } from "./route.js";
import { api } from "./server.js";

const items = new Map();
let pages = 1;
let asked = 0;
let current = "";

export async function refreshSessions() {
  const mine = ++asked;
  const query = { search: $("search").value, status: $("status").value };
  const found = new Map();
  let cursor = "";
  for (let page = 0; page < pages && cursor != null; page++) {
    const answer = await api("sessions", { ...query, cursor });
    if (mine !== asked) return;
    for (const session of answer.sessions) found.set(session.key, session);
    cursor = answer.cursor;
  }
  draw(found, query.search.trim());
  $("older").hidden = cursor == null;
  $("none").hidden = found.size > 0;
  $("none").textContent =
    query.search || query.status || cursor != null
      ? `No ${cursor == null ? "" : "recent "}session matches.`
      : "This store has no sessions yet. A run is kept when you give it a session id.";
  return found.keys().next().value ?? "";
}

function draw(found, words) {
  for (const [key, item] of items) {
    if (!found.has(key)) {
      item.remove();
      items.delete(key);
    }
  }
  let place = $("sessions").firstChild;
  for (const [key, session] of found) {
    if (!items.has(key)) items.set(key, h("li", {}, h("a")));
    const item = items.get(key);
    if (item === place) place = place.nextSibling;
    else $("sessions").insertBefore(item, place);
    const { id, title, status, step } = session;
    item.firstChild.href = sessionHref(key, step, step && words);
    const age = ago(session.updated);
    redraw(item.firstChild, [title, status, age], () => [
      h("span", { class: "name" }, title || id),
      h("span", { class: "age dim" }, age),
      h("span", { class: "id dim" }, id),
      badge(status),
    ]);
  }
  markSession(current);
}

/** Mark the open session. The list is one stop for Tab, and the arrows move within it. */
export function markSession(key) {
  current = key;
  const stop = items.get(key) ?? $("sessions").firstChild;
  for (const [each, item] of items) {
    item.firstChild.ariaCurrent = each === key ? "page" : null;
    item.firstChild.tabIndex = item === stop ? 0 : -1;
  }
}

export function watchSessions(refresh) {
  let typing;
  const again = () => {
    pages = 1;
    clearTimeout(typing);
    typing = setTimeout(refresh, 200);
  };
  $("search").addEventListener("input", again);
  $("status").addEventListener("change", again);
  $("older").addEventListener("click", () => {
    pages++;
    refresh();
  });
  $("search").addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") $("sessions").querySelector("a")?.focus();
  });
  $("sessions").addEventListener("keydown", (event) => {
    const item = event.target.closest("li");
    const next = { ArrowDown: item.nextSibling, ArrowUp: item.previousSibling }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    (next?.firstChild ?? (event.key === "ArrowUp" ? $("search") : event.target)).focus();
  });
}
