"""Deterministic runs of every strategy, for crash tests.

`SCENARIOS[name](store, report)` builds one. Every reply is a function of its request, so a new
process can build the same scenario and go on with `finish`. Each tool that is not idempotent calls
`report(effect)` as it starts, and no two of a scenario's calls report the same text.
"""

import json
from collections.abc import Callable
from functools import partial

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Answer,
    Deny,
    Message,
    RunPaused,
    Usage,
    tool,
)
from koog.errors import ContextOverflow
from koog.journal import estimate_tokens
from koog.prompt import ToolOutcome
from koog_chat import AskUser, ExitTool, SayToUser
from koog_compaction import Compaction, HistoryCompression
from koog_strategies import (
    AgentTool,
    GoapAction,
    GoapGoal,
    HandoffTool,
    LLMPlanner,
    choice_strategy,
    fan_out_strategy,
    goap_strategy,
    planner_strategy,
    revise_strategy,
)
from koog_testing import MockClient, call
from support.crashing import assert_paired

SCENARIOS = {}


@attrs.frozen
class Scenario:
    agent: AIAgent
    input: str
    answer: str
    """The answer, unless a crash hid the outcome of a call."""
    effects: list[str]
    """What is reported without a crash. With one, nothing else is, and nothing twice."""
    decide: Callable = lambda pending: True


async def finish(scenario, session):
    """Start the run or go on with it, decide what it asks, and return its `TurnResult`."""
    run = partial(scenario.agent.run_turn, scenario.input, session=session, request_id="only")
    while True:
        try:
            return await run()
        except RunPaused as paused:
            first = paused.pending[0]  # one at a time, so that the others stay pending
            decisions = {first.id: scenario.decide(first)}
            run = partial(scenario.agent.run_turn, session=session, decisions=decisions)


def has_unknown_outcome(result):
    return any(each.outcome is ToolOutcome.UNKNOWN for each in result.tool_results)


def _scenario(build):
    SCENARIOS[build.__name__] = build
    return build


def _agent(reply, report, *, tools=(), **settings):
    """An agent with the tools `act` and `risky`, whose model checks the pairing of each request."""

    def respond(request):
        assert_paired(request.messages)
        parts = reply(request)
        if isinstance(parts, Exception):
            return parts
        usage = Usage(estimate_tokens(request.messages), 5)
        return Message("assistant", parts if isinstance(parts, list) else [parts], usage=usage)

    async def act(what: str) -> str:
        report(what)
        return f"did {what}"

    tools = [act, tool(act, name="risky", needs_approval=True), *tools]
    return AIAgent(MockClient(respond), model="mock:m", tools=tools, **settings)


def _results(request):
    return [result.output for message in request.messages for result in message.tool_results]


def _said(request):
    return "\n".join(message.text for message in request.messages)


def _works_on(request, *words):
    """Act on the word that ends the instruction, and then report every result so far."""
    last = request.messages[-1]
    if last.tool_results:
        return ", ".join(_results(request))
    word = next(word for word in words if last.text.endswith(word))
    return call("risky" if word == words[-1] else "act", what=word)


@_scenario
def single_run(store, report):
    def reply(request):
        calls = ["On it.", call("act", what="charge"), call("risky", what="ship")]
        return ", ".join(_results(request)) or calls

    agent = _agent(reply, report, store=store)
    return Scenario(agent, "Order.", "did charge, did ship", ["charge", "ship"])


@_scenario
def react(store, report):
    def reply(request):
        done = _results(request)
        if not request.tools:
            return f"{len(done)} calls are done."
        rounds = {0: [call("act", what="a"), call("act", what="b")], 2: call("risky", what="c")}
        return rounds.get(len(done), ", ".join(done))

    agent = _agent(reply, report, store=store, strategy="react")
    return Scenario(agent, "Do three things.", "did a, did b, did c", ["a", "b", "c"])


