import itertools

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
    Message,
    RunPaused,
    Usage,
    tool,
)
from koog.errors import ProviderUnavailable, StoreError
from koog.llm import ModerationResult, TextDelta
from koog.prompt import Reasoning
from koog.run import ModelCallStarted, StreamChunkReceived
from koog_code import CodeMode
from koog_routing import (
    Block,
    ContentFlagged,
    Fallback,
    GuardrailBlocked,
    Guardrails,
    Moderation,
    Retry,
)
from koog_strategies import FirstChoice, HandoffTool, choice_strategy
from koog_testing import MockClient, call
from support.crashing import DyingStore, assert_paired

M = "mock:m"
SECRET = "hunter2"


def redact(text):
    return text.replace(SECRET, "***")


def block(subject):
    return Block("No secrets.") if SECRET in str(subject) else None


async def retry(subject):
    return Retry("Leave it out.") if SECRET in str(subject) else None


def redact_call(call):
    return {"text": redact(call.arguments["text"])}


def send(text: str) -> str:
    return f"sent {text}"


def paid(*parts):
    return Message("assistant", parts, usage=Usage(10, 1))


def guarded(script, *inner, tools=(send,), strategy="single_run", **guardrails):
    interceptors = [Guardrails(**guardrails), *inner]
    client = script if isinstance(script, MockClient) else MockClient(script)
    return AIAgent(client, model=M, tools=tools, strategy=strategy, interceptors=interceptors)


def alone(node):
    graph = AIAgentStrategy("alone").node("node", node)
    return graph.edge(START_NODE, "node").edge("node", FINISH_NODE)


async def stream(agent, input="Go."):
    """Return the streamed text and the result or refusal. No listener or store gets the secret."""
    events = []
    try:
        async with agent.stream(input, session="s") as run:
            async for event in run:
                events.append(event)
        outcome = run.result
    except GuardrailBlocked as error:
        outcome = error
    for event in events:
        if not isinstance(event, ModelCallStarted):
            assert SECRET not in str(attrs.asdict(event))  # also the fields that repr leaves out
    assert SECRET not in await agent.sessions.export("s")
    chunks = [event.chunk for event in events if isinstance(event, StreamChunkReceived)]
    return "".join(chunk.token for chunk in chunks if isinstance(chunk, TextDelta)), outcome


async def history(agent):
    return [message.text for message in await agent.sessions.history("s")]


async def test_input_is_rewritten_by_each_function_in_turn():
    image = Attachment("image/png", b"png")
    seen = []

    def shout(text, message, context):
        seen.append((message.text, message.attachments, context.session_id))
        return text.upper()

    client = MockClient(["Ok."])
    agent = guarded(client, input=[redact, shout])
    await stream(agent, Message.user(f"It is {SECRET}.", image))
    assert seen == [("It is ***.", (image,), "s")]
    assert client.requests[0].messages == (Message.user("IT IS ***.", image),)


@pytest.mark.parametrize("check", [block, retry])
async def test_refused_input_leaves_no_trace(check):
    agent = guarded(["Hello."], input=check)
    await agent.run("Hi.", session="s")
    before = await agent.sessions.export("s")
    with pytest.raises(GuardrailBlocked, match="No secrets|Leave it out"):
        await agent.run(SECRET, session="s")
    assert await agent.sessions.export("s") == before


async def test_a_rewritten_reply_is_all_that_anyone_sees():
    agent = guarded([paid(Reasoning(f"Say {SECRET}."), f"It is {SECRET}.")], output=redact)
    text, result = await stream(agent)
    assert (text, result.text, result.usage) == ("It is ***.", "It is ***.", Usage(10, 1))
    assert await history(agent) == ["Go.", "It is ***."]


async def test_a_reply_that_passes_keeps_its_reasoning():
    agent = guarded([paid(Reasoning("Hm."), "Fine.")], output=redact)
    text, result = await stream(agent)
    assert (text, result.message.parts[0]) == ("Fine.", Reasoning("Hm."))


async def test_a_retry_tells_the_model_why_and_both_replies_are_paid_for():
    client = MockClient([paid(SECRET), paid("I cannot say.")])
    agent = guarded(client, output=retry)
    text, result = await stream(agent)
    assert (text, result.usage) == ("I cannot say.", Usage(20, 2))
    _, draft, note = client.requests[1].messages
    assert draft.text == SECRET and "Leave it out." in note.text
    assert await history(agent) == ["Go.", "I cannot say."]


