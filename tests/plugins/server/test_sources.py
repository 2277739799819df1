import json

import pytest
from openai.types.chat import ChatCompletion

from koog import AIAgent, Message, tool
from koog.prompt import Citation
from koog_server import AgentEndpoint
from koog_testing import MockClient, call
from support.serving import client, events

SOURCE = {"url": "https://example.com", "title": "Rain", "quote": "Wet.", "start": 4, "end": 10}


@pytest.fixture
async def http():
    @tool
    def look() -> str:
        """Look outside."""
        return "rain"

    answer = Message.assistant("It: rains.", Citation(**SOURCE))
    model = MockClient([Message.assistant("Looking.", call("look")), answer])
    async with AgentEndpoint(AIAgent(model, model="mock:m", tools=[look])) as app:
        yield client(app)


async def test_citations_are_in_the_stream_the_answer_and_the_session(http):
    response = await http.post("/", json={"message": "Rain?", "session": "s", "stream": True})
    heard = {name: data async for name, data, _ in events(response)}
    assert heard["citation"] == SOURCE
    assert heard["completed"]["citations"] == [SOURCE]
    session = (await http.get("/sessions/s")).json()
    assert session["messages"][-1]["parts"][-1] == {"type": "citation", **SOURCE}


@pytest.mark.parametrize("stream", [False, True])
async def test_the_openai_route_gives_them_as_annotations(http, stream):
    body = {"model": "x", "messages": [{"role": "user", "content": "Rain?"}], "stream": stream}
    response = await http.post("/v1/chat/completions", json=body)
    if stream:
        lines = [line[6:] for line in response.text.splitlines() if line.startswith("data: {")]
        pieces = [json.loads(line)["choices"][0]["delta"] for line in lines]
    else:
        pieces = [ChatCompletion.model_validate(response.json()).choices[0].message.model_dump()]
    text = "".join(piece.get("content", "") for piece in pieces)
    [source] = [each["url_citation"] for piece in pieces for each in piece.get("annotations", ())]
    assert source["url"] == SOURCE["url"]
    assert text[source["start_index"] : source["end_index"]] == "rains."
