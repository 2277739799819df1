import dataclasses

import pytest

from koog import (
    AIAgent,
    Attachment,
    ConfigError,
    Deny,
    LimitExceeded,
    Limits,
    Message,
    PluginHost,
    RunPaused,
    ToolContext,
    ToolSource,
    Usage,
    hookimpl,
    tool,
)
from koog.errors import AgentError, ProviderUnavailable
from koog.journal import MemoryStore
from koog.run import ToolCallResult
from koog_strategies import AgentTool, HandoffTool
from koog_testing import MockClient, call
from support.scenarios import SCENARIOS

M = "mock:m"
IMAGE = Attachment("image/png", b"png")


def paid(*parts):
    return Message("assistant", parts, usage=Usage(10, 1))


def result_of(client):
    return client.requests[-1].messages[-1].tool_results[0]


async def test_a_child_shares_deps_events_and_usage_but_not_the_transcript():
    def tenant(context: ToolContext) -> str:
        return context.deps

    inner, events = MockClient([paid(call("tenant")), paid("It is acme.")]), []
    child = AIAgent(inner, model=M, tools=[tenant], name="tenant finder", description="Finds.")
    outer = MockClient([paid(call("tenant_finder", task="Who?")), paid("Acme.")])
    parent = AIAgent(outer, model=M, tools=[AgentTool(child)], events=events.append)
    result = await parent.run_turn("A secret.", deps="acme")
    assert result.usage == Usage(40, 4)
    assert outer.requests[0].tools[0].description == "Finds."
    assert [message.text for message in inner.requests[0].messages] == ["Who?"]
    told = [(e.result.output, bool(e.scope.thread)) for e in events if type(e) is ToolCallResult]
    assert told == [("acme", True), ("It is acme.", False)]


async def test_a_child_can_give_a_typed_answer():
    @dataclasses.dataclass
    class Sum:
        total: int

    child = AIAgent(MockClient(['```json\n{"total": 5}\n```']), model=M)
    outer = MockClient([call("agent", task="2+3"), "5"])
    await AIAgent(outer, model=M, tools=[AgentTool(child, output=Sum)]).run("?")
    assert result_of(outer).output.replace(" ", "") == '{"total":5}'


@pytest.mark.parametrize(("task", "cause"), [("Go.", "It is down."), (" ", "empty")])
async def test_a_childs_failure_is_shown_to_the_parents_model(task, cause):
    child = AIAgent(MockClient([ProviderUnavailable("It is down.")]), model=M)
    outer = MockClient([call("agent", task=task), "Sorry."])
    await AIAgent(outer, model=M, tools=[AgentTool(child)]).run("?")
    assert result_of(outer).is_error and cause in result_of(outer).output


@pytest.mark.parametrize(
    ("settings", "limit"),
    [({"max_iterations": 2}, "iterations"), ({"limits": Limits(depth=2)}, "depth")],
)
async def test_the_parents_limits_hold_all_the_way_down(settings, limit):
    agent = AIAgent(MockClient(lambda _: call("agent", task="Go.")), model=M)
    for _ in range(4):
        agent = agent.replace(tools=[AgentTool(agent)])
    with pytest.raises(LimitExceeded) as caught:
        await agent.replace(**settings).run("Go.")
    assert caught.value.limit == limit


@pytest.mark.parametrize("kind", [AgentTool, HandoffTool])
async def test_closing_the_parent_closes_the_child(kind):
    closed = []

    class Source(ToolSource):
        async def tools(self):
            return []

        async def aclose(self):
            closed.append(self)

    child = AIAgent(MockClient(), model=M, tools=[Source()])
    async with AIAgent(MockClient(), model=M, tools=[kind(child)]):
        assert not closed
    assert len(closed) == 1


async def test_decisions_reach_the_right_calls_two_agents_deep():
    store, effects = MemoryStore(), []

    def fresh():
        return SCENARIOS["approval_two_agents_deep"](store, effects.append)

    with pytest.raises(RunPaused) as paused:
        await fresh().agent.run("Clean up.", session="s")
    ids = {pending.arguments["what"]: pending.id for pending in paused.value.pending}
    with pytest.raises(RunPaused) as paused:
        await fresh().agent.resume("s", decisions={ids["delete y"]: Deny("Keep y.")})
    assert [pending.id for pending in paused.value.pending] == [ids["delete x"]]
    for _ in range(2):
        assert await fresh().agent.resume("s", decisions={ids["delete x"]: True}) == fresh().answer
    assert effects == ["list", "delete x"]