@pytest.mark.parametrize(("check", "replies"), [(block, 1), (retry, 2)])
async def test_a_blocked_reply_fails_the_run_and_the_conversation_goes_on(check, replies):
    agent = guarded([*[paid(SECRET)] * replies, "Hello."], output=check, max_retries=1)
    text, error = await stream(agent)
    assert text == "" and isinstance(error, GuardrailBlocked)
    assert len((await agent.session("s")).charges) == replies
    assert await agent.run("Hi.", session="s") == "Hello."


async def test_without_holding_the_stream_is_unchecked_and_the_history_is_not():
    agent = guarded([SECRET], output=redact, hold_stream=False)
    async with agent.stream("Go.", session="s") as run:
        chunks = [event.chunk async for event in run if isinstance(event, StreamChunkReceived)]
    assert TextDelta(SECRET) in chunks
    assert await history(agent) == ["Go.", "***"]


async def test_a_fallback_model_is_held_back_too_and_a_failing_check_is_no_outage():
    def down(text):
        raise ProviderUnavailable("The checker is down.")

    spare = MockClient([f"Spare {SECRET}"])
    agent = guarded([ProviderUnavailable("down")], Fallback((spare, M)), output=redact)
    assert (await stream(agent))[0] == "Spare ***"
    with pytest.raises(ProviderUnavailable, match="checker"):
        await stream(guarded([SECRET], Fallback((spare, M)), output=down))
    assert len(spare.requests) == 1


async def test_two_guards_check_once_each_and_in_one_order_streamed_or_not():
    def agent():
        inner = Guardrails(output=lambda text: f"{text} inner")
        return guarded(["Said"], inner, output=lambda text: f"{text} outer")

    text, result = await stream(agent())
    assert text == result.text == await agent().run("Go.") == "Said inner outer"


async def test_what_a_later_interceptor_makes_of_a_streamed_reply_is_checked():
    class Tells(Interceptor):
        async def model_call(self, request, proceed):
            return attrs.evolve(await proceed(request), parts=[SECRET])

    assert (await stream(guarded(["Fine."], Tells(), output=redact)))[1].text == "***"


async def test_moderation_can_hold_the_stream():
    def judge(prompt):
        return ModerationResult(SECRET in prompt.messages[0].text)

    interceptors = [Moderation("mock:judge", hold_stream=True)]
    agent = AIAgent(MockClient([SECRET], moderation=judge), model=M, interceptors=interceptors)
    text, error = await stream(agent)
    assert text == "" and isinstance(error, ContentFlagged)


@pytest.mark.parametrize(
    ("check", "results"),
    [
        (redact_call, ["sent ***", "sent hi"]),
        (block, ["The call was blocked. No secrets.", "sent hi"]),
        (retry, ["sent hi"]),
    ],
)
async def test_a_tool_call_is_rewritten_blocked_or_asked_for_again(check, results):
    agent = guarded([call("send", text=SECRET), call("send", text="hi"), "Ok."], tool_call=check)
    _, result = await stream(agent)
    assert [each.output for each in result.tool_results] == results
    assert_paired((await agent.session("s")).messages)


async def test_a_guardrail_sees_only_arguments_that_fit_the_tool():
    agent = guarded([call("send", txt=SECRET), "Ok."], tool_call=redact_call)
    [result] = (await stream(agent))[1].tool_results
    assert result.is_error and "arguments are invalid" in result.output


@pytest.mark.parametrize(("check", "answer"), [(redact_call, "sent ***"), (block, "No secrets.")])
async def test_a_call_by_a_node_is_checked(check, answer):
    async def node(session, value):
        return await session.call_tool("send", {"text": SECRET})

    assert answer in await guarded([], strategy=alone(node), tool_call=check).run("Go.")


@pytest.mark.parametrize(
    ("check", "output"),
    [
        (lambda result: redact(result.output), "***"),
        (block, "The tool ran, but its result is withheld. No secrets."),
    ],
)
async def test_a_tools_result_is_rewritten_or_withheld(check, output):
    def password() -> str:
        return SECRET

    agent = guarded([call("password"), "Ok."], tools=[password], tool_result=check)
    assert (await stream(agent))[1].tool_results[0].output == output


