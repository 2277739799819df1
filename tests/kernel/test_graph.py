import asyncio
import dataclasses

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AgentStorage,
    AIAgentStrategy,
    EdgeCondition,
    LimitExceeded,
    Limits,
    LLMParams,
    NodeKind,
    Prompt,
    ToolContext,
    single_run_strategy,
    tool,
)
from koog.errors import StrategyError, ValidationError
from koog.graph import request_structured
from koog_testing import call


def same(session, value):
    return value


def through(strategy, *names):
    path = [START_NODE, *names, FINISH_NODE]
    for source, target in zip(path, path[1:], strict=False):  # noqa: RUF007
        strategy.edge(source, target)
    return strategy


def only(node):
    return through(AIAgentStrategy("only").custom_node("n", node), "n")


@dataclasses.dataclass
class Plan:
    steps: list[str]


async def test_the_first_matching_edge_is_taken_and_may_transform(make):
    strategy = (
        AIAgentStrategy("count")
        .custom_node("up", lambda session, n: n + 1)
        .edge(START_NODE, "up", transform=int)
        .edge("up", "up", lambda n: n < 5)
        .edge("up", FINISH_NODE, transform=lambda n: {"n": n})
    )
    assert await make().run_strategy(strategy, "0") == '{"n": 5}'


@pytest.mark.parametrize(
    ("edges", "says"),
    [
        ([(START_NODE, "aa")], "no node 'aa'. Did you mean 'a'"),
        ([(START_NODE, "a"), ("a", "b")], "no way to finish"),
        ([(START_NODE, "a"), ("a", FINISH_NODE)], "'b' cannot be reached"),
        ([(START_NODE, "a"), ("a", "b"), ("a", FINISH_NODE), ("b", "b")], "finish from 'b'"),
        ([(FINISH_NODE, "a")], "leaves the finish"),
    ],
)
def test_a_graph_is_checked_before_it_runs(make, edges, says):
    strategy = AIAgentStrategy("g").node("a", same).node("b", same)
    for edge in edges:
        strategy.edge(*edge)
    with pytest.raises(StrategyError, match=says):
        make(strategy=strategy)


def test_mistakes_in_building_are_caught():
    strategy = AIAgentStrategy("g").node("a", same)
    for attempt in (
        lambda: strategy.node("a", same),
        lambda: strategy.node("a/b", same),
        lambda: strategy.edge("a", "a", "on_toolcall"),
        lambda: strategy.subgraph("self", strategy),
        lambda: through(AIAgentStrategy("p").parallel("p", ["p"]), "p").check(),
    ):
        with pytest.raises(StrategyError):
            attempt()


