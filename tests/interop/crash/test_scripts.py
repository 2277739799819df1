"""A script in code mode, crashed at every write, and killed in real processes.

KOOG_SCRIPT_CALLS sets the calls of the script that is crashed at every write.
"""

import asyncio
import os
import signal

import pytest

from koog import ToolContext, default_host, tool
from koog_testing import crash_at_every_write
from support import kills, scripting
from support.scripting import TWO_HUNDRED_CALLS, scripted

CALLS = int(os.environ.get("KOOG_SCRIPT_CALLS", 6))


@pytest.mark.timeout(300 + 20 * CALLS)
@pytest.mark.parametrize("idempotent", [False, True])
async def test_a_crash_at_any_write_repeats_no_call(idempotent):
    code = TWO_HUNDRED_CALLS.replace("range(200)", f"range({CALLS})")
    answers = set()

    def note(request):
        answers.update(result.output for result in request.messages[-1].tool_results)

    def build(effects):
        async def pay(order: int, note: str, context: ToolContext) -> int:
            effects(f"pay {order}", key=context.idempotency_key if idempotent else None)
            return order

        paying = tool(pay, idempotent=idempotent, needs_approval=lambda order: order == 3)
        return scripted(code, [paying], on_request=note)

    await crash_at_every_write(build, "Go.")
    cut_off = {answer for answer in answers if "outcome is unknown" in answer}
    assert answers - cut_off == {str(sum(range(CALLS)))}
    assert bool(cut_off) != idempotent


def live(processes, *arguments, kill_after=None):
    process = processes.Process(target=scripting.live, args=(*arguments, kill_after))
    process.start()
    process.join(120)
    assert process.exitcode == (-signal.SIGKILL if kill_after else 0)


async def model_calls(url, session):
    async with default_host().open_store(url) as store:
        return sum(entry.type == "model" for entry in await store.read(session))


def test_two_hundred_calls_that_are_killed_again_and_again_are_each_made_once(processes, tmp_path):
    url, log = f"sqlite:///{tmp_path}/agent.db", kills.Log(tmp_path / "log")
    for calls in [1, 3, 8, 13, 21, 34, None]:
        live(processes, url, "s", True, log, kill_after=calls)
    assert log.values("answer") == [str(sum(range(200)))]
    # A call that was cut off is made again, since its tool allows that, with the same key.
    keyed = {tuple(each) for each in log.values("paid")}
    assert sorted(order for order, _ in keyed) == list(range(200))
    assert len(log.values("paid")) <= 200 + 6 * 4, "only the four in flight may come again"
    assert asyncio.run(model_calls(url, "s")) == 2


@pytest.mark.parametrize("calls", [1, 40, 120])
def test_a_call_that_is_killed_is_not_tried_again_by_the_script(calls, processes, tmp_path):
    url, log = f"sqlite:///{tmp_path}/agent.db", kills.Log(tmp_path / "log")
    live(processes, url, "s", False, log, kill_after=calls)
    live(processes, url, "s", False, log)
    [answer] = log.values("answer")
    paid = [order for order, _ in log.values("paid")]
    assert len(paid) == len(set(paid))
    if "outcome is unknown" in answer:
        assert [order for order in paid if f"\npay(order={order}," not in answer] == []
    else:
        assert (answer, len(paid)) == (str(sum(range(200))), 200)
    assert asyncio.run(model_calls(url, "s")) == 2