async def test_a_handoff_passes_the_conversation_on():
    second = MockClient(["Refunded."])
    billing = AIAgent(second, model=M, name="billing", system_prompt="You do billing.")
    other = AIAgent(MockClient(), model=M, name="other")
    first = MockClient([[call("transfer_to_billing"), call("transfer_to_other")], "Bye."])
    tools = [HandoffTool(billing), HandoffTool(other)]
    desk = AIAgent(first, model=M, tools=tools, system_prompt="Route.", strategy="handoff")
    assert await desk.run("A refund.", session="s") == "Refunded."
    assert [m.text for m in second.requests[0].messages[:2]] == ["You do billing.", "A refund."]
    assert await desk.run("Thanks.", session="s") == "Bye."
    assert first.requests[-1].messages[-2].text == "Refunded."


@pytest.mark.parametrize(
    ("verdicts", "winner", "outcomes"),
    [
        ({}, "a", ["ok", "error"]),
        ({"a": True}, "a", ["ok", "error"]),
        ({"a": False}, "b", ["denied", "ok"]),
        ({"a": True, "b": True}, "a", ["ok", "error"]),
        ({"a": False, "b": True}, "b", ["denied", "ok"]),
        ({"b": None}, "a", ["ok", "error"]),  # nobody is asked about a transfer that cannot be made
    ],
)
async def test_of_two_handoffs_only_one_is_said_to_be_made(verdicts, winner, outcomes):
    children = [AIAgent(MockClient([name]), model=M, name=name) for name in "ab"]
    tools = [HandoffTool(each, needs_approval=each.name in verdicts) for each in children]
    client = MockClient([[call(each.name) for each in tools]])
    desk = AIAgent(client, model=M, tools=tools, strategy="handoff")
    try:
        answer = await desk.run("Help.", session="s")
    except RunPaused as paused:
        decisions = {each.id: verdicts[each.tool[-1]] for each in paused.pending}
        answer = await desk.resume("s", decisions=decisions)
    assert answer == winner
    results = [r for message in (await desk.session("s")).messages for r in message.tool_results]
    assert [each.outcome for each in results] == outcomes
    if winner == "a":
        assert results[1].output == "This transfer was ignored: the conversation went to a."


async def test_a_handoff_is_ignored_after_one_that_was_made_before_a_pause():
    tools = [HandoffTool(AIAgent(MockClient([name]), model=M, name=name)) for name in "ab"]
    note = tool(lambda: "noted", name="note", needs_approval=True)
    client = MockClient([[call("transfer_to_a"), call("note"), call("transfer_to_b")]])
    desk = AIAgent(client, model=M, tools=[*tools, note], strategy="handoff")
    with pytest.raises(RunPaused) as paused:
        await desk.run("Help.", session="s")
    assert await desk.resume("s", decisions={paused.value.pending[0].id: True}) == "a"
    results = [r for message in (await desk.session("s")).messages for r in message.tool_results]
    assert [each.is_error for each in results] == [False, False, True]


async def test_an_earlier_handoff_does_not_block_the_next():
    last = AIAgent(MockClient(["One.", "Two."]), model=M, name="last")
    onward = MockClient(lambda _: call("transfer_to_last"))
    middle = AIAgent(onward, model=M, name="middle", tools=[HandoffTool(last)], strategy="handoff")
    client = MockClient(lambda _: call("transfer_to_middle"))
    desk = AIAgent(client, model=M, tools=[HandoffTool(middle)], strategy="handoff")
    assert await desk.run("First.", session="s") == "One."
    assert await desk.run("Second.", session="s") == "Two."


@pytest.mark.parametrize("parts", [(IMAGE,), ("A cat.", IMAGE)])
async def test_a_childs_image_reaches_the_parents_model(parts):
    drawing = Message("assistant", parts)
    outer = MockClient([call("agent", task="Draw."), "Here."])
    child = AIAgent(MockClient([drawing]), model=M)
    await AIAgent(outer, model=M, tools=[AgentTool(child)]).run("?")
    assert (result_of(outer).output, result_of(outer).attachments) == (drawing.text, (IMAGE,))