async def test_a_value_that_no_edge_accepts_is_an_error(make):
    strategy = AIAgentStrategy("g").node("a", same).edge(START_NODE, "a")
    strategy.edge("a", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
    with pytest.raises(StrategyError, match="no edge from 'a' accepts the str"):
        await make(strategy=strategy).run("go")


@pytest.mark.parametrize(
    ("steps", "seconds", "limit"), [(7, None, "steps"), (10**9, 0.02, "seconds")]
)
async def test_a_cycle_is_bounded(make, steps, seconds, limit):
    visits = []
    strategy = AIAgentStrategy("g", steps).node("a", lambda session, value: visits.append(1))
    strategy.edge(START_NODE, "a").edge("a", "a").edge("a", FINISH_NODE)
    with pytest.raises(LimitExceeded) as caught:
        await make(strategy=strategy, limits=Limits(seconds=seconds)).run("go")
    assert caught.value.limit == limit and (seconds or len(visits) == 7)


async def test_an_agent_keeps_the_graph_that_it_was_given(make):
    agent = make(strategy=(strategy := only(same)))
    strategy.node("later", same)
    assert await agent.run("go") == "go"


async def test_a_subgraph_is_retried_and_may_have_fewer_tools(make):
    strategy = AIAgentStrategy("g").subgraph_retry(
        "try", single_run_strategy(), until=lambda reply: reply.text == "good", tools=["a"]
    )
    tools = [tool(lambda: name, name=name) for name in "ab"]  # noqa: B023
    script = [call("b"), "bad", "good", "1", "2", "3"]
    agent = make(script, strategy=through(strategy, "try"), tools=tools)
    turn = await agent.run_turn("go")
    assert turn.text == "good" and "no tool 'b'" in turn.tool_results[0].output
    assert await agent.run("go") == "3"


async def test_branches_are_private_and_the_merged_value_survives(make):
    async def branch(session, value):
        session.set("mine", True)
        return (await session.request_llm()).text

    def after(session, value):
        return [value, session.get("mine"), len(session.messages)]

    strategy = (
        AIAgentStrategy("g")
        .node("ask", NodeKind.LLM_REQUEST)
        .node("left", branch)
        .node("right", NodeKind.LLM_REQUEST, prompt="Check: {input}")
        .parallel("both", ["left", "right"], merge=lambda values: [values[0], values[1].text])
        .node("after", after)
    )
    agent = make(
        lambda r: f"<{r.messages[-1].text}>", strategy=through(strategy, "ask", "both", "after")
    )
    assert await agent.run("go", session="s") == '[["<<go>>", "<Check: <go>>"], null, 2]'
    assert len((await agent.session("s")).messages) == 2


async def test_a_failing_branch_cancels_its_siblings_and_raises_its_own_error(make):
    cancelled = []

    async def branch(session, n):
        try:
            await asyncio.sleep(n)
        except asyncio.CancelledError:
            cancelled.append(n)
            raise
        raise KeyError(n)

    with pytest.raises(KeyError):
        await make(strategy=only(lambda s, v: s.fan_out(branch, [60, 0, 61]))).run("go")
    assert sorted(cancelled) == [60, 61]


async def test_fan_out_keeps_to_its_concurrency_and_shares_the_iteration_cap(make):
    active, peaks = set(), []

    async def branch(session, n):
        active.add(n)
        await session.request_aside(str(n))
        peaks.append(len(active))
        active.remove(n)
        return n

    async def slow(request):
        await asyncio.sleep(0)
        return "ok"

    agent = make(slow, strategy=only(lambda s, v: s.fan_out(branch, range(9), concurrency=3)))
    assert await agent.run("go") == str([*range(9)]) and max(peaks) == 3
    with pytest.raises(LimitExceeded):
        await agent.replace(max_iterations=4).run("go")
    assert len(agent.requests) == 9 + 4


async def test_typed_answers_inside_a_graph(make):
    async def review(session, plan):
        verdict = await request_structured(session, bool, f"Is {plan.steps} good?")
        return Plan([*plan.steps, str(verdict.value), str(len(session.messages))])

    strategy = AIAgentStrategy("g").node("plan", NodeKind.LLM_STRUCTURED, output=Plan)
    through(strategy.node("review", review), "plan", "review")
    agent = make(['{"steps": ["a"]}', "yes", '{"value": true}'], strategy=strategy)
    assert await agent.run("go", output=Plan) == Plan(["a", "True", "3"])


async def test_several_choices_come_as_alternatives(make):
    async def choose(session, text):
        session.append(text)
        reply = await session.request_aside(
            Prompt(session.messages, LLMParams(number_of_choices=3))
        )
        return [each.text for each in (reply, *reply.alternatives)]

    assert await make(["a", "b", "c"], strategy=only(choose)).run("go") == '["a", "b", "c"]'


async def test_delegation_is_private_shares_limits_and_is_bounded(make):
    @tool(idempotent=True)
    async def deeper(context: ToolContext) -> str:
        return await agent.delegate(context, "again")

    agent = make(lambda request: call("deeper"), tools=[deeper], limits=Limits(depth=3))
    with pytest.raises(LimitExceeded, match="depth"):
        await agent.run("go")
    assert [len(request.messages) for request in agent.requests] == [1] * 4


def test_storage_is_typed_and_holds_copies():
    storage = AgentStorage()
    storage.set("plan", plan := Plan(["a"]))
    plan.steps.clear()
    storage.get("plan")["steps"].clear()
    assert (storage.get("plan", Plan), storage.get("other"), len(storage)) == (Plan(["a"]), None, 1)
    with pytest.raises(ValidationError, match="'plan' is of another type"):
        storage.get("plan", int)
    snapshot = storage.snapshot()
    assert storage.remove("plan") and not storage.remove("plan") and "plan" not in storage
    storage.restore(snapshot)
    assert "plan" in storage


def test_mermaid_keeps_names_as_text():
    strategy = AIAgentStrategy("g").node('say "<hi>"', same).edge(START_NODE, 'say "<hi>"')
    strategy.edge('say "<hi>"', FINISH_NODE, EdgeCondition.ON_TOOL_CALLS)
    assert [line.strip() for line in strategy.to_mermaid().splitlines()] == [
        "flowchart TD",
        "n0([start])",
        'n1["say #34;#60;hi#62;#34;"]',
        "n2([finish])",
        "n0 --> n1",
        'n1 -->|"on_tool_calls"| n2',
    ]