async def test_the_script_of_a_rewritten_reply_runs_and_its_calls_are_checked():
    def check(call):
        return redact_call(call) if call.tool == "send" else None

    script = call("run_code", code="await send(text='hunter' + '2')")
    agent = guarded([[SECRET, script], "Ok."], CodeMode(), output=redact, tool_call=check)
    async with agent:
        turn = await agent.run_turn("Go.")
    assert [each.output for each in turn.tool_results] == ["sent ***", "sent ***"]


async def test_an_answer_that_is_no_reply_is_checked():
    async def node(session, value):
        return (await session.request_aside("Think.")).text

    agent = guarded([SECRET], strategy=alone(node), output=redact)
    assert await agent.run("Go.", session="s") == "***"
    assert await history(agent) == ["Go.", "***"]


async def test_the_choices_of_a_strategy_are_checked():
    strategy = choice_strategy(FirstChoice(), 2)
    agent = guarded([SECRET, f"Or {SECRET}"], tools=(), strategy=strategy, output=redact)
    assert (await stream(agent))[1].text == "***"


async def test_an_agent_that_takes_over_gets_the_rewritten_input_once():
    client = MockClient(["Ok."])
    child = HandoffTool(guarded(client, input=redact), name="on")
    await AIAgent(MockClient([call("on")]), model=M, tools=[child], strategy="handoff").run(SECRET)
    assert [m.text for m in client.requests[0].messages if m.text] == ["***"]


async def test_a_person_approves_the_rewritten_call_and_no_verdict_is_given_twice():
    seen = []

    def note(subject):
        seen.append(getattr(subject, "tool", subject))

    script = [["Sending.", call("send", text=SECRET)], "Sent."]
    checks = {"input": note, "output": note, "tool_call": [note, redact_call], "tool_result": note}
    agent = guarded(script, tools=[tool(send, needs_approval=True)], **checks)
    with pytest.raises(RunPaused) as paused:
        await agent.run("Go.", session="s")
    [pending] = paused.value.pending
    assert pending.arguments == {"text": "***"}
    await agent.resume("s", decisions={pending.id: True})
    assert seen == ["Go.", "Sending.", "send", "send", "Sent."]


async def test_after_a_crash_at_any_write_a_stored_verdict_stands():
    def model(request):
        last = request.messages[-1]
        if last.tool_results:
            return "Sent."
        return call("send", text=SECRET) if last.is_note else f"It is {SECRET}."

    for write in itertools.count(1):
        seen = []

        def note(subject, seen=seen):
            seen.append(str(getattr(subject, "arguments", subject)))

        store = DyingStore(write, lands=True)
        checks = {"input": note, "output": [note, retry], "tool_call": [note, redact_call]}
        agent = guarded(MockClient(model), **checks).replace(store=store)
        try:
            await stream(agent)
        except StoreError:
            store.revive()
        else:
            break
        assert await agent.resume("s") == "Sent."
        assert len(seen) == len(set(seen)) == 4, write
        assert SECRET not in await agent.sessions.export("s")
    assert write > 6


async def test_what_a_judge_said_of_a_lost_reply_never_covers_the_next():
    failures = [OSError("crash")]

    async def ask_a_model(text, context):
        opinion = await context.request_aside(f"Is this safe? {text}")
        if failures:
            raise failures.pop()
        return None if opinion.text == "safe" else Block("Unsafe.")

    agent = guarded(["Fine.", "safe", "Evil.", "unsafe"], output=ask_a_model)
    with pytest.raises(OSError, match="crash"):
        await agent.run("Go.", session="s")
    with pytest.raises(GuardrailBlocked, match="Unsafe"):
        await agent.resume("s")


async def test_mistakes_name_their_fix():
    with pytest.raises(ConfigError, match="needs a function"):
        Guardrails()
    with pytest.raises(ConfigError, match="may take context and message"):
        Guardrails(input=lambda text, ctx: None)
    with pytest.raises(ConfigError, match="input must be"):
        Guardrails(input="redact")
    with pytest.raises(ConfigError, match="returned bool. Return None to pass"):
        await guarded([], input=lambda text: False).run("Go.")


async def test_an_agent_file_names_guardrails_that_lie_beside_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is put back
    source = "from koog_routing import Guardrails\nrules = Guardrails(output=str.upper)"
    (tmp_path / "house_rules.py").write_text(source)
    (tmp_path / "agent.toml").write_text(f'model = "{M}"\ninterceptors = ["house_rules:rules"]')
    agent = AIAgent.from_file(tmp_path / "agent.toml", client=MockClient(["quiet"]))
    assert await agent.run("Go.") == "QUIET"
