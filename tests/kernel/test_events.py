import asyncio

import pytest

from koog import EventHandler, Interceptor, Message, RunPaused, ToolContext, ToolResult, Usage, tool
from koog import run as events
from koog.errors import ProviderUnavailable, RunCancelled, SessionBusy
from koog.llm import warn
from koog_testing import call

WORDS = "word " * 3000


def work(context: ToolContext) -> str:
    context.emit("progress", 50)
    return "done"


def names(seen):
    return [type(event).__name__ for event in seen]


def chunks(seen):
    return sum(isinstance(event, events.StreamChunkReceived) for event in seen)


async def test_a_turn_tells_its_story_in_order(make):
    seen = []
    await make([call("work"), "ok"], tools=[work], events=seen.append).run("go", session="s")
    model = "NodeStarted ModelCallStarted ModelResponseReceived ContextStateUpdated NodeCompleted"
    tools = "NodeStarted ToolCallPending Custom ToolCallResult NodeCompleted"
    assert names(seen) == f"TurnStarted {model} {tools} {model} TurnCompleted".split()
    assert {(e.scope.session_id, e.scope.run_id) for e in seen} == {("s", seen[0].scope.run_id)}
    assert seen[8].scope.path.startswith("/execute_tools#1/call:")


async def test_event_handler_chains_and_an_observers_error_breaks_nothing(make, caplog):
    seen = []
    handler = (
        EventHandler()
        .on_agent_starting(lambda text: 1 / 0)
        .on_agent_starting(seen.append)
        .on_llm_call_starting(lambda prompt: seen.append(len(prompt.messages)))
        .on_tool_call_starting(lambda *given: seen.append(given))
        .on_tool_call_completed(lambda *given: seen.append(given))
        .on_agent_completed(seen.append)
    )
    await make([call("work"), "ok"], tools=[work], events=handler).run("go")
    assert seen == ["go", 1, ("work", {}), ("work", "done"), 3, "ok"]
    assert "ZeroDivisionError" in caplog.text


async def test_a_slow_observer_loses_only_chunks_and_is_told_how_many(make):
    observed, ended = [], asyncio.Event()

    async def slow(event):
        await ended.wait()
        observed.append(event)

    streamed = []
    async with make([WORDS], events=slow).stream("go") as run:
        async for event in run:
            streamed.append(event)
            if isinstance(event, events.TurnCompleted):
                ended.set()
    dropped = sum(e.count for e in observed if isinstance(e, events.StreamChunksDropped))
    assert chunks(streamed) == 3001 == chunks(observed) + dropped and chunks(observed) == 1024
    others = [[n for n in names(each) if "Chunk" not in n] for each in (observed, streamed)]
    assert others[0] == others[1] and run.result.text == WORDS


async def test_a_stream_waits_for_its_listener_and_leaving_cancels_it(make):
    produced = []
    agent = make([WORDS, "next"], events=produced.append)
    async with agent.stream("go", session="s") as run:
        async for _ in run.text():
            await asyncio.sleep(0.02)
            break
    assert chunks(produced) < 200 and (await agent.session("s")).status == "cancelled"
    with pytest.raises(RunCancelled):
        _ = run.result
    assert await agent.run("again", session="s") == "next"


async def test_leaving_at_the_last_event_keeps_the_result(make):
    async with make(["ok"]).stream("go", session="s") as run:
        async for event in run:
            if isinstance(event, events.TurnCompleted):
                break
    assert run.result.text == "ok"


async def test_a_started_run_outlives_its_listener_and_can_be_joined(make):
    gate = asyncio.Event()

    async def wait():
        await gate.wait()

    agent = make([call("wait"), "all done"], tools=[wait])
    async with agent.start("go", session="s") as run:
        async for event in run:
            if isinstance(event, events.ToolCallPending):
                break
    with pytest.raises(SessionBusy):
        await agent.start("other", session="s")
    gate.set()
    assert (await run.wait()).text == "all done"
    assert [text async for text in run.text()] == ["all ", "done"]


async def test_a_pause_and_its_resume_can_be_streamed(make):
    agent, seen = make([call("work"), "ok"], tools=[tool(work, needs_approval=True)]), []
    with pytest.raises(RunPaused) as caught:
        async with agent.stream("go") as run:
            async for event in run:
                seen.append(event)
    assert names(seen)[-3:] == ["ToolCallDeferred", "UserRequestStarted", "TurnPaused"]
    decisions = {caught.value.pending[0].id: True}
    async with agent.stream(session=caught.value.session, decisions=decisions) as run:
        seen = [event async for event in run]
    assert names(seen)[:2] == ["TurnStarted", "UserRequestFinished"] and run.result.text == "ok"


async def test_warnings_and_a_change_of_model_are_events(make):
    seen = []
    agent = make(lambda request: warn("top_k", 3, "no") or "ok", events=seen.append)
    await agent.run("go", session="s")
    await agent.replace(model="mock:other").run("go", session="s")
    told = [e for e in seen if isinstance(e, events.ConfigWarning | events.ConfigChanged)]
    assert names(told) == ["ConfigWarning", "ConfigChanged", "ConfigWarning"]
    assert (told[1].old_value, told[1].new_value) == ("mock:m", "mock:other")


async def test_interceptors_nest_and_may_change_what_passes(make):
    order = []

    class Redact(Interceptor):
        async def run(self, request, proceed):
            return await proceed(request.replace(input=Message.user("card ****")))

        async def tool_call(self, request, proceed):
            order.append("outer")
            return await proceed(request)

    class Block(Interceptor):
        async def tool_call(self, request, proceed):
            order.append("inner")
            return ToolResult("", "", "blocked")

    agent = make([call("work"), "ok"], tools=[work], interceptors=[Redact(), Block()])
    turn = await agent.run_turn("card 4242-4242", session="s")
    assert order == ["outer", "inner"] and turn.tool_results[0].output == "blocked"
    assert "4242-4242" not in await agent.sessions.export("s")


async def test_input_that_an_interceptor_refuses_is_never_stored(make):
    class Guard(Interceptor):
        async def run(self, request, proceed):
            raise PermissionError((await request.context.request_aside(request.input.text)).text)

    agent = make(["harmful"], interceptors=[Guard()])
    with pytest.raises(PermissionError, match="harmful"):
        await agent.run("bad", session="s", metadata={"a": 1})
    assert not (await agent.sessions.list()).sessions


async def test_a_reply_that_an_interceptor_throws_away_is_still_paid_for(make):
    class Again(Interceptor):
        async def model_call(self, request, proceed):
            await proceed(request)
            return await proceed(request)

    script = [Message("assistant", [text], usage=Usage(1, 1)) for text in ("rude", "polite")]
    agent = make(script, interceptors=[Again()])
    assert (await agent.run_turn("go", session="s")).usage == Usage(2, 2)
    assert (await agent.session("s")).usage == Usage(2, 2)
    assert "rude" not in await agent.sessions.export("s")


async def test_an_interceptor_cannot_glue_a_second_reply_to_half_of_one(make):
    class Retry(Interceptor):
        async def model_call(self, request, proceed):
            whole = request.client.stream

            async def broken(*arguments):
                yield await anext(whole(*arguments))
                raise ProviderUnavailable("cut")

            request.client.stream = broken
            try:
                return await proceed(request)
            except ProviderUnavailable:
                request.client.stream = whole
                return await proceed(request)

    heard = []
    with pytest.raises(ProviderUnavailable):
        async with make(["Hel lo", "Hello"], interceptors=[Retry()]).stream("go") as run:
            async for text in run.text():
                heard.append(text)
    assert heard == ["Hel "]
