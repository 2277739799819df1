// The queue of all calls that wait for a decision.

import { drawCards, waitingCalls } from "./cards.js";
import { $, count, say } from "./dom.js";
import { act, api, attempt, pagesOf } from "./server.js";

let most = 1;
let asked = 0;

export function open() {
  most = 1;
  $("queue").replaceChildren();
}

export async function refresh() {
  const mine = ++asked;
  const pages = await pagesOf("approvals", most);
  if (mine !== asked) return;
  const calls = pages.flatMap((page) => page.calls);
  const isMore = pages.at(-1).cursor != null;
  say($("queue-size"), `${isMore ? "At least " : ""}${waitingCalls(calls.length)}.`);
  drawCards($("queue"), calls, { canAct: pages[0].can_act, decide, namesSession: true });
  $("more-calls").hidden = !isMore;
}

export async function refreshCount() {
  const answer = await api("approval-count");
  say($("waiting"), answer.count ? `${count(answer.count)}${answer.is_more ? "+" : ""}` : "");
}

async function decide(call, body) {
  if (await act(() => api("resume", { key: call.session.key }, body), refresh)) {
    $("approvals").querySelector("h1").focus({ preventScroll: true });
    attempt(refreshCount);
  }
}

$("more-calls").addEventListener("click", () => {
  most++;
  attempt(refresh);
});
