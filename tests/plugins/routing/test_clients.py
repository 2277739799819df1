import asyncio
import time
from contextlib import aclosing

import attrs
import pytest

from koog import AIAgent, LLModel, LLMParams, Message, Prompt, ToolDescriptor, Usage
from koog.errors import ConfigError, ProviderUnavailable, RequestRejected
from koog.llm import TextDelta
from koog_routing import CachingClient, Fallback, MultiLLMClient, RateLimitedClient
from koog_testing import MockClient
from support.openai_wire import HELLO, client_for, completion, streamed

MODEL = LLModel("mock", "m")
PAID = attrs.evolve(Message.assistant("hi there"), usage=Usage(5, 2))


def ask(text):
    return Prompt([Message.user(text)])


def slow(reply=PAID):
    async def respond(_request):
        await asyncio.sleep(0.02)
        return reply

    return MockClient(respond)


async def test_requests_go_to_their_providers_client(wire):
    wire.add(completion("from openai"))
    router = MultiLLMClient(MockClient(["from mock"]), client_for(wire))
    assert await AIAgent(router, model="mock:m").run("hi") == "from mock"
    assert await AIAgent(router, model="openai:gpt-4o").run("hi") == "from openai"
    assert router.catalogue["openai:gpt-4o"].context_length == 128_000
    with pytest.raises(ConfigError, match="No client serves other:m"):
        await AIAgent(router, model="other:m").run("hi")
    router.with_fallback(MockClient(["spare"]))
    assert await AIAgent(router, model="other:m").run("hi") == "spare"


async def test_fallback_asks_the_next_model_and_charges_it():
    down = ProviderUnavailable("down")
    router = MultiLLMClient(
        MockClient([down]), MockClient([ProviderUnavailable("too")], provider="b")
    )
    spares = Fallback("b:m", (MockClient(["saved"], provider="c"), "c:m"))
    agent = AIAgent(router, model="mock:m", interceptors=[spares])
    assert await agent.run("hi", session="s") == "saved"
    assert [charge.model for charge in (await agent.session("s")).charges] == ["c:m"]


async def test_fallback_leaves_other_errors_alone_and_reports_every_failure():
    client = MockClient(
        [RequestRejected("bad"), ProviderUnavailable("1"), ProviderUnavailable("2")]
    )
    agent = AIAgent(client, model="mock:a", interceptors=[Fallback("mock:b")])
    with pytest.raises(RequestRejected):
        await agent.run("hi")
    with pytest.raises(ProviderUnavailable, match="2") as raised:
        await agent.run("hi")
    assert "An earlier model failed too: 1" in raised.value.__notes__


async def test_fallback_never_glues_two_streams():
    class Broken(MockClient):
        async def stream(self, *_):
            yield TextDelta("Hel")
            raise ProviderUnavailable("gone")

    async def read():
        async with agent.stream("hi") as run:
            return [text async for text in run.text()]

    spare = MockClient(["Hello"])
    agent = AIAgent(Broken(), model="mock:a", interceptors=[Fallback((spare, "mock:b"))])
    with pytest.raises(ProviderUnavailable, match="gone"):
        await read()
    assert not spare.requests


async def test_concurrency_is_limited_across_loops_and_survives_cancellation():
    inside, peaks = [], []

    async def respond(_request):
        inside.append(1)
        peaks.append(len(inside))
        try:
            await asyncio.sleep(0.01)
        finally:
            inside.pop()
        return "ok"

    async def burst():
        tasks = [asyncio.create_task(client.execute(HELLO, MODEL)) for _ in range(8)]
        await asyncio.sleep(0)
        for task in tasks[::2]:
            task.cancel()
        await asyncio.gather(*tasks[1::2])

    client = RateLimitedClient(MockClient(respond), concurrency=2)
    await asyncio.gather(burst(), asyncio.to_thread(asyncio.run, burst()))
    assert max(peaks) == 2
    peaks.clear()
    await asyncio.gather(*[streamed(client) for _ in range(3)])
    assert max(peaks) == 2


async def test_requests_past_the_rate_wait():
    client = RateLimitedClient(MockClient(lambda _: "ok"), requests=2, per=0.05)
    started = time.monotonic()
    await asyncio.gather(*[client.execute(HELLO, MODEL) for _ in range(5)])
    assert time.monotonic() - started >= 0.099


async def test_the_key_covers_everything_and_a_hit_is_free():
    cache = CachingClient(inner := slow())
    warm = attrs.evolve(HELLO, params=LLMParams(temperature=1))
    requests = [(HELLO, MODEL), (ask("other"), MODEL), (warm, MODEL), (HELLO, LLModel("mock", "n"))]
    requests.append((HELLO, MODEL, [ToolDescriptor("f")]))
    assert [(await cache.execute(*each)).usage for each in requests] == [Usage(5, 2)] * 5
    assert [(await cache.execute(*each)).usage for each in requests] == [Usage()] * 5
    assert (await streamed(cache)).text == "hi there"
    assert len(inner.requests) == cache.size() == 5


async def test_the_cache_is_bounded_in_size_and_time():
    cache = CachingClient(inner := MockClient(lambda _: "ok"), max_size=2)
    for text in "abacab":
        await cache.execute(ask(text), MODEL)
    assert "".join(request.messages[0].text for request in inner.requests) == "abcb"
    cache = CachingClient(inner := slow(), ttl=0.001)
    for _ in range(2):
        await streamed(cache)
        await asyncio.sleep(0.005)
    assert len(inner.requests) == 2


async def test_concurrent_requests_share_a_call_that_outlives_a_cancelled_caller():
    cache = CachingClient(inner := slow())
    first, second, *rest = [asyncio.create_task(cache.execute(HELLO, MODEL)) for _ in range(9)]
    await asyncio.sleep(0)
    first.cancel()
    second.cancel()
    assert sum(reply.usage.input_tokens for reply in await asyncio.gather(*rest)) == 5
    assert len(inner.requests) == 2


async def test_failures_and_unfinished_replies_are_not_kept():
    cache = CachingClient(inner := slow(ProviderUnavailable("down")))
    found = await asyncio.gather(
        *[cache.execute(HELLO, MODEL) for _ in "ab"], return_exceptions=True
    )
    assert [type(each) for each in found] == [ProviderUnavailable] * 2
    assert (len(inner.requests), cache.size()) == (1, 0)
    cache = CachingClient(slow(attrs.evolve(PAID, finish_reason="length")))
    await cache.execute(HELLO, MODEL)
    assert cache.size() == 0
    cache = CachingClient(slow())
    async with aclosing(cache.stream(HELLO, MODEL)) as chunks:
        await anext(chunks)
    assert (await cache.execute(HELLO, MODEL)).usage == Usage(5, 2)


@pytest.mark.parametrize("options", [{}, {"requests": 0}, {"concurrency": "2"}, {"per": -1}])
def test_a_bad_limit_is_refused(options):
    with pytest.raises(ConfigError):
        RateLimitedClient(MockClient(), **options)
