"""Many runs, huge replies, and what agents share."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import structlog

from koog import (
    AIAgent,
    Interceptor,
    LimitExceeded,
    ToolCall,
    ToolContext,
    ToolSource,
    errors,
    get_logger,
    tool,
)
from koog.llm import Endpoint
from koog.plugins import PluginHost, hookimpl
from koog_testing import MockClient, call

RUNS = 260


def calling(name):
    def reply(request):
        last = request.messages[-1]
        return last.tool_results[0].output if last.tool_results else call(name)

    return reply


def by_executor(agent):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(agent.run_sync, "go").result()


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "wait_for",
    [lambda agent: agent.run_sync("go"), lambda agent: asyncio.run(agent.run("go")), by_executor],
    ids=["run_sync", "asyncio.run", "executor"],
)
async def test_tools_that_fill_the_pool_can_wait_for_other_runs(make, wait_for):
    entered = []
    is_full = threading.Event()

    def leaf():
        return "found"

    def ask():
        entered.append(None)
        if len(entered) == 256:
            is_full.set()
        is_full.wait()
        return wait_for(inner)

    inner = make(calling("leaf"), tools=[leaf])
    outer = make(calling("ask"), tools=[ask])
    assert await asyncio.gather(*[outer.run("go") for _ in range(RUNS)]) == ["found"] * RUNS


async def test_a_reply_with_too_many_calls_runs_none_and_is_not_kept(make):
    ran = []

    async def note(n: int):
        await asyncio.sleep(0.001 * (n % 3))
        ran.append(n)
        return n

    def calls(count):
        return [ToolCall(f"c{n}", "note", {"n": n}) for n in range(count)]

    agent = make([calls(1001), calls(1000), "done"], tools=[note])
    with pytest.raises(errors.ResponseError, match="1,001 tool calls.*1,000"):
        await agent.run("go", session="s")
    assert not ran
    assert await agent.resume("s") == "done"
    results = [r.output for m in (await agent.session("s")).messages for r in m.tool_results]
    assert results == [str(n) for n in range(1000)]


class Source(ToolSource):
    closed = 0

    async def tools(self):
        return []

    async def aclose(self):
        self.closed += 1


async def test_closing_a_variant_closes_only_what_nobody_else_uses(make):
    shared, added = Source(), Source()
    agent = make(tools=[shared])
    await agent.replace(tools=[shared, added]).aclose()
    assert (shared.closed, added.closed) == (0, 1)
    heir = agent.replace(name="heir")
    del agent
    await heir.aclose()
    assert shared.closed == 1


async def test_a_variant_uses_the_host_that_it_is_given():
    def host_saying(text):
        class Plugin:
            @hookimpl
            def koog_clients(self):
                return {"mock": lambda host: MockClient(lambda request: text)}

        host = PluginHost(discover=False)
        host.register(Plugin())
        return host

    agent = AIAgent(model="mock:m", host=host_saying("old"))
    assert await agent.replace(name="b").replace(host=host_saying("new")).run("hi") == "new"
    assert await agent.run("hi") == "old"


def log_a_failure():
    key = "sk-a-configured-secret"
    Endpoint("acme", api_key=key)
    try:
        raise ValueError(key)
    except ValueError:
        get_logger("test").exception("it failed", why=key)
    get_logger("test").debug("this may quote a prompt")


def test_a_traceback_is_logged_once_and_without_secrets(caplog):
    with caplog.at_level(logging.INFO):
        log_a_failure()
    assert caplog.text.count("Traceback") == 1
    assert "sk-a-configured-secret" not in caplog.text


def test_the_applications_structlog_gets_our_events():
    captured = structlog.testing.LogCapture()
    structlog.configure(processors=[captured])
    try:
        log_a_failure()
    finally:
        structlog.reset_defaults()
    [event] = captured.entries
    assert (event["event"], event["log_level"], event["why"]) == ("it failed", "error", "***")
    assert event["exception"].endswith("ValueError: ***")


async def test_a_sub_agent_that_an_interceptor_calls_is_held_to_max_iterations(make):
    endless = make(lambda request: call("look"), tools=[tool(lambda: 1, name="look")])

    @tool(idempotent=True)
    async def ask(context: ToolContext) -> str:
        return await endless.delegate(context, "go")

    class Asking(Interceptor):
        async def model_call(self, request, proceed):
            await request.context.call_tool("ask")
            return await proceed(request)

    with pytest.raises(LimitExceeded, match="max_iterations"):
        await make(tools=[ask], interceptors=[Asking()], max_iterations=5).run("go")
    assert len(endless.requests) <= 5
