"""`koog serve` as a process: OpenAI's own client, signals, and load."""

import asyncio
import signal
from collections import Counter

import httpx
import openai
import pydantic
import pytest

from koog import AIAgent, SessionStatus
from koog_testing import MockClient
from support import stand_in
from support.serving import client, events, eventually, koog_serve, write_agent

STREAMS = 500


def lines(file):
    return file.read_text().split() if file.exists() else []


def test_the_openai_package_talks_to_it(tmp_path, wire):
    class Order(pydantic.BaseModel):
        number: int

    wire.responder = stand_in.respond
    (tmp_path / "agent.toml").write_text('model = "openai:gpt-4o-mini"\nname = "shop"\n')
    provider = {"OPENAI_BASE_URL": wire.url, "OPENAI_API_KEY": "k"}
    ask = {"model": "shop", "messages": [{"role": "user", "content": "héllo"}]}
    with koog_serve(tmp_path, KOOG_TOKEN="t", **provider) as (_, url):
        chat = openai.OpenAI(base_url=f"{url}/v1", api_key="t", _strict_response_validation=True)
        assert [model.id for model in chat.models.list()] == ["shop"]
        plain = chat.chat.completions.create(**ask)
        assert plain.choices[0].message.content == "An answer to: héllo"
        with chat.chat.completions.stream(**ask, stream_options={"include_usage": True}) as stream:
            streamed = stream.get_final_completion()
        assert streamed.choices[0].message.content == "An answer to: héllo"
        assert (streamed.choices[0].finish_reason, streamed.usage) == ("stop", plain.usage)
        parsed = chat.chat.completions.parse(**ask, response_format=Order)
        assert parsed.choices[0].message.parsed == Order(number=17)

        with pytest.raises(openai.AuthenticationError):
            chat.with_options(api_key="wrong").models.list()
        wire.responder, asked = None, len(wire.requests)
        with pytest.raises(openai.InternalServerError, match="no usable reply"):
            chat.chat.completions.create(**ask)
        assert len(wire.requests) == asked + 1
        with pytest.raises(openai.APIError, match="no usable reply"):
            list(chat.chat.completions.create(**ask, stream=True))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_drains_to_a_resumable_point(tmp_path, number):
    folder = write_agent(tmp_path)
    with koog_serve(folder) as (process, url):
        async with client(url) as http:
            asking = asyncio.create_task(http.post("/", json={"message": "pay 1", "session": "s"}))
            await eventually((folder / "waiting.txt").exists)
            process.send_signal(number)

            async def is_draining():
                return (await http.get("/health")).status_code == 503

            await eventually(is_draining)
            (folder / "open").touch()
            assert (await asking).json()["error"]["code"] == "interrupted"
        assert process.wait(30) == 0
    with koog_serve(folder) as (_, url):
        async with client(url) as http:
            *_, last = [event async for event in events(await http.get("/sessions/s/events"))]
    assert last[1]["output"] == "It was ok."
    assert lines(folder / "paid.txt") == lines(folder / "waiting.txt") == ["1"]


async def test_500_streams_are_killed_and_resumed(tmp_path):
    folder, held = write_agent(tmp_path), set()

    async def listen(url, order):
        body = {"message": f"pay {order}", "session": f"s{order}", "stream": True}
        with pytest.raises(httpx.TransportError):
            async with client(url) as http, http.stream("POST", "/", json=body) as response:
                async for name, data, _ in events(response):
                    if name == "tool_call" and data["tool"] == "wait":
                        held.add(order)

    with koog_serve(folder) as (process, url):
        streams = [asyncio.create_task(listen(url, order)) for order in range(STREAMS)]
        await eventually(lambda: len(held) == len(lines(folder / "waiting.txt")) == STREAMS, 120)
        assert not any(stream.done() for stream in streams)
        process.kill()
        await asyncio.gather(*streams)

    async def rejoin(url, order):
        async with client(url) as http:
            response = await http.get(f"/sessions/s{order}/events")
        return [data async for _, data, _ in events(response)][-1].get("output")

    with koog_serve(folder) as (_, url):
        # Every run is taken up again before any client comes back.
        await eventually(lambda: len(lines(folder / "waiting.txt")) == 2 * STREAMS, 120)
        rejoined = asyncio.gather(*(rejoin(url, order) for order in range(STREAMS)))
        (folder / "open").touch()
        assert await rejoined == ["It was ok."] * STREAMS
    assert Counter(lines(folder / "paid.txt")) == {str(order): 1 for order in range(STREAMS)}
    async with AIAgent(MockClient(), model="mock:m", store=f"sqlite:///{folder}/agent.db") as agent:
        found = (await agent.sessions.list(limit=2 * STREAMS)).sessions
        statuses = [(await agent.session(each.id)).status for each in found]
    assert statuses == [SessionStatus.COMPLETED] * STREAMS
