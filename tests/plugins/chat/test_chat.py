import asyncio
import threading

import pytest

from koog import AIAgent, Answer, ConfigError, LimitExceeded, RunPaused, default_host
from koog.run import Custom, UserRequestFinished, UserRequestStarted
from koog_chat import AskUser, ExitTool, SayToUser
from koog_testing import MockClient, call

ASK = call("ask_user", question="Who?")


def chat(script, *tools):
    client, events = MockClient(script), []
    tools = tools or default_host().create("tools", "chat")
    agent = AIAgent(client, model="mock:m", tools=tools, strategy="chat", events=events.append)
    return agent, client, events


def brackets(events):
    return [
        (event.kind, event.prompt if isinstance(event, UserRequestStarted) else event.outcome)
        for event in events
        if isinstance(event, UserRequestStarted | UserRequestFinished)
    ]


def last_result(client):
    return client.requests[-1].messages[-1].tool_results[0]


@pytest.mark.parametrize(
    ("arguments", "answer"), [({"result": "Bye."}, "Bye."), ({}, "Chat finished")]
)
async def test_plain_text_is_nudged_and_exit_ends_the_run(arguments, answer):
    agent, client, events = chat(
        ["Hello!", [call("__exit__", **arguments), call("say_to_user", message="Hi.")]]
    )
    assert await agent.run("Hi.") == answer
    assert "Call a tool instead" in client.requests[1].messages[-1].text
    assert [(e.label, e.data) for e in events if isinstance(e, Custom)] == [("say", "Hi.")]


async def test_a_bad_exit_call_does_not_end_the_run():
    agent, _, _ = chat([call("__exit__", result=3), call("__exit__", result="3")])
    assert await agent.run("Hi.") == "3"


async def test_a_model_that_never_calls_a_tool_meets_the_limit():
    with pytest.raises(LimitExceeded, match="max_iterations"):
        await chat(lambda _: "Hello!")[0].run("Hi.")


async def test_without_the_exit_tool_no_model_is_called():
    agent, client, _ = chat([], SayToUser())
    with pytest.raises(ConfigError, match="ExitTool"):
        await agent.run("Hi.")
    assert not client.requests


@pytest.mark.parametrize(
    ("decision", "output", "outcome"),
    [(Answer("Ada"), "Ada", "answered"), (True, "no answer", "approved"), (False, "", "denied")],
)
async def test_without_a_responder_a_question_pauses(decision, output, outcome):
    agent, client, events = chat([ASK, call("__exit__")])
    with pytest.raises(RunPaused) as paused:
        await agent.run("Hi.", session="s")
    (pending,) = paused.value.pending
    assert (pending.kind, pending.prompt) == ("question", "Who?")
    await agent.resume("s", decisions={pending.id: decision})
    assert output in last_result(client).output
    assert last_result(client).is_error is (outcome != "answered")
    assert brackets(events) == [("question", "Who?"), ("question", outcome)]


async def answer_later(question):
    return "Ada"


def answer_in_a_thread(question):
    assert threading.current_thread() is not threading.main_thread()
    return "Ada"


@pytest.mark.parametrize(
    ("responder", "outcome"),
    [
        (answer_later, "answered"),
        (answer_in_a_thread, "answered"),
        (lambda question: answer_later(question), "answered"),
        (lambda _: None, "failed"),
        (lambda _: 1 / 0, "failed"),
    ],
)
async def test_a_responder_answers_between_the_events(responder, outcome):
    agent, client, events = chat([ASK, call("__exit__")], ExitTool(), AskUser(responder))
    await agent.run("Hi.")
    assert (last_result(client).output == "Ada") is (outcome == "answered")
    assert brackets(events) == [("question", "Who?"), ("question", outcome)]


async def test_a_cancelled_question_is_closed():
    async def responder(question):
        run.cancel()
        await asyncio.Event().wait()

    agent, _, events = chat([ASK], ExitTool(), AskUser(responder))
    run = asyncio.create_task(agent.run("Hi."))
    with pytest.raises(asyncio.CancelledError):
        await run
    assert brackets(events)[-1] == ("question", "cancelled")


async def test_questions_in_one_reply_reach_a_responder_one_at_a_time():
    log = []

    async def responder(question):
        log.append(question)
        await asyncio.sleep(0.01)
        log.append("answered")
        return "yes"

    questions = [call("ask_user", question=text) for text in "ab"]
    await chat([questions, call("__exit__")], ExitTool(), AskUser(responder))[0].run("Hi.")
    assert log == ["a", "answered", "b", "answered"]


async def test_a_blank_question_is_not_asked():
    agent, client, _ = chat([call("ask_user", question=" "), call("__exit__")])
    await agent.run("Hi.")
    assert "empty" in last_result(client).output


async def test_a_sink_is_named_in_a_file(capsys):
    tools = default_host().create("tools", "chat", sink="builtins:print")
    await chat([call("say_to_user", message="Hi."), call("__exit__")], *tools)[0].run("Hi.")
    assert capsys.readouterr().out == "Hi.\n"
    with pytest.raises(ConfigError, match="module:attribute"):
        default_host().create("tools", "chat", sink="print")