@_scenario
def planner(store, report):
    def reply(request):
        if request.tools:
            return _works_on(request, "dig", "plant")
        asked_again = "cannot be used" in _said(request)
        return json.dumps({"steps": ["dig", "plant"]}) if asked_again else "Let me see."

    agent = _agent(reply, report, store=store, strategy="planner")
    return Scenario(agent, "Make a garden.", "did dig, did plant", ["dig", "plant"])


@_scenario
def planner_with_critic(store, report):
    def reply(request):
        if request.tools:
            return _works_on(request, "dig", "drain", "plant")
        if "Judge the plan" in _said(request):
            return "Replan: it is wet." if len(_results(request)) == 1 else "continue."
        return "1. drain\n2. plant" if "it is wet" in _said(request) else "1. dig\n2. plant"

    strategy = planner_strategy(LLMPlanner().with_critic())
    agent = _agent(reply, report, store=store, strategy=strategy)
    answer = "did dig, did drain, did plant"
    return Scenario(agent, "Make a garden.", answer, ["dig", "drain", "plant"])


@_scenario
def revise(store, report):
    def reply(request):
        if not request.tools:
            return "CORRECT" if len(_results(request)) == 2 else "incorrect: check it"
        if request.messages[-1].tool_results:
            return ", ".join(_results(request))
        return call("risky", what="check") if _results(request) else call("act", what="draft")

    agent = _agent(reply, report, store=store, strategy=revise_strategy())
    return Scenario(agent, "Write.", "did draft, did check", ["draft", "check"])


@_scenario
def choice(store, report):
    asked = []  # a request for several choices comes once for each

    def reply(request):
        if not request.tools:
            return "2"
        asked.append(request)
        if sum(each is request for each in asked) == 1:
            return call("act", what="never")
        return ", ".join(_results(request)) or [call("act", what="a"), call("risky", what="b")]

    agent = _agent(reply, report, store=store, strategy=choice_strategy(choices=2))
    return Scenario(agent, "Choose.", "did a, did b", ["a", "b"])


@_scenario
def goap(store, report):
    async def observe(session) -> frozenset[str]:
        """The world has to outlive the process, so it is read from the calls that have started."""
        entries = await store.read(session.session_id)
        return frozenset(e.data["tool"] for e in entries if e.type == "tool.start")

    def action(name, gives, cost, needs=()):
        return GoapAction(
            name, lambda s: name not in s and s >= {*needs}, lambda s: s | {name, *gives}, cost
        )

    def effect(name):
        return tool(lambda: report(name), name=name, needs_approval=name == "build")

    actions = [
        action("borrow", ["buy"], 1),  # the world does not deliver on this one
        action("buy", [], 5),
        action("build", [], 1, needs=["buy"]),
    ]
    strategy = goap_strategy(actions, GoapGoal(lambda s: "build" in s), observe)
    tools = [effect(each.name) for each in actions]
    agent = AIAgent(MockClient(), model="mock:m", tools=tools, strategy=strategy, store=store)
    answer = "The goal is reached by borrow, buy, build."
    return Scenario(agent, "Build a shed.", answer, ["borrow", "buy", "build"])


@_scenario
def fan_out(store, report):
    def reply(request):
        if request.tools:
            return _works_on(request, "north", "south", "west")
        lines = _said(request).splitlines()
        found = [line.removeprefix("Result: ") for line in lines if line.startswith("Result: ")]
        return "; ".join(found) or json.dumps({"tasks": ["north", "west", "south"]})

    agent = _agent(reply, report, store=store, strategy=fan_out_strategy(concurrency=2))
    answer = "did north; did west; did south"
    return Scenario(agent, "Search.", answer, ["north", "west", "south"])


def _calls_then_answers(*calls):
    return lambda request: " + ".join(_results(request)) or list(calls)