async def test_the_image_of_an_agent_that_took_over_is_in_the_answer():
    child = AIAgent(MockClient([Message("assistant", ("A cat.", IMAGE))]), model=M)
    client = MockClient([call("transfer_to_agent")])
    desk = AIAgent(client, model=M, tools=[HandoffTool(child)], strategy="handoff")
    turn = await desk.run_turn("Draw.", session="s")
    assert (turn.text, turn.message.attachments) == ("A cat.", (IMAGE,))
    assert (await desk.session("s")).answer.attachments == (IMAGE,)


async def test_a_denied_handoff_stays_with_the_first_agent():
    transfer = HandoffTool(AIAgent(MockClient(), model=M), needs_approval=True)
    client = MockClient([call(transfer.name), "I will help."])
    desk = AIAgent(client, model=M, tools=[transfer], strategy="handoff")
    with pytest.raises(RunPaused) as paused:
        await desk.run("Help.", session="s")
    assert await desk.resume("s", decisions={paused.value.pending[0].id: False}) == "I will help."


async def test_a_handoff_without_its_strategy_does_not_pretend():
    client = MockClient([call("transfer_to_agent"), "Oh."])
    await AIAgent(client, model=M, tools=[HandoffTool(AIAgent(MockClient(), model=M))]).run("?")
    assert result_of(client).is_error and 'strategy="handoff"' in result_of(client).output


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load agent files on a host with a third party's provider and node kind."""
    monkeypatch.chdir(tmp_path)

    def load(reply=(), **files):
        class ThirdParty:
            @hookimpl
            def koog_clients(self):
                return {"scripted": lambda host: MockClient(reply, provider="scripted")}

            @hookimpl
            def koog_node_kinds(self):
                return {"split": lambda host, on: lambda session, text: text.split(on)}

        host = PluginHost()
        host.register(ThirdParty(), "third-party")
        for name, text in files.items():
            (tmp_path / f"{name}.toml").write_text(f'model = "scripted:m"\n{text}')
        return AIAgent.from_file("main.toml", host=host)

    return load


GRAPH = """
[[tools]]
use = "agent"
file = "shouter.toml"

[strategy]
edges = [
    { from = "start", to = "items" },
    { from = "items", to = "each" },
    { from = "each", to = "finish" },
]
nodes.items = { kind = "split", on = "," }
nodes.each = { kind = "fan_out", concurrency = 2, each = EACH }
"""


async def test_a_third_partys_node_kind_works_in_a_file_with_ours(load):
    def shout(request):
        text = request.messages[-1].text
        return ProviderUnavailable("It is down.") if text == "bad" else text.upper()

    main = GRAPH.replace("EACH", '{ kind = "delegate", agent = "shouter" }')
    agent = load(shout, main=main, shouter="")
    assert await agent.run("a,b,c", output=list[str]) == ["A", "B", "C"]
    with pytest.raises(AgentError, match="It is down"):
        await agent.run("a,bad")
    main = GRAPH.replace("EACH", '{ kind = "subgraph", strategy = "single_run", tools = [] }')
    assert await load(shout, main=main).run("a,b") == "A\nB"


async def test_a_handoff_in_a_file(load):
    main = 'strategy = "handoff"\n[[tools]]\nuse = "agent"\nfile = "billing.toml"\nhandoff = true'
    agent = load(
        lambda request: call("transfer_to_billing") if request.tools else request.messages[0].text,
        main=main,
        billing='system_prompt = "Billing here."',
    )
    assert await agent.run("A refund.") == "Billing here."


async def test_strategies_take_options_in_a_file(load):
    main = '[strategy]\nuse = "revise"\nworker = { use = "react", reasoning_interval = 2 }'
    assert await load(["Hm.", "5", "correct"], main=main).run("2+3?") == "5"


@pytest.mark.parametrize(
    ("main", "cause"),
    [
        ('[[tools]]\nuse = "agent"\nfile = "other.toml"', "toml uses itself"),
        ('[[tools]]\nuse = "agent"\nfile = "gone.toml"', "Cannot read .*gone.toml"),
        ('[strategy]\nuse = "planner"\ncritic = "false"', "critic must be true or false"),
        ('[strategy]\nuse = "react"\nreasoning_intervall = 2', "reasoning_interval'"),
        ('[strategy]\nuse = "revise"\nworker = 3', "worker must be text or a table"),
    ],
)
def test_a_bad_file_is_explained(load, main, cause):
    with pytest.raises(ConfigError, match=cause):
        load(main=main, other='[[tools]]\nuse = "agent"\nfile = "main.toml"')
