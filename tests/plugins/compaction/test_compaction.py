import re

import attrs
import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Attachment,
    ConfigError,
    Interceptor,
    LLModel,
    Message,
    Role,
    RunPaused,
    ToolCall,
    Usage,
    default_host,
    tool,
)
from koog.errors import ContextOverflow, ProviderUnavailable, ResponseError, SessionNotFound
from koog.journal import estimate_tokens
from koog.run import CompactFinished, CompactStarted, ContextStateUpdated, OperationFinalized
from koog_compaction import (
    Compaction,
    CompactMode,
    CompactOutcome,
    HistoryCompression,
    HistoryCompressor,
    compact,
)
from koog_testing import MockClient, call
from support.crashing import assert_paired

M = "mock:m"
HISTORY = [
    Message.system("Be brief."),
    Message.user("fact0"),
    Message.assistant(ToolCall("a", "look", {"for": "fact1"}), ToolCall("b", "look")),
    Message.tool_result(tool="look", output="fact2", id="a"),
    Message.tool_result(tool="look", output="fact3", id="b"),
    Message.assistant("fact4"),
]


def facts(messages):
    return sorted(set(re.findall(r"fact\d+", repr(list(messages)))))


def is_summarising(request):
    return request.messages[-1].text.startswith("<conversation>")


def remembering(limit=None):
    """A model that replies with every fact that it is shown."""

    def reply(request):
        assert_paired(request.messages)
        if limit and estimate_tokens(request.messages) > limit:
            return ContextOverflow("Too long.")
        return " ".join(facts(request.messages)) or "Nothing."

    return MockClient(reply)


def chatter(count, size=400):
    roles = Message.user, Message.assistant
    return [roles[at % 2](f"fact{at} {'.' * size}") for at in range(count)]


async def seeded(messages, client=None, **settings):
    client, events = client or remembering(), []
    agent = AIAgent(client, **{"model": M} | settings)
    async with agent.edit("s") as edit:
        edit.replace_messages(messages)
    return agent.replace(events=events.append), client, events


def triggers(events):
    return [event.trigger for event in events if isinstance(event, CompactFinished)]


@pytest.mark.parametrize(("count", "tail"), [(0, 0), (1, 1), (2, 1), (3, 1), (4, 4)])
async def test_calls_stay_with_their_results_and_system_messages_stay(count, tail):
    compressor = HistoryCompressor(remembering(), M)
    after = await compressor.compress(HISTORY, HistoryCompression.keep_last(count))
    assert_paired(after)
    assert [after[0], *after[2:]] == [HISTORY[0], *HISTORY[len(HISTORY) - tail :]]
    assert facts(after) == facts(HISTORY)


@pytest.mark.parametrize("count", [5, 6])
async def test_nothing_to_summarise_costs_nothing(count):
    compressor = HistoryCompressor(MockClient(), M)
    assert await compressor.compress(HISTORY, HistoryCompression.keep_last(count)) == HISTORY
    assert await compressor.compress([]) == []
    assert await compressor.compress(HISTORY[:2]) == HISTORY[:2]


async def test_summarize_last_drops_the_rest():
    compressor = HistoryCompressor(remembering(), M)
    after = await compressor.compress(chatter(6), HistoryCompression.summarize_last(2))
    assert (len(after), facts(after)) == (1, ["fact4", "fact5"])


async def test_chunks_are_summarised_apart():
    client = remembering()
    after = await HistoryCompressor(client, M).compress(HISTORY, HistoryCompression.chunked(2))
    assert [len(facts(request.messages)) for request in client.requests] == [1, 3, 1]
    assert facts(after) == facts(HISTORY)


async def test_the_newest_input_and_open_calls_stay():
    asked = Message.user("What is this?", Attachment("image/png", b"1"))
    waiting = Message.assistant(ToolCall("c", "look"))
    after = await HistoryCompressor(remembering(), M).compress([*HISTORY, asked, waiting])
    assert after[2:] == [asked, waiting]


