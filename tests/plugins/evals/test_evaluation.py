"""Repeats, caps, going on, comparisons and what is stored."""

import asyncio
import itertools
import json
import random
from xml.etree import ElementTree

import pytest

from koog import ConfigError, Limits, SessionBusy
from koog.errors import ProviderUnavailable
from koog.journal import MemoryStore, Sessions
from koog_evals import evaluate
from koog_evals._comparison import sign_flip_p_value
from koog_testing import MockClient, call
from support.evaluating import PRICES, paid, problems, saying, till


def numbered(count):
    return [{"input": str(number), "contains": "right"} for number in range(1, count + 1)]


def wrong_on(*numbers):
    return saying(lambda r: paid("wrong" if int(r.messages[-1].text) in numbers else "right"))


def test_the_p_value_is_the_share_of_all_sign_flips():
    dice = random.Random(1)
    for _ in range(30):
        gains = [dice.randint(-2, 3) for _ in range(dice.randint(0, 9))]
        flips = list(itertools.product(*[(gain, -gain) for gain in gains]))
        as_large = sum(abs(sum(each)) >= abs(sum(gains)) for each in flips)
        assert sign_flip_p_value(gains) == pytest.approx(as_large / len(flips))
    # scipy.stats.binomtest(2600, 5000).pvalue
    assert sign_flip_p_value([1] * 2600 + [-1] * 2400) == pytest.approx(0.0048839, rel=1e-4)


def test_two_agents_that_are_as_good_are_rarely_called_different():
    dice = random.Random(2)

    def p_value():
        chances = [dice.random() for _ in range(30)]
        return sign_flip_p_value(
            sum((dice.random() < p) - (dice.random() < p) for _ in range(3)) for p in chances
        )

    assert sum(p_value() < 0.05 for _ in range(400)) <= 20


@pytest.mark.parametrize(
    ("new", "old", "verdict", "status"),
    [
        (range(1, 7), (), "worse", "failed"),
        ((), range(1, 7), "better", "passed"),
        (range(1, 6), (), "within the noise", "passed"),
        ((1, 2), (1, 2), "within the noise", "passed"),
    ],
)
async def test_a_comparison(new, old, verdict, status):
    options = {"repeats": 2, "pass_rate": 0.1, "prices": PRICES}
    report = await evaluate(numbered(7), wrong_on(*new), against=wrong_on(*old), **options)
    assert (report.comparison.verdict, report.status) == (verdict, status)
    assert set(report.comparison.worse) == set(new) - set(old)
    assert ("1. 1: 2/2 -> 0/2, $0.020000 -> $0.020000" in str(report)) == (1 in set(new) - set(old))


async def test_an_outage_is_left_out_of_the_comparison():
    down = saying(lambda r: "right" if r.messages[-1].text == "1" else ProviderUnavailable("Down."))
    report = await evaluate(numbered(8), wrong_on(), against=down)
    assert (report.status, report.comparison.compared, report.comparison.better) == ("error", 1, ())
    assert str(report).count("Down.") == 1
    assert ElementTree.fromstring(report.to_junit())[0].get("errors") == "7"


async def test_the_agents_own_limit_fails_a_case_but_a_hang_does_not():
    case = {"input": "Go", "tools": {"tool": "refund", "result": 1}, "calls": "refund"}
    looping = saying(lambda r: call("refund", order=1), tools=[till()[0]], max_iterations=2)
    assert (await evaluate([case], looping)).status == "failed"
    hanging = saying(lambda r: asyncio.Event().wait(), limits=Limits(seconds=0.01))
    assert (await evaluate([case], hanging)).status == "error"


async def test_concurrency_is_capped_and_progress_is_told():
    running = [0]
    told = []

    async def model(request):
        running.append(running[-1] + 1)
        await asyncio.sleep(0.01)
        running.append(running[-1] - 1)
        return "right"

    options = {"repeats": 2, "concurrency": 3, "progress": lambda *both: told.append(both)}
    await evaluate(numbered(4), saying(model), **options)
    assert max(running) == 3
    assert told == [(done, 8) for done in range(9)]