@_scenario
def delegation(store, report):
    child = _agent(lambda r: _works_on(r, "a", "b"), report, name="worker")
    reply = _calls_then_answers(
        call("worker", task="do a"), call("worker", task="do b"), call("act", what="c")
    )
    agent = _agent(reply, report, store=store, tools=[AgentTool(child)])
    return Scenario(agent, "Share it out.", "did a + did b + did c", ["a", "b", "c"])


@_scenario
def approval_two_agents_deep(store, report):
    reply = _calls_then_answers(
        call("act", what="list"), call("risky", what="delete x"), call("risky", what="delete y")
    )
    inner = _agent(reply, report, name="inner")
    reply = _calls_then_answers(call("inner", task="Clean up."))
    middle = _agent(reply, report, name="middle", tools=[AgentTool(inner)])
    reply = _calls_then_answers(call("middle", task="Clean up."))
    return Scenario(
        _agent(reply, report, store=store, tools=[AgentTool(middle)]),
        "Clean up.",
        "did list + did delete x + The user denied this call. Keep y.",
        ["list", "delete x"],
        lambda pending: pending.arguments["what"] == "delete x" or Deny("Keep y."),
    )


@_scenario
def handoff(store, report):
    def reply(request):
        done = _results(request)
        return call("risky", what="refund") if len(done) == 2 else f"{done[0]}, {done[2]}"

    billing = _agent(reply, report, name="billing")
    first = _calls_then_answers(call("act", what="log"), call("transfer_to_billing"))
    agent = _agent(first, report, store=store, tools=[HandoffTool(billing)], strategy="handoff")
    return Scenario(agent, "A refund, please.", "did log, did refund", ["log", "refund"])


@_scenario
def chat(store, report):
    def reply(request):
        done = _results(request)
        if len(request.messages) == 1:
            return "Hello!"
        if not done:
            return [call("say_to_user", message="Hello!"), call("ask_user", question="Who?")]
        return call("act", what=done[1]) if len(done) == 2 else call("__exit__", result=done[2])

    tools = [ExitTool(), SayToUser(report), AskUser()]
    agent = _agent(reply, report, store=store, tools=tools, strategy="chat")
    return Scenario(agent, "Hi.", "did Ada", ["Hello!", "Ada"], lambda pending: Answer("Ada"))


def _long_job(store, report, limit, **settings):
    """Six calls in a row. The model knows which is next only from results and summaries."""
    pages = [f"page{number}" for number in range(6)]

    def reply(request):
        if estimate_tokens(request.messages) > limit:
            return ContextOverflow("The request is too long.")
        calls = [str(c.arguments) for message in request.messages for c in message.tool_calls]
        seen = [page for page in pages if page in f"{_said(request)}{calls}"]
        if not request.tools:
            return " ".join(seen) or "Nothing yet."
        assert "Read it all." in _said(request)
        if seen == pages:
            return " ".join(seen)
        page = pages[len(seen)]
        return ["Next. " * 60, call("risky" if page == "page4" else "act", what=page)]

    agent = _agent(reply, report, store=store, **settings)
    return Scenario(agent, "Read it all.", " ".join(pages), pages)


@_scenario
def compaction(store, report):
    automatic = Compaction(HistoryCompression.keep_last(2), window=400)
    return _long_job(store, report, 1000, interceptors=[automatic])


@_scenario
def compaction_on_overflow(store, report):
    return _long_job(store, report, 330, interceptors=[Compaction()])


@_scenario
def compaction_as_a_node(store, report):
    strategy = (
        AIAgentStrategy("compacting")
        .node("ask", "llm_request")
        .node("compact", "compact")
        .node("tools", "execute_tools")
        .edge(START_NODE, "ask")
        .edge("ask", "compact", "on_tool_calls")
        .edge("ask", FINISH_NODE)
        .edge("compact", "tools")
        .edge("tools", "ask")
    )
    return _long_job(store, report, 400, strategy=strategy)
