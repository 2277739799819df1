import asyncio
import json

import pytest

from koog import AIAgent
from koog_server import AgentEndpoint
from koog_testing import MockClient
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
