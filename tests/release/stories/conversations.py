"""Sessions of an agent with the default strategy."""

import asyncio

import pytest

from koog import (
    Answer,
    Attachment,
    Deny,
    Message,
    RunHandle,
    RunPaused,
    ToolContext,
    tool,
)
from koog.errors import AgentStopped, ModelRefused, RequestRejected
from koog_compaction import CompactMode, HistoryCompressor, compact
from koog_strategies import AgentTool
from release.stories.story import Story
from release.third_party import Client, last_results

PICTURE = Attachment("image/png", b"\x89PNG\0\xff")


class Finished(Story):
    async def begin(self):
        await self.run(["Odd \0 \ud800 é text.", PICTURE], metadata={"tenant": "acme"})
        await self.run("do look", request_id="first")
        await self.pause("do refund")
        await self.run("Leave it.", discard_pending=True)
        async with self.agent.edit(self.id) as edit:
            edit.append("A note.")
            edit.set_metadata({"title": "Orders"})

    async def finish(self):
        assert await self.run("do look", request_id="first") == "look 17"
        assert self.done == []
        assert await self.run("do look") == "look 17"
        assert self.done == ["model", "look", "model"]
        messages = (await self.agent.session(self.id)).messages
        assert len({call.id for message in messages for call in message.tool_calls}) == 3


class PausedInSubAgent(Story):
    def options(self):
        return {"tools": [AgentTool(self.make_agent(name="billing", description="Refunds."))]}

    async def begin(self):
        await self.pause("do look billing")

    async def finish(self):
        assert await self.approve() == "look 17, look 17, refund 17"
        assert self.done == ["refund", "model", "model"]


class KilledInTool(Story):
    async def begin(self):
        await self.run("do look wire")

    async def finish(self):
        assert await self.agent.resume(self.id) == "look 17, unknown"
        assert self.done == ["model"]


class KilledAndLeftBehind(KilledInTool):
    async def finish(self):
        assert await self.run("Hello.") == "re: Hello."
        assert self.done == ["model"]
        results = [r for m in self.client.prompts[-1].messages for r in m.tool_results]
        assert [result.outcome for result in results] == ["ok", "unknown"]


class KilledInIdempotentTool(Story):
    def options(self):
        @tool(idempotent=True)
        async def charge(order: int, context: ToolContext) -> str:
            """Charge a card."""
            key = context.idempotency_key
            first_key = await self.step(context, "reserve", key)
            await self.die()
            self.done.append("charge")
            return "the same key" if key == first_key else "another key"

        return {"tools": [charge]}

    async def begin(self):
        await self.run("do charge")

    async def finish(self):
        assert await self.agent.resume(self.id) == "the same key"
        assert self.done == ["charge", "model"]


class Cancelled(Story):
    async def die(self):
        self.run_task.cancel()
        await asyncio.sleep(60)

    async def begin(self):
        self.run_task = asyncio.create_task(self.run("do wire"))
        await asyncio.wait([self.run_task])

    async def finish(self):
        assert await self.agent.resume(self.id) == "unknown"
        assert self.done == ["model"]


class Decided(Story):
    """Three of four calls were decided, and the run paused again."""

    async def begin(self):
        calls = await self.pause("do refund refund refund refund")
        decisions = [Answer("by hand"), Deny("Too late."), True]
        with pytest.raises(RunPaused):
            ids = [call.id for call in calls]
            await self.agent.resume(self.id, decisions=dict(zip(ids, decisions, strict=False)))

    async def finish(self):
        assert await self.approve() == "by hand, denied, refund 17, refund 17"
        assert self.done == ["refund", "model"]
        assert "Too late." in last_results(self.client.prompts[-1])[1].output