async def test_the_cap_counts_what_was_spent_before_and_a_higher_one_goes_on():
    client = MockClient(lambda request: paid("right"))
    agent = wrong_on().replace(client=client)
    cases = [{"turns": ["a", "b"], "contains": "right"}] * 3
    options = {"store": MemoryStore(), "prices": PRICES, "concurrency": 1}
    for _ in range(2):
        report = await evaluate(cases, agent, max_cost=0.03, **options)
        assert [each.status for each in report.results] == ["passed", "error", "error"]
        assert "reached its cap" in problems(report)[0] and report.results[2].session is None
        assert len(client.requests) == 3
    (await evaluate(cases, agent, max_cost=1, **options)).assert_passed()
    assert len(client.requests) == 6


async def test_only_an_unfinished_evaluation_of_the_same_agent_goes_on():
    stuck = asyncio.Event()

    async def model(request):
        if request.messages[-1].text == "3" and not stuck.is_set():
            stuck.set()
            await asyncio.Event().wait()
        return "right"

    client = MockClient(model)
    agent = wrong_on().replace(client=client)
    options = {"store": MemoryStore(), "concurrency": 1}

    async def requests_of(agent, **more):
        client.requests.clear()
        report = await evaluate(numbered(4), agent, **options, **more)
        report.assert_passed()
        return len(client.requests), report.id

    first = asyncio.create_task(requests_of(agent))
    await stuck.wait()
    with pytest.raises(SessionBusy, match="running elsewhere"):
        await requests_of(agent)
    first.cancel()
    await asyncio.wait([first])

    changed = agent.replace(system_prompt="New.")
    assert (await requests_of(changed))[0] == 4
    count, id = await requests_of(agent)
    assert count == 2
    assert (await requests_of(agent))[0] == 4
    assert await requests_of(changed, resume=id) == (0, id)
    with pytest.raises(ConfigError, match="had other cases"):
        await evaluate(numbered(3), agent, resume=id, **options)


async def test_what_is_stored_is_what_the_manual_says():
    sessions = Sessions(MemoryStore())
    options = {"against": wrong_on(), "store": sessions.store, "prices": PRICES, "concurrency": 1}
    report = await evaluate(numbered(2), wrong_on(2), **options)
    [info] = (await sessions.list(prefix="koog:evals/")).sessions
    assert info.id == f"koog:evals/{report.id}"
    start, *results, end = [entry.data for entry in await sessions.entries(info.id)]
    assert start["cases"] == ["1", "2"]
    assert start["agents"]["against"] == {"label": "agent on mock:m", "model": "mock:m"}
    assert results[2] | {"seconds": 0} == {
        "case": 2,
        "repeat": 1,
        "side": "agent",
        "name": "2",
        "session": f"evals/{report.id}/2-1-agent",
        "status": "failed",
        "problems": ['The answer does not contain "right".'],
        "answer": "wrong",
        "steps": 1,
        "seconds": 0,
        "cost": {"usd": "0.01", "unpriced": []},
        "judge_cost": {"usd": "0", "unpriced": []},
    }
    assert end["comparison"] == {
        "verdict": "within the noise",
        "p_value": 1,
        "compared": 2,
        "better": [],
        "worse": [2],
    }
    assert json.loads(json.dumps(report.to_json())) == {"id": report.id, **end, "results": results}
    assert (await sessions.get(results[2]["session"])).answer.text == "wrong"


async def test_a_models_text_stays_text_in_the_terminal_and_in_xml():
    odd = "\x1b[2J\x00\ud800\ufffe]]><b>"
    report = await evaluate([{"name": odd, "input": "Hi", "equals": "x"}], saying(odd))
    assert str(report).replace("\n", "").isprintable()
    [[test]] = ElementTree.fromstring(report.to_junit().encode())
    assert "]]><b>" in test.get("name") and "]]><b>" in test.find("failure").text
