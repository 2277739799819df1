import asyncio
import json

import pytest

from koog import AIAgent, Message, Usage, tool
from koog_chat import AskUser
from koog_server import AgentEndpoint
from koog_testing import MockClient, call
from support.serving import Shop, client, eventually, listening

PATH = "/v1/chat/completions"


def user(content):
    return {"role": "user", "content": content}


async def ask(agent, *messages, **options):
    async with AgentEndpoint(agent) as app:
        return await client(app).post(PATH, json={"model": "x", "messages": messages, **options})


def streamed(response):
    *chunks, last = [line[6:] for line in response.text.splitlines() if line.startswith("data: ")]
    assert last == "[DONE]"
    return "".join(json.loads(c)["choices"][0]["delta"].get("content", "") for c in chunks)


async def test_the_clients_history_reaches_the_model_after_the_agents_prompt():
    shop = Shop(system_prompt="Ours.")
    image = {"type": "image_url", "image_url": {"url": "data:image/PNG;base64,aGk="}}
    answer = await ask(
        shop.agent,
        {"role": "developer", "content": "Theirs."},
        user([{"type": "text", "text": "one"}, image]),
        {"role": "assistant", "content": None},
        {"role": "assistant", "content": "Yes?", "tool_calls": []},
        user("two"),
        temperature=0.2,
    )
    assert answer.json()["choices"][0]["message"]["content"] == "You said two"
    seen = shop.model.requests[0].messages
    assert [m.text for m in seen] == ["Ours.", "Theirs.", "one", "Yes?", "two"]
    assert seen[2].attachments[0].data == b"hi"
    assert not (await shop.agent.sessions.list()).sessions


async def test_a_stream_parts_one_reply_from_the_next():
    answer = await ask(Shop().agent, user("broken"), stream=True)
    assert streamed(answer) == "One moment.\n\nIt was error."


@pytest.mark.parametrize("stream", [False, True])
async def test_a_response_format_is_checked_and_fixed(stream):
    agent = AIAgent(MockClient(['{"n": "x"}', '```json\n{"n": 1}\n```']), model="mock:m")
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
    answer = await ask(agent, user("hi"), response_format=wanted, stream=stream)
    text = streamed(answer) if stream else answer.json()["choices"][0]["message"]["content"]
    assert text == '{"n": 1}'


@pytest.mark.parametrize(
    "body",
    [
        {"messages": []},
        {"messages": [None]},
        {"messages": [user("")]},
        {"messages": [user(3)]},
        {"messages": [user([{"type": "text"}])]},
        {"messages": [user([{"type": "image_url", "image_url": {"url": "picture.png"}}])]},
        {"messages": [{"role": "tool", "content": "a"}, user("hi")]},
        {"messages": [{"role": "robot", "content": "a"}]},
        {"messages": [{"role": "assistant", "content": "a"}]},
        {"n": 2},
        {"tool_choice": "required"},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": {"pattern": "a"}}}},
    ],
)
async def test_what_cannot_be_honoured_is_refused(body):
    async with AgentEndpoint(Shop().agent) as app:
        answer = await client(app).post(PATH, json={"messages": [user("hi")]} | body)
    assert answer.status_code == 400


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("object", "must be of type object"),
        ({"type": "nope"}, "'nope' is no type"),
        ({"required": "a"}, "required cannot be"),
        ({"oneOf": []}, "at $.oneOf"),
        ({"not": {"$ref": "#/nope"}}, "#/nope"),
        ({"$dynamicRef": "#nope"}, "$dynamicRef"),
    ],
)
async def test_a_malformed_schema_is_refused_before_the_model_is_asked(schema, cause):
    shop = Shop()
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    answer = await ask(shop.agent, user("hi"), response_format=wanted)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]
    assert not shop.model.requests


async def test_a_failure_is_not_retried_and_a_stream_does_not_pass_for_done():
    plain = await ask(Shop().agent, user("crash"))
    assert (plain.status_code, plain.headers["x-should-retry"]) == (500, "false")
    stream = await ask(Shop().agent, user("crash"), stream=True)
    assert '"error"' in stream.text and "[DONE]" not in stream.text
    assert "hunter2" not in plain.text + stream.text


async def test_a_pause_is_resumed_with_its_history():
    shop = Shop()
    async with AgentEndpoint(shop.agent, token={"ann": "a"}) as app:
        http = client(app, "a")
        messages = [user("one"), {"role": "assistant", "content": "Yes?"}, user("refund")]
        error = (await http.post(PATH, json={"messages": messages})).json()["error"]
        decisions = {"decisions": {error["pending"][0]["id"]: True}}
        done = await http.post(f"/sessions/{error['session']}/resume", json=decisions)
    assert done.json()["output"] == "It was ok."
    assert [m.text for m in shop.model.requests[-1].messages[:3]] == ["one", "Yes?", "refund"]


