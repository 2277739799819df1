"""Sessions that stopped inside a node or an interceptor."""

import dataclasses

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    Interceptor,
    Message,
    RunPaused,
    ToolCall,
    single_run_strategy,
)
from koog.errors import RateLimitError, RequestRejected
from release.stories.story import Story


def chain(*nodes):
    """A strategy that passes through `(name, node)` pairs in order."""
    strategy = AIAgentStrategy("chain")
    previous = START_NODE
    for name, node in nodes:
        strategy.custom_node(name, node).edge(previous, name)
        previous = name
    return strategy.edge(previous, FINISH_NODE)


@dataclasses.dataclass
class Ticket:
    number: int


class KilledInNode(Story):
    def options(self):
        async def prepare(session, text):
            self.done.append("prepare")
            session.set("kept", {"cents": 5})
            return (text, [1, None], {"a": 1.5})

        async def work(session, value):
            def open_ticket():
                self.done.append("open")
                session.set("from step", True)
                return Ticket(7)

            ticket = await session.step("open", open_ticket, returns=Ticket)
            twice = [await self.step(session, "count", n) for n in (1, 2)]
            looked = await session.call_tool("look", {"order": 3})
            aside = await session.request_aside("Aside.")
            session.append("Dropped.")
            session.replace_messages([Message.user(value[0])])
            session.set_metadata({"stage": "asked"})
            reply = await session.request_llm()
            await self.step(session, "flush")
            await self.die()
            await self.step(session, "close")
            assert value == ("Go.", [1, None], {"a": 1.5})
            assert (ticket, twice, looked.output) == (Ticket(7), [1, 2], "look 3")
            assert (session.get("kept"), session.get("from step")) == ({"cents": 5}, True)
            assert (aside.text, session.metadata["stage"]) == ("re: Aside.", "asked")
            assert [message.text for message in session.messages] == ["Go.", "re: Go."]
            return reply

        return {"strategy": chain(("prepare", prepare), ("work", work))}

    async def begin(self):
        await self.run("Go.")

    async def finish(self):
        turn = await self.agent.run_turn(session=self.id)
        assert (turn.text, turn.usage.total_tokens) == ("re: Go.", 22)
        assert self.done == ["close"]


class PausedInLoop(Story):
    """In the second visit of a subgraph."""

    def options(self):
        strategy = AIAgentStrategy("loop").subgraph("work", single_run_strategy())
        strategy.edge(START_NODE, "work")
        strategy.edge("work", "work", lambda r: r.text == "look 17", lambda _: "do look refund")
        return {"strategy": strategy.edge("work", FINISH_NODE)}

    async def begin(self):
        await self.pause("do look")

    async def finish(self):
        assert await self.approve() == "look 17, refund 17"
        assert self.done == ["refund", "model"]


class Audit(Interceptor):
    def __init__(self, story, name):
        self.story = story
        self.name = name

    async def run(self, request, proceed):
        assert await self.story.step(request.context, f"{self.name} in", self.name) == self.name
        assert (await request.context.request_aside(self.name)).text == f"re: {self.name}"
        result = await proceed(request)
        await self.story.step(request.context, f"{self.name} out")
        return result

    async def tool_call(self, request, proceed):
        await self.story.step(request.context, f"{self.name} {request.call.tool}")
        return await proceed(request)


class Meter(Interceptor):
    def __init__(self, story):
        self.story = story

    async def model_call(self, request, proceed):
        if request.prompt.messages[-1].tool_results:
            await self.story.step(request.context, "meter")
            await self.story.die()
        return await proceed(request)


class PausedInInterceptors(Story):
    def options(self):
        return {"interceptors": [Audit(self, "outer"), Audit(self, "inner")]}

    async def begin(self):
        await self.pause("do look refund")

    async def finish(self):
        assert await self.approve() == "look 17, refund 17"
        assert self.done == ["refund", "model", "inner out", "outer out"]


class KilledInInterceptor(Story):
    def options(self):
        return {"interceptors": [Meter(self)]}

    async def begin(self):
        await self.run("do look")

    async def finish(self):
        assert await self.agent.resume(self.id) == "look 17"
        assert self.done == ["model"]


