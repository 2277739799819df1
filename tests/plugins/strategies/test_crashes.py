"""Every scenario, with a store that fails at each of its writes in turn."""

import itertools
from collections import Counter

import pytest

from koog.errors import StoreError
from support.crashing import DyingStore, assert_paired
from support.scenarios import SCENARIOS, finish, has_unknown_outcome


@pytest.mark.parametrize("name", SCENARIOS)
async def test_without_a_crash(name):
    effects = []
    scenario = SCENARIOS[name](DyingStore(), effects.append)
    assert (await finish(scenario, "s")).text == scenario.answer
    assert sorted(effects) == sorted(scenario.effects)


@pytest.mark.parametrize("lands", [False, True], ids=["lost", "landed"])
@pytest.mark.parametrize("name", SCENARIOS)
async def test_a_failure_at_every_write(name, lands):
    whole = DyingStore()
    calm = SCENARIOS[name](whole, lambda _: None)
    expected = await finish(calm, "s")
    transcript = [m.text for m in (await calm.agent.session("s")).messages]

    for write in itertools.count(1):
        store, effects = DyingStore(write, lands=lands), []
        try:
            await finish(SCENARIOS[name](store, effects.append), "s")
        except StoreError:
            store.revive()
        else:
            break
        scenario = SCENARIOS[name](store, effects.append)
        result = await finish(scenario, "s")

        assert set(Counter(effects).values()) <= {1}, write
        replies = Counter(e.path for e in await store.read("s") if e.type == "model")
        assert set(replies.values()) <= {1}, write
        messages = (await scenario.agent.session("s")).messages
        assert_paired(messages)
        if not has_unknown_outcome(result):
            assert (result.text, sorted(effects)) == (scenario.answer, sorted(scenario.effects))
            assert [m.text for m in messages] == transcript, write
            assert result.usage == expected.usage, write
    assert write > whole.writes > 5
