"""A conversation made with one provider goes on with every other."""

import asyncio
import base64
import contextlib
import itertools
import json
import re

import httpx
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from koog import AIAgent, Attachment, Message, Prompt, ToolCall, ToolOutput, Usage, tool
from koog.errors import AgentError, ModelRefused, OutputTruncated, UnsupportedError
from koog.journal import MemoryStore
from koog.llm import ToolNames
from koog.prompt import Citation, Opaque, ProviderData, Reasoning, Text, ToolResult, pair_calls
from support.providers import PROVIDERS

pytestmark = pytest.mark.filterwarnings("ignore:.* is not used")

PNG = Attachment("image/png", b"\x89PNG picture", name="a.png")
FILES = [
    PNG,
    Attachment("image/jpeg", url="https://example.com/a.jpg"),
    Attachment("application/pdf", b"%PDF-1.7", name="a.pdf"),
    Attachment("text/csv", b"a,b\r\n1,2", name="a.csv"),
    Attachment("audio/wav", b"RIFF"),
]
IDS = ["", "call_1", "toolu_01", "functions.find:0", "a1B2c3D4e", "é " * 40]
NAMES = ["crm.find", "photo", "broken", "silent", "hang", "no such tool", ""]

calls = st.builds(
    ToolCall, st.sampled_from(IDS), st.sampled_from(NAMES), st.sampled_from([{}, {"q": "\u2028é"}])
)
thoughts = st.sampled_from([None, "", "Let me think."])
texts = st.sampled_from(["", " \n", "Here you are."])
steps = st.tuples(thoughts, texts, st.lists(calls, min_size=1, max_size=3), st.booleans())
endings = st.tuples(thoughts, texts, st.sampled_from(["stop", "stop", "length", "refusal"]))
turns = st.tuples(
    st.lists(st.sampled_from(FILES), max_size=1),
    st.lists(steps, max_size=3),
    endings,
    st.booleans(),
)
EVERYTHING = [
    (
        [PNG],
        [("Hm.", "On it.", [ToolCall("é", n) for n in NAMES[:4]], False)],
        ("", "A.", "stop"),
        True,
    ),
    ([], [("", "", [ToolCall("é", "photo"), ToolCall("", "")], True)], ("Hm.", "", "stop"), False),
    (
        [],
        [("Hm.", "", [ToolCall("a", "photo"), ToolCall("a", "hang")], False)],
        (None, "", "stop"),
        False,
    ),
]


def signature(provider):
    return base64.b64encode(f"signed by {provider.model}".ljust(48).encode()).decode()


def reply_of(provider, thought, text, calls=(), reason="stop"):
    data = ProviderData("service", {"signature": signature(provider)})
    parts = [
        *[Reasoning(thought or "", provider_data=data)] * (thought is not None),
        *[text] * bool(text),
        *[Citation("https://example.com", "A page", "So.", 0, len(text))] * text.endswith("."),
    ]
    return Message("assistant", [*parts, *calls], reason, Usage(9, 9))


class Conversation:
    """One session. Every request in it is checked against its receiver's rules."""

    def __init__(self):
        self.store, self.hanging, self.bodies = MemoryStore(), asyncio.Event(), []

        @tool(name="crm.find")
        async def find(q: str = "") -> str:
            return "found-it"

        async def photo(q: str = "") -> ToolOutput:
            return ToolOutput("", FILES)

        async def broken(q: str = "") -> str:
            raise ValueError("no")

        async def silent(q: str = "") -> str:
            return ""

        async def hang(q: str = "") -> str:
            self.hanging.set()
            return await asyncio.Future()

        self.tools = [find, *map(tool, (photo, broken, silent, hang))]

    async def turn(self, provider, said, script, *, stream=False, with_tools=True):
        script, first = iter(script), len(self.bodies)

        def serve(request):
            self.bodies.append(json.loads(request.content))
            return provider.respond(request, next(script, reply_of(provider, None, "Done.")))

        async def run():
            if not stream:
                return await agent.run(said, session="s")
            async with agent.stream(said, session="s") as events:
                return [event async for event in events]

        client = provider.client(transport=httpx.MockTransport(serve))
        tools = self.tools if with_tools else ()
        agent = AIAgent(
            client,
            model=provider.model,
            tools=tools,
            system_prompt="Be brief.",
            store=self.store,
            max_iterations=3,
        )
        self.hanging.clear()
        tasks = asyncio.create_task(run()), asyncio.create_task(self.hanging.wait())
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        expected = AgentError, ModelRefused, OutputTruncated, UnsupportedError
        for task in tasks:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError, *expected):
                await task
        self.messages = (await agent.session("s")).messages
        await client.aclose()
        for body in self.bodies[first:]:
            provider.check(body)
            others = {signature(each) for each in PROVIDERS.values()} - {signature(provider)}
            assert not re.search("|".join(others), json.dumps(body))
        return self.bodies[first:]


