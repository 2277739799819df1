"""Waits, inboxes and background calls on a fleet."""

import asyncio
import time
from datetime import timedelta

import pytest
from temporalio.client import WorkflowExecutionStatus

from koog import AgentStopped, Approve, Deny, RunPaused, ToolContext, tool
from koog.errors import ProviderUnavailable, RunCancelled
from koog_temporal import _scout, _workflow
from koog_testing import MockClient, call
from support.temporal import until


@pytest.fixture
def no_scout(monkeypatch):
    """So that only Temporal's timers and signals can wake anything."""
    monkeypatch.setattr(_scout.Scout, "work", lambda _: asyncio.sleep(0))


@tool(idempotent=True)
async def collect(context: ToolContext) -> str:
    """Wait for a payment."""
    await context.sleep(1)
    return await context.wait_for("paid", timeout=timedelta(days=3))


class Gate:
    """A tool that runs until the test lets it go."""

    def __init__(self, **options):
        self.entered, self.open = asyncio.Event(), asyncio.Event()

        async def work() -> str:
            """Work."""
            self.entered.set()
            await self.open.wait()
            return "worked"

        self.tool = tool(work, **options)


def parrot(request):
    """Call the tool that the message names, and repeat anything else."""
    last = request.messages[-1]
    if last.tool_results and not last.text:
        return f"got {last.tool_results[0].output[:12]}"
    if last.text in [each.name for each in request.tools]:
        return call(last.text)
    return f"heard {last.text.splitlines()[-1]}"


async def test_a_wait_is_a_timer_or_a_signal_that_carries_nothing(rig, no_scout):
    async def awaits_payment():
        return (await rig.fleet.sessions.info("s")).signals and await rig.is_on_a_timer("s")

    async def has_ended():
        return (await rig.alarm("s").describe()).status is WorkflowExecutionStatus.COMPLETED

    async with rig.worker(MockClient(parrot), tools=[collect], worker={"concurrency": 1}):
        with pytest.raises(RunPaused) as asleep:
            await (await rig.fleet.submit("collect", session="s")).result()
        assert (asleep.value.signals, asleep.value.pending) == ((), ())
        assert asleep.value.wake_at == pytest.approx(time.time(), abs=60)
        await until(awaits_payment)
        with pytest.raises(RunPaused) as waiting:
            await (await rig.fleet.submit("hello?", session="s")).result()
        assert waiting.value.signals == ("paid",)
        assert waiting.value.wake_at == pytest.approx(time.time() + 3 * 86_400, abs=60)
        await rig.fleet.send("s", "PRIVATE", metadata={"who": "PRIVATE"})
        await rig.fleet.signal("s", "paid", "PRIVATE")
        await until(has_ended)
    assert await rig.said("s") == ["collect", "got PRIVATE", "PRIVATE", "heard PRIVATE"]
    seen = b"".join(e.SerializeToString() for e in (await rig.alarm("s").fetch_history()).events)
    assert b"koog.wake" in seen and b"PRIVATE" not in seen and b"paid" not in seen


async def test_a_later_message_and_an_approvals_deadline_are_timers(rig, no_scout):
    gate = Gate(needs_approval=True, approval_timeout=timedelta(seconds=1))
    async with rig.worker(model := MockClient(parrot), tools=[gate.tool]):
        await rig.fleet.send("later", "next year", at=timedelta(days=400))
        await rig.fleet.send("later", "soon", at=timedelta(seconds=1))
        await rig.fleet.send("asks", "work")
        await rig.until_said("later", "heard soon")
        await until(lambda: rig.is_on_a_timer("later"))
        await until(lambda: any("deadline" in str(each.messages) for each in model.requests))
    assert [item.value for item in await rig.fleet.sessions.inbox("later")] == ["next year"]
    assert not gate.entered.is_set()


async def test_what_temporal_was_never_told_is_found(rig):
    """`fleet.sessions.send` is what is left of `fleet.send` if its client dies halfway."""

    async def whose(context: ToolContext) -> str:
        """Name the tenant."""
        return context.deps

    options = {"name": "desk", "tools": [collect, whose], "worker": {"deps": lambda m: m.get("of")}}
    await rig.fleet.sessions.send("orphan", "whose", metadata={"of": "acme"})
    async with rig.worker(MockClient(parrot), **options) as agent:
        for session in ("paid", "dropped"):
            await agent.sessions.send(session, "collect")
            await agent.sessions.send(session, "next")
        await agent.sessions.send("later", "soon", at=timedelta(seconds=0.5))
        await agent.sessions.signal("paid", "paid", "500")
        await until(lambda: rig.is_on_a_timer("dropped"))
        assert await agent.sessions.cancel("dropped")
        await rig.until_said("orphan", "got acme")
        await rig.until_said("later", "heard soon")
        for session in ("paid", "dropped"):
            await rig.until_said(session, "heard next")
    assert await rig.said("paid") == ["collect", "got 500", "next", "heard next"]
    assert await rig.said("dropped") == ["collect", "next", "heard next"]


