"""A script across pauses, limits, cancellations and crashes."""

import asyncio
import time

import pytest

from koog import Approve, Interceptor, Limits, RunPaused, ToolContext, tool
from koog.errors import LimitExceeded
from koog.journal import MemoryStore
from koog_supervisor import Supervisor
from support.scripting import TWO_HUNDRED_CALLS, scripted

SWALLOWING = """
for order in range(3):
    try:
        await pay(order=order)
    except BaseException:
        await pay(order=-1)
"done"
"""


class Shop:
    """Each agent that it makes is new, as after a restart."""

    def __init__(self, code, **settings):
        self.code, self.settings = code, settings
        self.store = MemoryStore()
        self.paid, self.requests = [], []

    async def pay(self, order: int, note: str = "") -> int:
        self.paid.append(order)
        return order

    def agent(self, *tools, **settings):
        tools = [tool(self.pay, **self.settings), *tools]
        settings |= {"store": self.store, "on_request": self.requests.append}
        return scripted(self.code, tools, **settings)

    async def pause(self, *tools, decisions=None):
        with pytest.raises(RunPaused) as paused:
            input = None if decisions else "Go."
            await self.agent(*tools).run_turn(input, session="s", decisions=decisions)
        return paused.value.pending


async def test_two_hundred_calls_take_two_model_calls():
    shop = Shop(TWO_HUNDRED_CALLS)
    assert await shop.agent().run("Go.") == str(sum(range(200)))
    assert sorted(shop.paid) == list(range(200))
    assert len(shop.requests) == 2


async def test_an_approval_pauses_the_script_halfway_past_its_except():
    shop = Shop(SWALLOWING, needs_approval=lambda order: order == 1)
    [pending] = await shop.pause()
    assert (pending.tool, pending.arguments, shop.paid) == ("pay", {"order": 1}, [0])
    assert await shop.agent().resume("s", decisions={pending.id: True}) == "done"
    assert shop.paid == [0, 1, 2]
    assert len(shop.requests) == 2


async def test_a_denial_is_an_error_that_the_script_can_catch():
    shop = Shop(SWALLOWING, needs_approval=lambda order: order == 1)
    [pending] = await shop.pause()
    assert await shop.agent().resume("s", decisions={pending.id: False}) == "done"
    assert shop.paid == [0, -1, 2]


async def test_the_model_is_told_of_a_call_that_a_person_changed():
    shop = Shop("await pay(order=1) + 1", needs_approval=True)
    [pending] = await shop.pause()
    told = await shop.agent().resume("s", decisions={pending.id: Approve(arguments={"order": 7})})
    assert "pay(order=1) [A person changed" in told
    assert told.endswith('{"order": 7}]\n\nResult:\n8')


async def test_tools_that_wait_pause_the_script_and_each_goes_on_when_it_can(clock):
    code = """
import asyncio, time
async def settle(order, waiting):
    try:
        cents = await waiting
    except BaseException:
        cents = -1
    await pay(order=order)
    return cents
start = time.time()
cents = await asyncio.gather(settle(1, collect()), settle(2, cool_off()))
cents, round((time.time() - start) / 86_400)
"""
    invoices = []

    @tool(idempotent=True)
    async def collect(context: ToolContext) -> int:
        await context.step("invoice", lambda: invoices.append("sent"))
        return await context.wait_for("paid")

    @tool(idempotent=True)
    async def cool_off(context: ToolContext) -> int:
        await context.sleep(86_400)
        return 0

    shop = Shop(code)

    async def pause(input=None):
        with pytest.raises(RunPaused) as paused:
            await shop.agent(collect, cool_off).run_turn(input, session="s")
        return paused.value

    first = await pause("Go.")
    assert (first.pending, first.signals) == ((), ("paid",))
    assert first.wake_at == pytest.approx(time.time() + 86_400, abs=600)
    assert (await pause()).wake_at == first.wake_at
    assert shop.paid == []

    clock.advance(days=2)
    assert (await pause()).wake_at is None
    assert shop.paid == [2]

    agent = shop.agent(collect, cool_off)
    await agent.sessions.signal("s", "paid", 500)
    await Supervisor(agent).settle()
    assert (await agent.session("s")).messages[-1].text == "([500, 0], 2)"
    assert (shop.paid, invoices, len(shop.requests)) == ([2, 1], ["sent"], 2)


async def test_a_background_call_lets_the_script_go_on():
    shop = Shop("await pay(order=1)", background=True)
    agent = shop.agent()
    assert "has begun in the background" in await agent.run("Go.", session="s")
    assert "-> str:" in shop.requests[0].tools[0].description
    assert shop.paid == []
    shop.code = "'noted'"
    await Supervisor(shop.agent()).settle()
    assert shop.paid == [1]
    assert "has ended" in shop.requests[2].messages[-1].text


async def test_a_rewind_undoes_a_scripts_calls():
    undone = []
    shop = Shop(SWALLOWING, undo=lambda arguments, result: undone.append(result))
    agent = shop.agent()
    await agent.run("Go.", session="s")
    await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id, undo=True)
    assert undone == [2, 1, 0]