class DecidedAndStopped(Story):
    """The decisions are stored, and nothing has been done about them."""

    async def begin(self):
        calls = await self.pause("do refund refund refund")
        decisions = [Answer({"by": "hand"}), False, True]
        stop = RunHandle()
        stop.stop()
        with pytest.raises(AgentStopped):
            ids = [call.id for call in calls]
            decided = dict(zip(ids, decisions, strict=True))
            await self.agent.resume(self.id, decisions=decided, stop=stop)

    async def finish(self):
        answer = await self.agent.resume(self.id)
        assert answer.replace(" ", "") == '{"by":"hand"},denied,refund17'
        assert self.done == ["refund", "model"]


class Compacted(Story):
    mode = CompactMode.REPLACE

    async def begin(self):
        await self.run("do look", request_id="first")
        summariser = Client()

        async def summarise(prompt, model, tools=()):
            return Message.assistant("They looked at 17.")

        summariser.execute = summarise
        compressor = HistoryCompressor(summariser, "acme:one")
        await compact(self.agent, self.id, mode=self.mode, compressor=compressor)
        await self.pause("do refund")

    async def finish(self):
        assert await self.approve() == "refund 17"
        assert "They looked at 17." in self.last_prompt()[0]
        assert "do look" not in self.last_prompt()
        assert await self.run("do look", request_id="first") == "look 17"
        assert self.done == ["refund", "model"]


class CompactedIntoThread(Compacted):
    mode = CompactMode.NEW_THREAD

    async def finish(self):
        await super().finish()
        assert (await self.agent.session(self.id)).parent_thread_id == self.id
        original = await self.agent.sessions.get(self.id, follow=False)
        assert original.messages[0].text == "do look"


class Forked(Story):
    """A fork from before a call that its parent went on to approve."""

    sessions = ("Forked", "Forked~copy")

    async def begin(self):
        await self.run("do look")
        await self.pause("do refund")
        checkpoint = (await self.agent.checkpoints(self.id))[-1]
        await self.approve()
        await self.agent.fork(self.id, checkpoint, to="Forked~copy")

    async def finish(self):
        assert (await self.agent.session("Forked~copy")).parent_thread_id == self.id
        with pytest.raises(RunPaused) as paused:
            await self.agent.resume("Forked~copy")
        assert self.done == []
        decisions = {paused.value.pending[0].id: True}
        assert await self.agent.resume("Forked~copy", decisions=decisions) == "refund 17"

        # Its old checkpoints can still be forked from.
        before_last_reply = (await self.agent.checkpoints(self.id))[-2]
        fork = await self.agent.fork(self.id, before_last_reply)
        assert await self.agent.resume(fork) == "refund 17"
        assert self.done == ["refund", "model", "model"]


class FailedAtModel(Story):
    """After a tool had run, the model gave a refusal, which was paid for."""

    async def begin(self):
        answer = self.client.execute

        async def refuse(prompt, model, tools=()):
            reply = await answer(prompt, model, tools)
            return reply if reply.tool_calls else Message("assistant", (), "refusal", reply.usage)

        self.client.execute = refuse
        with pytest.raises(ModelRefused):
            await self.run("do look")

    async def finish(self):
        assert await self.agent.resume(self.id) == "look 17"
        assert self.done == ["model"]
        assert (await self.agent.session(self.id)).usage.total_tokens == 33


class Retracted(Story):
    async def begin(self):
        await self.run("Hello.")
        self.client.refused = ["Forbidden"]
        with pytest.raises(RequestRejected):
            await self.run("Forbidden.")

    async def finish(self):
        self.client.refused = ["Forbidden"]
        assert (await self.run("Next.")).endswith("Next.")
        assert self.last_prompt()[:2] == ["Hello.", "re: Hello."]
        assert len(self.client.prompts) == 1


class RetractedAndResumed(Retracted):
    async def finish(self):
        assert await self.agent.resume(self.id) == "re: Forbidden."
        assert self.last_prompt() == ["Hello.", "re: Hello.", "Forbidden."]
        assert self.done == ["model"]