class CaughtErrors(Story):
    """The node went on after three failures, none of which would happen again."""

    def options(self):
        def divide():
            self.done.append("divide")
            return 1 / (not self.is_writing)

        def fetch():
            self.done.append("fetch")
            if self.is_writing:
                raise RateLimitError("Slow down.", status=429)

        async def work(session, text):
            caught = []
            try:
                await session.step("divide", divide)
            except ZeroDivisionError:
                caught.append("division")
            try:
                await session.step("fetch", fetch)
            except RateLimitError as error:
                caught.append(f"status {error.status}")
            try:
                await session.request_aside("Forbidden.")
            except RequestRejected:
                caught.append("rejection")
            fallback = await session.request_aside("Fallback.")
            await session.call_tool("refund", {"order": 1})
            return f"{', '.join(caught)}; {fallback.text}"

        return {"strategy": chain(("work", work))}

    async def begin(self):
        self.client.refused = ["Forbidden"]
        await self.pause("Go.")

    async def finish(self):
        assert await self.approve() == "division, status 429, rejection; re: Fallback."
        assert self.done == ["refund"]


class KilledInFanOut(Story):
    """One branch had ended, one had paused, and one was halfway."""

    def options(self):
        async def branch(session, name):
            session.append(name)
            reply = await session.request_llm()
            await self.step(session, f"{name} begins")
            if name == "paused":
                await session.call_tool("refund", {"order": 1})
            if name == "killed":
                await self.die()
            await self.step(session, f"{name} ends")
            assert [message.text for message in session.messages] == [name, f"re: {name}"]
            return reply.text

        async def work(session, text):
            return "; ".join(await session.fan_out(branch, ["ended", "paused", "killed"]))

        return {"strategy": chain(("work", work))}

    async def begin(self):
        await self.run("Go.")

    async def finish(self):
        with pytest.raises(RunPaused):
            await self.agent.resume(self.id)
        assert self.done == ["killed ends"]
        assert await self.approve() == "re: ended; re: paused; re: killed"
        assert self.done == ["killed ends", "refund", "paused ends"]


class PausedInParallelNodes(Story):
    def options(self):
        async def left(session, text):
            return await self.step(session, "left", "left")

        async def right(session, text):
            await self.step(session, "right")
            return (await session.call_tool("refund", {"order": 2})).output

        strategy = AIAgentStrategy("both").node("left", left).node("right", right)
        strategy.parallel("both", ["left", "right"], merge=" and ".join)
        return {"strategy": strategy.edge(START_NODE, "both").edge("both", FINISH_NODE)}

    async def begin(self):
        await self.pause("Go.")

    async def finish(self):
        assert await self.approve() == "left and refund 2"
        assert self.done == ["refund"]


class Failed(Story):
    """A step failed, and the node cleaned up and raised. A resume tries that step again."""

    def options(self):
        def send():
            self.done.append("send")
            if self.is_writing:
                raise ConnectionError("The line is down.")
            return "sent"

        async def work(session, text):
            await self.step(session, "draft")
            try:
                return await session.step("send", send)
            finally:
                await self.step(session, "tidy")

        return {"strategy": chain(("work", work))}

    async def begin(self):
        with pytest.raises(ConnectionError):
            await self.run("Go.")

    async def finish(self):
        assert await self.agent.resume(self.id) == "sent"
        assert self.done == ["send"]


class OddNames(Story):
    """Nodes, steps and a call whose names look like parts of a path."""

    NODES = ("call:x", "branch:0", "1", "a@b", "50%2F é\\~")
    STEPS = ("call:x", "a/b", "x#1", "@Audit")

    def options(self):
        async def plain(session, value):
            key = session.idempotency_key
            assert await self.step(session, "key", key) == key
            return value

        async def last(session, value):
            await session.run_strategy(chain(*[(name, plain) for name in self.NODES]), value)
            names = [await self.step(session, name, name) for name in self.STEPS]
            calls = [
                ToolCall("a/b#1", "look", {"order": 1}),
                ToolCall("@c", "refund", {"order": 2}),
            ]
            reply = Message.assistant(*calls)
            session.append(reply)
            await session.execute_tools(reply)
            assert names == list(self.STEPS)
            return await session.request_llm()

        return {"strategy": chain(("call:x", plain), ("call:y %", last))}

    async def begin(self):
        await self.pause("Go.")

    async def finish(self):
        assert await self.approve() == "look 1, refund 2"
        assert self.done == ["refund", "model"]
