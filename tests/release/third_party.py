"""A store, a client, a tool and an interceptor, as someone else wrote them for the release.

Each has only the methods and arguments that the release asked for.
"""

import itertools

from koog import (
    Interceptor,
    LLMClient,
    LLMProvider,
    Message,
    Tool,
    ToolCall,
    ToolDescriptor,
    Usage,
)
from koog.errors import ClaimLost, RequestRejected, SessionBusy, StoreError
from koog.journal import Claim, Entry, SessionInfo, SessionPage, Store


class DictStore(Store):
    def __init__(self, journals=()):
        self.journals = dict(journals)
        self.holders = {}
        self.tokens = itertools.count(1)

    async def claim(self, session):
        self.refuse_if_held(session)
        self.holders[session] = DictClaim(self, session)
        return self.holders[session]

    async def read(self, session, after=0):
        return [Entry.loads(line) for line in self.journals.get(session, [])[max(after, 0) :]]

    async def list(self, *, limit=100, cursor=None, prefix=""):
        if limit < 1 or not (cursor or "0").isdecimal():
            raise StoreError("There is no such page.")
        ids = [id for id in reversed(self.journals) if id.startswith(prefix)]
        start = int(cursor or 0)
        found = []
        for id in ids[start : start + limit]:
            entries = await self.read(id)
            found.append(SessionInfo(id, entries[0].time, entries[-1].time, len(entries)))
        return SessionPage(found, str(start + limit) if len(ids) > start + limit else None)

    async def delete(self, session):
        self.refuse_if_held(session)
        return self.journals.pop(session, None) is not None

    def refuse_if_held(self, session):
        if session in self.holders:
            raise SessionBusy(f"{session} is held.")


class DictClaim(Claim):
    def __init__(self, owner, session):
        self.owner = owner
        self.session = session
        self.token = next(owner.tokens)

    async def append(self, entries):
        if self.owner.holders.get(self.session) is not self:
            raise ClaimLost(f"{self.session} is not ours.")
        stored = len(self.owner.journals.get(self.session, ()))
        if any(entry.seq != seq for seq, entry in enumerate(entries, stored + 1)):
            raise StoreError("There is a gap.")
        for entry in entries:
            self.owner.journals.setdefault(self.session, []).append(entry.dumps())

    async def release(self):
        if self.owner.holders.get(self.session) is self:
            del self.owner.holders[self.session]


def last_results(prompt):
    """The results that follow the model's last reply."""
    results = []
    for message in prompt.messages:
        results = [] if message.role == "assistant" else [*results, *message.tool_results]
    return results


class Client(LLMClient):
    """Answers "do a b" by calling the tools a and b, results by listing them, and else "re: …".

    It rejects a prompt that has one of the words in `refused`. Its replies are noted in `done`.
    """

    provider = LLMProvider("acme")

    def __init__(self, done=None):
        self.done = [] if done is None else done
        self.prompts = []
        self.refused = []

    async def execute(self, prompt, model, tools=()):
        self.prompts.append(prompt)
        if any(word in message.text for word in self.refused for message in prompt.messages):
            raise RequestRejected("That word is not allowed.", status=400)
        last = prompt.messages[-1]
        if last.tool_results:
            results = last_results(prompt)
            seen = [r.output if r.outcome == "ok" else str(r.outcome) for r in results]
            parts = [", ".join(seen)]
        elif last.text.startswith("do "):
            parts = [self.call(name) for name in last.text.split()[1:]]
        else:
            parts = [f"re: {last.text}"]
        self.done.append("model")
        return Message("assistant", parts, "stop", Usage(10, 1))

    def call(self, name):
        if name == "billing":
            return ToolCall("", name, {"task": "do look refund"})
        return ToolCall("", name, {"order": 17})


class OrderTool(Tool):
    """Notes its name in `done`, and answers with its name and the order."""

    def __init__(self, name, done, **settings):
        schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
        super().__init__(ToolDescriptor(name, "Acts on an order.", schema), **settings)
        self.done = done

    async def execute(self, arguments, context):
        self.done.append(self.name)
        return f"{self.name} {arguments['order']}"


class Censor(Interceptor):
    """Changes the input, asks for approval by policy, and notes what passes."""

    def __init__(self):
        self.seen = []

    async def run(self, request, proceed):
        self.seen.append(("run", request.resumed, request.context.deps))
        text = request.input.text.replace("steal", "look")
        return await proceed(request.replace(input=Message.user(text)))

    async def model_call(self, request, proceed):
        self.seen.append(("model", request.model.id, [tool.name for tool in request.tools]))
        return await proceed(request)

    async def tool_call(self, request, proceed):
        result = await proceed(request.replace(tool=request.tool.replace(needs_approval=True)))
        self.seen.append(("tool", request.call.tool, result.output))
        return result

    async def aclose(self):
        self.seen.append(("closed",))
