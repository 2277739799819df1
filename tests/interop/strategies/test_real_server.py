"""A real llama.cpp server enforces our schemas, gives several choices, and overflows."""

import attrs
import pytest

from koog import AIAgent, Interceptor, LLMParams, Message, default_host
from koog.errors import ContextOverflow
from koog.run import CompactFinished
from koog_compaction import Compaction
from koog_strategies import LLMCritic, choice_strategy
from support.local_model import llama_server

MODEL = "openai:smollm2"


@pytest.fixture(scope="module")
def server():
    with llama_server("smollm2-360m", context_length=512, slots=2) as server:
        yield server


@pytest.fixture
async def client(server):
    client = default_host().create(
        "clients", "openai", base_url=f"{server.url}/v1", api_key=server.key
    )
    yield client
    await client.aclose()


class Greedy(Interceptor):
    """Makes the requests of critics and summarisers repeatable too."""

    async def model_call(self, request, proceed):
        params = attrs.evolve(request.prompt.params, temperature=0)
        return await proceed(request.replace(prompt=attrs.evolve(request.prompt, params=params)))


async def test_a_verdict_is_read_at_the_first_attempt(client):
    agent = AIAgent(client, model=MODEL, interceptors=[Greedy()])
    async with agent.edit("s") as context:
        verdict = await LLMCritic(max_fixes=0).judge("What is 2+3?", "5", context=context)
    assert verdict.feedback


async def test_one_of_several_choices_is_taken(client):
    class Last:
        async def choose(self, prompt, choices, *, context=None):
            offered.extend(choices)
            return choices[-1]

    offered = []
    strategy, params = choice_strategy(Last(), 2), LLMParams(temperature=0)
    agent = AIAgent(client, model=MODEL, strategy=strategy, params=params)
    assert "Paris" in await agent.run("What is the capital of France?")
    assert len(offered) == 2


async def test_a_real_overflow_is_compacted_and_retried(client):
    events = []
    agent = AIAgent(client, model=MODEL, interceptors=[Greedy()], events=events.append)
    async with agent.edit("s") as edit:
        for day in range(1, 19):
            edit.append(f"How was the weather on day {day} of our trip?")
            edit.append(Message.assistant(f"On day {day} it was sunny and warm."))
    question = "What is the capital of France?"
    with pytest.raises(ContextOverflow):
        await agent.run(question, session="s")
    agent = agent.replace(interceptors=[Compaction(), Greedy()])
    assert "Paris" in await agent.run(question, session="s")
    assert [e.trigger for e in events if isinstance(e, CompactFinished)] == ["overflow"]
    assert "weather" in (await agent.session("s")).messages[0].text
