"""Whatever our parsers are given, they return a result or raise a `KoogError`."""

import asyncio
import json
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from koog import AIAgent, KoogError, Message, RunPaused, StructuredSchema, ToolCall, tool
from koog.journal import MemoryStore, Sessions
from koog.llm import Endpoint
from koog.llm._framing import Events, Lines
from koog.tools import check_json
from koog_testing import MockClient, call
from support.fuzzing import json_values, mutations

KEYWORDS = [
    "type",
    "enum",
    "const",
    "$ref",
    "anyOf",
    "allOf",
    "items",
    "prefixItems",
    "properties",
    "required",
    "additionalProperties",
    "minimum",
    "maxLength",
    "pattern",
    "object",
    "array",
    "string",
    "#",
    "#/items",
    "#/anyOf/0",
    "(",
]


@given(st.lists(st.binary(max_size=9) | st.sampled_from([b"data:", b"\r", b"\n", b"\n\n"])))
def test_framing_gives_the_same_frames_however_it_is_fed(pieces):
    for kind in Lines, Events:
        splitter = kind()
        assert [f for piece in pieces for f in splitter.feed(piece)] == kind().feed(
            b"".join(pieces)
        )


@given(
    json_values(["error", "message", "code", "metadata", "raw"]), st.none() | st.integers(300, 599)
)
def test_error_bodies(body, status):
    assert isinstance(Endpoint("acme").error(body, status), KoogError)


@settings(max_examples=300)
@given(json_values(KEYWORDS), json_values(KEYWORDS))
def test_schemas(value, schema):
    with suppress(KoogError):
        assert check_json(value, schema) is None


@given(st.text('{}[]",:`json\n 1e-') | st.sampled_from(["[" * 10**5, "{" * 10**5, "9" * 10**5]))
def test_replies(text):
    json.dumps(ToolCall.parse("a", "t", text).arguments, allow_nan=False)
    with suppress(KoogError):
        assert isinstance(StructuredSchema.of(list[int]).read(text), list)


def refunder(store):
    def model(request):
        return "done" if request.messages[-1].tool_results else [call("a"), call("b")]

    tools = [tool(lambda: 1, name="a"), tool(lambda: 2, name="b", needs_approval=True)]
    return AIAgent(MockClient(model), model="mock:m", tools=tools, store=store)


@pytest.fixture(scope="module")
def journal():
    agent = refunder(MemoryStore())
    for attempt in range(2):
        with pytest.raises(RunPaused) as caught:
            agent.run_sync(Message.user("go"), session="s", metadata={"a": 1})
        if not attempt:
            agent.run_sync(session="s", decisions={caught.value.pending[0].id: True})
    return [json.loads(line) for line in asyncio.run(agent.sessions.export("s")).splitlines()]


@settings(max_examples=400)
@given(data=st.data())
def test_journals(journal, data):
    async def use(text):
        sessions = Sessions(store := MemoryStore())
        id = await sessions.import_(text)
        decisions = {each.id: True for each in (await sessions.get(id)).pending}
        for checkpoint in await sessions.checkpoints(id):
            assert checkpoint.storage == checkpoint.storage and repr(checkpoint.last_input)
        assert isinstance(await refunder(store).resume(id, decisions=decisions), str)

    with suppress(KoogError):
        asyncio.run(use("\n".join(map(json.dumps, data.draw(mutations(journal))))))


AGENT = tomllib.loads("""
model = "openai:m"
store = "memory:"
client = { timeout = 5, retry = { max_attempts = 2, patterns = ["x"] }, headers = { a = "b" } }
params = { stop = ["x"], tool_choice = "auto", max_tokens = 5 }
limits = { tokens = 5 }
tools = [{ use = "files", root = "." }]
interceptors = [{ use = "compaction" }]
[strategy]
max_steps = 9
nodes.a = { kind = "llm_request", prompt = "{input}", tools = [], model = "openai:n" }
nodes.b = { kind = "llm_structured", output = { type = "object" }, max_fixes = 1 }
edges = [
    { from = "start", to = "a" },
    { from = "a", to = "b", when = "always" },
    { from = "b", to = "finish" },
]
""")


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(k)}={as_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_toml, value))}]"
    return json.dumps("" if value is None else value)


@settings(max_examples=400)
@given(st.just(AGENT) | mutations(AGENT))
def test_agent_files(tmp_path, document):
    path = tmp_path / "agent.toml"
    path.write_text("\n".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in document.items()))
    with suppress(*[KoogError] * (document != AGENT)):
        assert AIAgent.from_file(path).strategy.to_mermaid()