@pytest.mark.parametrize("window", [1000, None, 50_000], ids=["known", "unknown", "wrong"])
async def test_a_history_too_long_for_the_summariser_is_read_in_pieces(window):
    history, client = [*chatter(60), Message.assistant(f"{'長' * 5000} fact60")], remembering(1000)
    compressor = HistoryCompressor(client, LLModel("mock", "m", context_length=window))
    assert facts(await compressor.compress(history)) == facts(history)
    assert len(client.requests) < 80


@pytest.mark.parametrize(
    ("reply", "error"), [(" ", ResponseError), (ContextOverflow("No."), ContextOverflow)]
)
async def test_a_failed_summary_changes_nothing(reply, error):
    agent, _, events = await seeded(chatter(8), MockClient(lambda _: reply))
    with pytest.raises(error):
        await compact(agent, "s")
    assert list((await agent.session("s")).messages) == chatter(8)
    assert (type(events[-1]), events[-1].outcome) == (OperationFinalized, "failed")


@pytest.mark.parametrize("mode", CompactMode)
async def test_a_manual_compaction(mode):
    agent, _, events = await seeded(chatter(8), max_iterations=1)
    outcome = await compact(agent, "s", HistoryCompression.chunked(2), mode=mode.value)
    session = await agent.session("s")
    assert outcome == CompactOutcome(session.id, mode, 1)
    order = [CompactStarted, ContextStateUpdated, CompactFinished, OperationFinalized]
    assert [type(event) for event in events if type(event) in order] == order
    assert events[-3].state.tokens == session.context.tokens < 100
    if mode is CompactMode.NEW_THREAD:
        assert session.parent_thread_id == "s"
        assert len((await agent.sessions.get("s", follow=False)).messages) == 8
    else:
        assert session.id == "s"
    assert await compact(agent, "s", mode=mode) == attrs.evolve(outcome, mode=CompactMode.REPLACE)
    assert await agent.run("And?", session="s") == " ".join(facts(chatter(8)))


async def test_a_missing_or_paused_session_is_not_compacted():
    risky = tool(lambda: "", name="risky", needs_approval=True)
    agent = AIAgent(MockClient([call("risky")]), model=M, tools=[risky])
    with pytest.raises(SessionNotFound):
        await compact(agent, "s")
    with pytest.raises(RunPaused):
        await agent.run("Go.", session="s")
    with pytest.raises(RunPaused):
        await compact(agent, "s")


@pytest.mark.parametrize(("measured", "expected"), [(860, []), (880, ["auto"])])
async def test_it_starts_at_a_share_of_the_measured_window(measured, expected):
    first = Message("assistant", ["fact9"], usage=Usage(measured, 0))
    model = LLModel("mock", "m", context_length=1000)
    client = MockClient([first, "A summary.", "Fine."])
    agent, _, events = await seeded(chatter(4, 9), client, model=model, interceptors=[Compaction()])
    await agent.run("One.", session="s")
    await agent.run("Two.", session="s")
    assert triggers(events) == expected


async def test_a_long_conversation_stays_inside_the_window():
    settings = {"system_prompt": "Be brief.", "interceptors": [Compaction(window=2000)]}
    agent, client, events = await seeded([], remembering(2000), **settings)
    for at in range(60):
        answer = await agent.run(text := f"fact{at} {'.' * 400}", session="s")
        assert [client.requests[-1].messages[at].text for at in (0, -1)] == ["Be brief.", text]
    assert len(answer.split()) == 60
    assert set(triggers(events)) == {"auto"} and len(triggers(events)) < 10


async def test_an_overflow_compacts_once_and_retries():
    agent, _, events = await seeded(chatter(20), remembering(1000), interceptors=[Compaction()])
    async with agent.stream("And?", session="s") as run:
        assert "".join([text async for text in run.text()]) == " ".join(facts(chatter(20)))
    assert (triggers(events), run.result.session_id) == (["overflow"], "s")
    assert len((await agent.session("s")).messages) == 3


async def test_a_second_overflow_is_raised():
    client = MockClient(lambda r: "A summary." if is_summarising(r) else ContextOverflow("No."))
    agent, _, _ = await seeded(chatter(4), client, interceptors=[Compaction()])
    with pytest.raises(ContextOverflow):
        await agent.run("And?", session="s")
    assert [is_summarising(request) for request in client.requests] == [False, True, False]