async def test_a_background_call_is_edited_and_runs_while_its_conversation_is_busy(rig):
    refunds = []

    @tool(needs_approval=True, background=True)
    def refund(cents: int = 900) -> str:
        """Refund."""
        refunds.append(cents)
        return f"refunded {cents}"

    gate = Gate()
    async with rig.worker(MockClient(parrot), tools=[refund, gate.tool]):
        for _ in range(2):
            await (await rig.fleet.submit("refund", session="s")).result()
        busy = await rig.fleet.submit("work", session="s")
        await gate.entered.wait()
        info = await rig.fleet.sessions.info("s")
        first, second = [each.id for each in info.pending]
        decisions = {first: Approve(arguments={"cents": 50}, by="ann"), second: Deny(by="bob")}
        assert "is stored" in await (await rig.fleet.resume("s", decisions=decisions)).result()
        await until(lambda: refunds)
        gate.open.set()
        assert await busy.result() == "got worked"
        await rig.until_said("s", "heard refunded 50")
    assert refunds == [50]
    for id, name in {first: "ann", second: "bob"}.items():
        assert f'"by":"{name}"' in await rig.fleet.sessions.export(info.background[id])


async def test_queued_requests_keep_their_order_and_get_their_own_answers(rig):
    words = [f"word {n}" for n in range(4)]
    runs = [await rig.fleet.submit(words[0], session="s")]
    runs += [await rig.fleet.submit(w, session="s", when_busy="queue") for w in words[1:]]
    await rig.fleet.send("s", "last")
    async with rig.worker(MockClient(parrot)):
        assert [await run.result() for run in runs] == [f"heard {word}" for word in words]
        await rig.until_said("s", "heard last")
    assert [text for text in await rig.said("s") if text in words] == words
    await rig.fleet.sessions.erase("s")
    assert await rig.stored() == []


@pytest.mark.parametrize(("how", "error"), [("steer", AgentStopped), ("interrupt", RunCancelled)])
async def test_a_new_message_can_change_a_runs_course(rig, how, error):
    gate = Gate()
    async with rig.worker(model := MockClient(parrot), tools=[gate.tool]):
        first = await rig.fleet.submit("work", session="s")
        await gate.entered.wait()
        second = await rig.fleet.submit("never mind", session="s", when_busy=how)
        if how == "steer":
            index = rig.fleet.sessions.store.session_index()

            async def is_asked_to_stop():
                return any('"stop"' in row.text for row in await index.inbox("s"))

            await until(is_asked_to_stop)
            gate.open.set()
        assert await second.result() == "heard never mind"
        with pytest.raises(error):
            await first.result()
    [result] = [r for message in model.requests[-1].messages for r in message.tool_results]
    assert result.outcome == ("ok" if how == "steer" else "unknown")


async def test_a_run_is_cancelled_by_its_session_and_a_queued_one_by_its_handle(rig):
    gate = Gate()
    async with rig.worker(model := MockClient(parrot), tools=[gate.tool]):
        first = await rig.fleet.submit("work", session="s")
        await gate.entered.wait()
        second = await rig.fleet.submit("never", session="s", when_busy="queue")
        await until(lambda: rig.fleet.sessions.inbox("s"))
        cancelling = asyncio.create_task(second.cancel())

        async def is_withdrawn():
            return not await rig.fleet.sessions.inbox("s")

        await until(is_withdrawn)
        assert await rig.fleet.cancel("s")
        await cancelling
        for run in (first, second):
            with pytest.raises(RunCancelled):
                await run.result()
        assert not await rig.fleet.cancel("s")
    assert len(model.requests) == 1


@pytest.mark.parametrize("first", ["send", "submit"])
async def test_a_run_outlasts_an_outage_and_keeps_its_place(rig, first):
    outage = ProviderUnavailable("Down.", retry_after=0.7)
    async with rig.worker(MockClient([outage, outage, "One.", "Two."])):
        if first == "send":
            await rig.fleet.send("s", "one")
        else:
            await rig.fleet.submit("one", session="s")
        await rig.fleet.send("s", "two")
        await rig.until_said("s", "Two.")
    assert await rig.said("s") == ["one", "One.", "two", "Two."]


async def test_a_session_that_cannot_start_is_tried_again(rig, caplog):
    failures = [KeyError("PRIVATE")]

    def deps(metadata):
        if failures:
            raise failures.pop()

    async with rig.worker(MockClient(parrot), worker={"deps": deps}):
        await rig.fleet.send("s", "hello")
        await rig.until_said("s", "heard hello")
    assert "could not wake" in caplog.text and "PRIVATE" not in caplog.text


async def test_a_long_conversation_keeps_a_short_history(rig, no_scout, monkeypatch):
    monkeypatch.setattr(_workflow, "_MOST_EVENTS", 20)
    workflows = set()
    async with rig.worker(MockClient(parrot)):
        await rig.fleet.send("s", "next year", at=timedelta(days=365))
        for number in range(5):
            await rig.fleet.send("s", f"day {number}")
            await rig.until_said("s", f"heard day {number}")
            await until(lambda: rig.is_on_a_timer("s"))
            found = await rig.alarm("s").describe()
            assert found.history_length < 45
            workflows.add(found.run_id)
    assert len(workflows) > 1