def script_of(provider, steps, ending):
    for thought, text, calls, is_cut in steps:
        calls = [ToolCall(c.id, c.tool and ToolNames.alias(c.tool), c.arguments) for c in calls]
        if is_cut:
            calls[-1] = ToolCall(calls[-1].id, calls[-1].tool, problem="cut")
        yield reply_of(provider, thought, text, calls, "length" if is_cut else "tool_calls")
    yield reply_of(provider, *ending[:2], reason=ending[2])


@pytest.mark.parametrize("source", PROVIDERS)
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])  # shrinking takes minutes
@example(EVERYTHING, list(PROVIDERS), False)
@example([(FILES[1:2], [], (None, "", "stop"), False)], ["ollama"], True)  # an unanswered image
@given(st.lists(turns, min_size=1, max_size=3), st.permutations(list(PROVIDERS)), st.booleans())
def test_a_session_moves_to_every_provider(source, turns, route, with_tools):
    async def move():
        conversation, provider = Conversation(), PROVIDERS[source]
        for files, steps, ending, stream in turns:
            script = script_of(provider, steps, ending)
            await conversation.turn(provider, ["Look.", *files], script, stream=stream)
        found = sum(r.output == "found-it" for m in conversation.messages for r in m.tool_results)
        for receiver in map(PROVIDERS.get, route):
            script = [reply_of(receiver, "So.", "Fine.")]
            [body] = await conversation.turn(receiver, "Go on.", script, with_tools=with_tools)
            assert json.dumps(body).count("found-it") == found
            assert conversation.messages[-1].text == "Fine."
            assert conversation.messages[-1].citations or receiver.id == "ollama"

    asyncio.run(move())


def transcript_of(shapes):
    """A transcript as compaction, a fork or a custom node may leave it."""
    ids = (f"{id}{n}" for n, id in enumerate(itertools.cycle(IDS)))
    for shape in shapes:
        if isinstance(shape, Message):
            yield shape
            continue
        calls = [ToolCall(next(ids), "crm.find") for _ in shape]
        yield Message.assistant(*calls)
        results = [ToolResult(c.id, c.tool, "", attachments=[PNG]) for c in calls]
        yield Message("user", [Text("And this."), *itertools.compress(results, shape)][::-1])


LOOSE = [
    Message.system("A summary."),
    Message.user("Hello."),
    Message.user(PNG),
    Message.user(" "),
    Message.assistant("Hi."),
    Message.assistant(PNG),
    Message.assistant(Opaque(provider_data=ProviderData("elsewhere", {"type": "x"}))),
]


@pytest.mark.parametrize("receiver", PROVIDERS)
@settings(max_examples=20)
@given(
    st.lists(st.sampled_from(LOOSE) | st.lists(st.booleans(), min_size=1, max_size=2), max_size=6)
)
def test_any_order_of_messages_makes_a_valid_request(receiver, shapes):
    provider, bodies = PROVIDERS[receiver], []

    def serve(request):
        bodies.append(json.loads(request.content))
        return provider.respond(request, reply_of(provider, None, "Done."))

    client = provider.client(transport=httpx.MockTransport(serve))
    messages = pair_calls(list(transcript_of([*shapes[:3], LOOSE[1], *shapes[3:]])))
    try:
        asyncio.run(client.execute(Prompt(messages), provider.model))
    except UnsupportedError:
        assert receiver == "deepseek"  # it takes no images
    else:
        provider.check(*bodies)
