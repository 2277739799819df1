"""The card, media types, and traces."""

from email.utils import parsedate_to_datetime

import pytest
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from koog import AIAgent, LLModel, tool
from koog_a2a import A2AClient, A2AError, A2AServer, text_of, user_text
from koog_openai import OpenAiCompatibleClient
from support.reaching import agent_with
from support.serving import client, listening

CARD = "/.well-known/agent-card.json"


def with_file(media_type):
    message = user_text("Read this.")
    message.parts.add(raw=b"data", media_type=media_type)
    return message


def connect(app):
    return A2AClient("http://localhost", http_client=client(app))


async def test_without_0_3_the_card_has_only_the_fields_of_1_0():
    async with A2AServer(agent_with(), speak_0_3=False) as app:
        response = await client(app).get(CARD)
        assert text_of(await connect(app).send_message("hi")) == "Heard: hi"
    card = ParseDict(response.json(), AgentCard())  # which refuses an unknown field
    assert [each.protocol_version for each in card.supported_interfaces] == ["1.0"]
    assert parsedate_to_datetime(response.headers["last-modified"])


@pytest.mark.parametrize(
    ("modes", "taken", "refused"),
    [([], "Image/PNG", "application/zip"), (["text/csv"], "text/csv; header=present", "image/png")],
)
async def test_a_file_that_the_card_does_not_list_is_refused(modes, taken, refused):
    async with A2AServer(agent_with(), card=AgentCard(default_input_modes=modes)) as app:
        with pytest.raises(A2AError, match=refused) as caught:
            await connect(app).send_message(with_file(refused))
        assert caught.value.code == -32005 and not (await connect(app).list_tasks()).tasks
        assert text_of(await connect(app).send_message(with_file(taken))) == "Heard: Read this."


async def test_a_listed_file_that_the_model_cannot_read_fails_with_advice(wire):
    model = LLModel("openai", "blind", capabilities=["tools"])
    agent = AIAgent(OpenAiCompatibleClient(base_url=wire.url, api_key="key"), model=model)
    async with agent, A2AServer(agent) as app:
        assert "in another form" in text_of(await connect(app).send_message(with_file("video/mp4")))


async def test_a_body_that_is_not_json_is_refused_by_its_content_type():
    ask = '{"jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": {"id": "none"}}'
    cases = [("text/plain", "hello"), ("application/json", "hello"), ("text/plain", ask)]
    async with A2AServer(agent_with()) as app:
        answers = [
            await client(app).post("/", content=body, headers={"Content-Type": kind})
            for kind, body in cases
        ]
    assert [each.json()["error"]["code"] for each in answers] == [-32005, -32700, -32001]


@pytest.mark.parametrize("streams", [False, True])
async def test_a_served_run_is_in_its_callers_trace(streams):
    seen = []

    async def look() -> str:
        seen.append(trace.get_current_span().get_span_context().trace_id)
        return "seen"

    async def send():
        if streams:
            return [event async for event in remote.stream_message("do look")]
        return await remote.send_message("do look")

    async with listening(A2AServer(agent_with(tool(look)))) as url, A2AClient(url) as remote:
        with TracerProvider().get_tracer("test").start_as_current_span("caller") as span:
            await send()
        await send()
    assert seen[0] == span.get_span_context().trace_id != seen[1]