@pytest.mark.parametrize("stream", [False, True])
async def test_hanging_up_cancels_the_run(stream):
    ends = []
    shop = Shop(events=lambda event: ends.append(type(event).__name__))
    async with listening(AgentEndpoint(shop.agent)) as url, client(url) as http:
        body = {"messages": [user("slow")], "stream": stream}
        asking = asyncio.create_task(http.post(PATH, json=body))
        await eventually(lambda: shop.ran)
        asking.cancel()
        await eventually(lambda: "TurnFailed" in ends)


def content(response, stream):
    return streamed(response) if stream else response.json()["choices"][0]["message"]["content"]


TITLE = "### Task:\nName this chat.\n<chat_history>\nUSER: pay\n</chat_history>"
WITH_SOURCES = "### Task:\nAnswer from these.\n<context>a</context>\n<user_query>pay</user_query>"


@pytest.mark.parametrize(
    ("text", "options", "has_tools"),
    [
        ("pay", {"tool_choice": "none"}, False),
        (TITLE, {}, False),
        (WITH_SOURCES, {}, True),
        ("pay", {"tool_choice": "auto"}, True),
    ],
)
async def test_a_request_that_wants_no_tools_runs_none(text, options, has_tools):
    paid = []

    @tool
    async def pay() -> str:
        paid.append(1)
        return "Paid."

    model = MockClient([call("pay"), "Done."])  # it calls the tool, offered or not
    answer = await ask(AIAgent(model, model="mock:m", tools=[pay]), user(text), **options)
    assert content(answer, False) == "Done."
    assert (bool(model.requests[0].tools), bool(paid)) == (has_tools, has_tools)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_truncated_answer_ends_with_length(stream):
    cut = Message("assistant", ["Once upon a"], finish_reason="length", usage=Usage(5, 3))
    agent = AIAgent(MockClient([cut]), model="mock:m")
    answer = await ask(agent, user("hi"), stream=stream)
    assert content(answer, stream) == "Once upon a"
    assert '"finish_reason": "length"' in answer.text
    assert stream or answer.json()["usage"]["total_tokens"] == 8


async def test_the_model_is_found_by_its_id():
    async with AgentEndpoint(Shop().agent.replace(name="acme/shop")) as app:
        [listed] = (await client(app).get("/v1/models")).json()["data"]
        assert (await client(app).get("/v1/models/acme/shop")).json() == listed
        assert (await client(app).get("/v1/models/other")).status_code == 404


async def test_the_409_of_a_pause_has_the_question():
    answer = await ask(Shop().agent, user("refund"))
    assert answer.status_code == 409
    assert answer.json()["error"]["message"].startswith("Run refund with")


async def converse(http, history, text, stream=False):
    messages = [*history, user(text)]
    said = content(await http.post(PATH, json={"messages": messages, "stream": stream}), stream)
    return [*messages, {"role": "assistant", "content": said}]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "answer", "ran"),
    [
        (" Yes. ", "It was ok.", ["refund"]),
        ("no", "It was denied.", []),
        ("yes, but half", "You said yes, but half", []),
    ],
)
async def test_a_pause_can_be_a_question(stream, reply, answer, ran):
    shop = Shop()
    async with AgentEndpoint(shop.agent, token={"ann": "a", "bo": "b"}, chat_questions=True) as app:
        asked = await converse(client(app, "a"), [], "refund", stream)
        assert "Run refund with" in asked[-1]["content"]
        stolen = await client(app, "b").post(PATH, json={"messages": [*asked, user("yes")]})
        assert stolen.status_code == 404
        for _ in range(2):  # as "regenerate" does
            assert (await converse(client(app, "a"), asked, reply, stream))[-1]["content"] == answer
    assert shop.ran == ran
    assert not any("[//]" in message.text for message in shop.model.requests[-1].messages)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_repeated_yes_does_not_approve_the_next_call(stream):
    shop = Shop()
    model = MockClient([call("refund"), call("refund"), "Done."])
    agent = AIAgent(model, model="mock:m", tools=shop.agent.tools)
    async with AgentEndpoint(agent, chat_questions=True) as app:
        asked = await converse(client(app), [], "Refund both.")
        asked_again = await converse(client(app), asked, "yes")
        assert await converse(client(app), asked, "yes", stream) == asked_again
        assert shop.ran == ["refund"]
        assert (await converse(client(app), asked_again, "yes"))[-1]["content"] == "Done."


async def test_an_open_question_takes_any_text():
    model = MockClient([call("ask_user", question="Which order?"), "Thanks."])
    async with AgentEndpoint(
        AIAgent(model, model="mock:m", tools=[AskUser()]), chat_questions=True
    ) as app:
        asked = await converse(client(app), [], "Help.")
        assert asked[-1]["content"].startswith("Which order?\n")
        await converse(client(app), asked, "17")
    assert model.requests[-1].messages[-1].tool_results[0].output == "17"
