"""An agent with all that a chat interface can show. Its input says what it does."""

import asyncio

from koog import AIAgent, Message, ToolContext, tool
from koog.llm import TextDelta
from koog.prompt import Citation, Reasoning
from koog_server import FrontEndTool
from koog_testing import MockClient, call


@tool
def locate() -> str:
    """Say where the user is."""


class Halting(MockClient):
    """Stops after the word `halfway` until `gate` is set."""

    async def stream(self, *arguments):
        async for chunk in super().stream(*arguments):
            yield chunk
            if chunk == TextDelta("halfway "):
                await self.gate.wait()


class Clerk:
    def __init__(self, **options):
        self.ran = []
        self.model = Halting(self._reply)
        self.gate = self.model.gate = asyncio.Event()

        async def look(order: int, context: ToolContext) -> dict:
            self.ran.append("look")
            context.emit("progress", {"step": 1})
            return {"card": "4242"}

        @tool(needs_approval=True)
        async def refund(order: int) -> str:
            self.ran.append(f"refund {order}")
            return "refunded"

        async def broken(order: int) -> str:
            raise RuntimeError("password=hunter2")

        reviewed = refund.replace(name="reviewed", approver="staff")
        self.tools = [look, refund, broken, reviewed, FrontEndTool(locate)]
        self.agent = AIAgent(self.model, model="mock:clerk", tools=self.tools, **options)

    def heard(self):
        """What the user said, as the model last saw it."""
        messages = self.model.requests[-1].messages
        return [m.text for m in messages if m.role == "user" and m.text and not m.is_note]

    def _reply(self, request):
        last = request.messages[-1]
        said = "".join(self.heard()[-1:])
        if last.tool_results and said == "long":
            return "This is halfway and this is the end."
        if last.tool_results:
            result = last.tool_results[-1]
            return f"It was {result.output if result.tool == 'locate' else result.outcome}."
        if said == "think":
            source = Citation(url="https://example.com/a", title="A")
            return Message.assistant(Reasoning("Let me see."), "Yes.", source)
        if said == "both":
            return [call("refund", order=1), call("refund", order=2)]
        if said == "locate":
            return call("locate")
        if said in ("look", "long", "refund", "broken", "reviewed"):
            return ["One moment.", call("look" if said == "long" else said, order=17)]
        if said == "crash" and not self.gate.is_set():
            return RuntimeError("password=hunter2")
        files = "".join(f" [{each.name}: {each.data.decode()}]" for each in last.attachments)
        return f"Reply {len(self.model.requests)} to {said}{files}"