async def test_input_that_can_never_fit_does_not_cost_the_history():
    model = LLModel("mock", "m", context_length=1000)
    settings = {"model": model, "interceptors": [Compaction()]}
    agent, _, _ = await seeded(chatter(6), remembering(1000), **settings)
    with pytest.raises(ContextOverflow):
        await agent.run("." * 5000, session="s")
    assert list((await agent.session("s")).messages) == chatter(6)


async def test_the_run_goes_on_if_an_early_summary_fails():
    client = MockClient([ProviderUnavailable("Down."), "Fine."])
    agent, _, _ = await seeded(chatter(8), client, interceptors=[Compaction(window=900)])
    assert await agent.run("And?", session="s") == "Fine."
    assert len(client.requests[-1].messages) == 9


async def test_a_result_counts_as_the_model_is_shown_it():
    client = MockClient([Message("assistant", [call("big")], usage=Usage(9, 9)), "Fine."])
    tools = tool(lambda: "." * 1_000_000, name="big")
    agent, _, events = await seeded(
        [], client, tools=tools, interceptors=[Compaction(window=99_000)]
    )
    assert await agent.run("Go.", session="s") == "Fine."
    assert not triggers(events)


class Rewrite(Interceptor):
    def __init__(self, change):
        self.change = change

    async def model_call(self, request, proceed):
        prompt = attrs.evolve(request.prompt, messages=self.change(request.prompt.messages))
        return await proceed(request.replace(prompt=prompt))


async def test_what_outer_interceptors_changed_stays_changed():
    def change(messages):
        hidden = [Message(m.role, [m.text.replace("secret", "***")]) for m in messages]
        return [Message.system("Recalled."), *hidden]

    interceptors = [Rewrite(change), Compaction(HistoryCompression.keep_last(2), window=800)]
    history = [Message.user("A secret."), *chatter(8)[1:]]
    agent, client, _ = await seeded(history, interceptors=interceptors)
    await agent.run("My secret?", session="s")
    sent = [message.text for message in client.requests[-1].messages]
    assert [sent[0], *sent[2:]] == ["Recalled.", history[-1].text, "My ***?"]
    assert "secret" not in repr(client.requests)


async def test_a_nodes_own_request_is_compacted_and_the_runs_input_is_kept():
    async def think(session, value):
        session.append(value)
        session.append("Think first.")
        return await session.request_aside(session.prompt().append(Message.user("Well?")))

    strategy = AIAgentStrategy("aside").node("think", think)
    strategy.edge(START_NODE, "think").edge("think", FINISH_NODE)
    settings = {"strategy": strategy, "interceptors": [Compaction()]}
    agent, client, _ = await seeded(chatter(20), remembering(1000), **settings)
    await agent.run("The task.", session="s")
    sent = [message.text for message in client.requests[-1].messages]
    assert sent[1:] == ["The task.", "Think first.", "Well?"]


async def test_the_node_may_stand_between_a_call_and_its_result():
    strategy = (
        AIAgentStrategy("compacting")
        .node("ask", "llm_request")
        .node("compact", "compact", model="mock:small")
        .node("tools", "execute_tools")
        .node("answer", "llm_send_tool_result")
    )
    path = [START_NODE, "ask", "compact", "tools", "answer", FINISH_NODE]
    for at in range(len(path) - 1):
        strategy.edge(path[at], path[at + 1])
    client = MockClient([call("look"), "A summary.", "Seen."])
    history = [*chatter(4), Message.system("A rule.")]
    look = tool(lambda: "found", name="look")
    agent, _, events = await seeded(history, client, strategy=strategy, tools=look)
    assert await agent.run("Look.", session="s") == "Seen."
    sent = client.requests[-1].messages
    assert (sent[0].role, sent[2].text) == (Role.SYSTEM, "Look.")
    assert (len(sent), sent[-1].tool_results[0].output) == (5, "found")
    assert (client.requests[1].model.id, triggers(events)) == ("small", ["node"])


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 88},
        {"window": "8k"},
        {"keep_last": -1},
        {"chunked": 0},
        {"keep_last": 2, "chunked": 2},
        {"instructions": ""},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        default_host().create("interceptors", "compaction", **options)
