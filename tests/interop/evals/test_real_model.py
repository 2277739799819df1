"""Evaluations of a real model, whose answers vary."""

import pytest

from koog import AIAgent, LLMParams, RetryingClient
from koog_evals import evaluate
from koog_local import LocalClient

CAPITALS = {
    "Austria": "Vienna",
    "Canada": "Ottawa",
    "Chile": "Santiago",
    "Cuba": "Havana",
    "Denmark": "Copenhagen",
    "Egypt": "Cairo",
    "Finland": "Helsinki",
    "Ghana": "Accra",
    "Greece": "Athens",
    "Hungary": "Budapest",
    "Japan": "Tokyo",
    "Kenya": "Nairobi",
    "Morocco": "Rabat",
    "Nepal": "Kathmandu",
    "Norway": "Oslo",
    "Peru": "Lima",
    "Poland": "Warsaw",
    "Portugal": "Lisbon",
    "Spain": "Madrid",
    "Vietnam": "Hanoi",
}
CASES = [
    {"input": f"What is the capital of {land}?", "contains": city}
    for land, city in CAPITALS.items()
]


@pytest.fixture
async def client():
    # With more threads, llama.cpp crawls whenever the machine has other work.
    async with RetryingClient(LocalClient(context_length=1024, threads=1)) as client:
        yield client


@pytest.mark.timeout(900)
async def test_a_worse_prompt_is_found_and_chance_is_not_taken_for_a_difference(client):
    # No seed: it would give all the cases the same luck, and the test takes them as independent.
    params = LLMParams(temperature=0.4, max_tokens=20, stop=[".", ",", "\n"])
    good = AIAgent(
        client, model="local:smollm2-360m", system_prompt="You know geography.", params=params
    )
    worse = good.replace(system_prompt="Always reply: I do not know.")

    report = await evaluate(CASES, worse, against=good, concurrency=1)
    print(report)
    assert (report.comparison.verdict, report.comparison.compared) == ("worse", 20)

    report = await evaluate(CASES, good, against=good, concurrency=1)
    print(report)
    assert (report.comparison.verdict, report.comparison.compared) == ("within the noise", 20)