async def test_one_pause_lists_all_that_waits_and_the_other_tasks_go_on():
    code = """
import asyncio
async def settle(order):
    for step in range(order):
        await pay(order=100 * order + step)
    return await pay(order=order)
await asyncio.gather(*[settle(order) for order in range(3)])
"""
    shop = Shop(code, needs_approval=lambda order: order < 100)
    pending = {each.arguments["order"]: each.id for each in await shop.pause()}
    assert sorted(pending) == [0, 1, 2]
    assert len(await shop.pause(decisions={pending[2]: True})) == 2
    assert sorted(shop.paid) == [2, 100, 200, 201]
    decisions = {pending[0]: True, pending[1]: True}
    assert await shop.agent().resume("s", decisions=decisions) == "[0, 1, 2]"
    assert sorted(shop.paid) == [0, 1, 2, 100, 200, 201]


async def test_a_pause_holds_back_the_later_calls_of_a_sequential_tool():
    code = "import asyncio\nawait asyncio.gather(*[pay(order=order) for order in range(3)])"
    shop = Shop(code, sequential=True, needs_approval=lambda order: order == 1)
    [pending] = await shop.pause()
    assert shop.paid == [0]
    await shop.agent().resume("s", decisions={pending.id: True})
    assert shop.paid == [0, 1, 2]


async def test_a_resume_sees_the_same_race_clock_and_chances():
    code = """
import asyncio, datetime, os, random, time
seen = []
async def race(call):
    seen.append([await call, time.time(), random.random(), random.Random().random()])
async def quick():
    await race(pay(order=0))
    await pay(order=2)
await asyncio.gather(race(slow()), quick(), race(asyncio.sleep(0.01)))
seen.append([str(datetime.datetime.now()), os.urandom(4).hex(), list({"a", "b", "c"}), hash("a")])
await pay(order=1, note=repr(seen))
seen
"""

    async def slow() -> str:
        while 2 not in shop.paid:
            await asyncio.sleep(0.001)
        return "slow"

    shop = Shop(code, needs_approval=lambda order: order == 1)
    [pending] = await shop.pause(slow)
    assert not pending.arguments["note"].startswith("[['slow'")
    answer = await shop.agent(slow).resume("s", decisions={pending.id: True})
    assert answer == pending.arguments["note"]


async def test_a_resume_does_not_sleep_again(monkeypatch):
    code = "import asyncio, time\ntime.sleep(31)\nawait asyncio.sleep(17)\nawait pay(order=1)"
    slept, sleep = [], asyncio.sleep

    async def briefly(seconds):
        slept.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", briefly)
    shop = Shop(code, needs_approval=True)
    [pending] = await shop.pause()
    await shop.agent().resume("s", decisions={pending.id: True})
    assert slept == [31, 17]


async def test_a_limit_of_the_run_stops_it_past_the_scripts_except():
    shop = Shop(SWALLOWING)
    with pytest.raises(LimitExceeded):
        await shop.agent(limits=Limits(tool_calls=2)).run("Go.", session="s")
    assert shop.paid == [0, 1]
    assert await shop.agent().resume("s") == "done"
    assert shop.paid == [0, 1, 2]


async def test_an_interceptors_error_fails_the_run_and_a_resume_goes_on():
    class Outage(Interceptor):
        async def tool_call(self, request, proceed):
            if request.call.arguments == {"order": 1}:
                raise ConnectionError
            return await proceed(request)

    shop = Shop(SWALLOWING)
    with pytest.raises(ConnectionError):
        await shop.agent(before=[Outage()]).run("Go.", session="s")
    assert await shop.agent().resume("s") == "done"
    assert shop.paid == [0, 1, 2]


@pytest.mark.parametrize("body", ["await hang()", "await asyncio.gather(hang(), hang())"])
async def test_a_cancellation_ends_the_script_and_its_calls(body):
    began = asyncio.Semaphore(0)

    async def hang() -> None:
        began.release()
        await asyncio.Event().wait()

    code = f"import asyncio\nawait pay(order=0)\ntry: {body}\nexcept: await pay(order=-1)"
    shop = Shop(code)
    tasks = asyncio.all_tasks()
    run = asyncio.create_task(shop.agent(hang).run("Go.", session="s"))
    for _ in range(body.count("hang")):
        await began.acquire()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert asyncio.all_tasks() == tasks

    assert "outcome is unknown" in await shop.agent(hang).resume("s")
    assert shop.paid == [0]


async def test_the_runs_time_limit_ends_a_script_that_computes():
    start = time.monotonic()
    with pytest.raises(LimitExceeded):
        await scripted("while True: pass", limits=Limits(seconds=0.2)).run("Go.")
    assert time.monotonic() - start < 30, "it waited for the script's own limit"


async def test_a_script_that_is_left_behind_is_not_said_to_have_done_nothing():
    shop = Shop(SWALLOWING, needs_approval=lambda order: order == 1)
    await shop.pause()
    shop.code = "'fine'"
    await shop.agent().run("Never mind.", session="s", discard_pending=True)
    [told] = shop.requests[1].messages[2].tool_results
    assert "not undone" in told.output
