// Asking the server, and saying when that fails.

import { $, redraw, say } from "./dom.js";

export const warn = (message) => say($("alert"), message);

/** GET, or POST if there is a body, which is JSON text. A refusal is thrown with its `status`. */
export async function api(name, query = {}, body = undefined) {
  const headers = { "X-Koog-Inspector": "1" };
  const token = sessionStorage.getItem("koog-token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const post = body && { method: "POST", body };
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, { headers, ...post });
  const answer = await response.json();
  if (response.ok) return answer;
  const isCurrent = token === sessionStorage.getItem("koog-token");
  if (response.status === 401 && isCurrent) {
    say($("refused"), token ? "That token is not right. Check it, and try again." : "");
    if (!$("login").open) $("login").showModal();
  }
  throw Object.assign(new Error(answer.error.message), { status: response.status });
}

/** Ask for up to `most` pages. The last one's `cursor` says whether there are more. */
export async function pagesOf(name, most) {
  const pages = [await api(name)];
  while (pages.length < most && pages.at(-1).cursor != null) {
    pages.push(await api(name, { cursor: pages.at(-1).cursor }));
  }
  return pages;
}

/** Do something that a person asked for, one thing at a time. A failure stays on the page. */
export async function act(work, refresh) {
  if (document.body.ariaBusy) return false;
  document.body.ariaBusy = true;
  warn("");
  try {
    await work();
    return true;
  } catch (error) {
    warn(error.message);
    return false;
  } finally {
    await attempt(refresh);
    document.body.ariaBusy = null;
  }
}

const failures = new WeakMap();

/** Do something that will be tried again. A failure stays on the page until it works. */
export async function attempt(work) {
  let result;
  let isLive = true;
  try {
    result = await work();
    if (failures.get(work) === $("alert").textContent) warn("");
    failures.delete(work);
  } catch (error) {
    isLive = Boolean(error.status);
    if (!isLive) console.debug(error);
    else if (error.status !== 401) {
      failures.set(work, error.message);
      warn(error.message);
    }
  }
  $("live").dataset.status = isLive ? "ok" : "error";
  redraw($("live"), isLive, () => (isLive ? "Live" : "The server is out of reach"));
  return result;
}
