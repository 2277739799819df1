from decimal import Decimal

import attrs
import pytest

from koog import AIAgent, LimitExceeded, Message, Usage, default_host, tool
from koog.errors import ConfigError
from koog.journal import Charge
from koog.run import Custom
from koog_cost import Cost, Price, SpendingCap, cost_by_run, cost_of
from koog_testing import MockClient, call

MILLION = Usage(1_000_000, 0)
PRICES = {"mock:m": Price(1, 2)}
NEW_YEAR_2026 = 1767225600


@tool
def work() -> str:
    """Work."""
    return "done"


def reply(part, usage=MILLION):
    return attrs.evolve(Message.assistant(part), usage=usage)


def capped(client, store=None, **options):
    cap = default_host().create("interceptors", "cost", **options)
    return AIAgent(client, model="mock:m", tools=[work], interceptors=[cap], store=store)


def cost(model, usage, prices=None):
    return cost_of([Charge("r", model, usage, NEW_YEAR_2026)], prices)


def test_listed_and_own_prices_count_cached_input_once():
    usage = Usage(1_000_000, 1_000_000, cached_input_tokens=400_000)
    assert cost("openai:gpt-4o", usage) == Cost(Decimal("12"))  # 1.5 + 0.5 + 10
    own = {"openai:*": {"input": 1, "output": 2, "cached_input": 0.1}}
    assert cost("openai:gpt-4o", usage, own) == Cost(Decimal("2.64"))


@pytest.mark.parametrize(
    ("model", "usage"),
    [
        ("ollama:gpt-4o", MILLION),
        ("openai:unheard-of", MILLION),
        ("my-openai-box:gpt-4o", MILLION),
        ("openai:gpt-4o", None),
    ],
)
def test_unknown_is_not_zero(model, usage):
    found = cost(model, usage)
    assert found.is_partial
    assert str(found) == f"at least $0.000000 (unknown: {model})"


def test_a_cached_reply_and_a_free_model_cost_nothing():
    assert cost("ollama:m", Usage()) == cost("ollama:m", None, {"ollama:*": Price(0, 0)}) == Cost()


async def test_the_cap_holds_across_a_resume_until_it_is_raised():
    store = default_host().open_store("memory:")
    client = MockClient([reply(call("work")), reply(call("work")), reply("ok")])
    agent = capped(client, store, run=2, prices=PRICES)
    for attempt in lambda: agent.run("go", session="s"), lambda: agent.resume("s"):
        with pytest.raises(LimitExceeded, match=r"has cost \$2.0000") as raised:
            await attempt()
        assert (raised.value.limit, len(client.requests)) == ("cost", 2)
    assert await capped(client, store, run=3, prices=PRICES).resume("s") == "ok"
    assert cost_of(await agent.session("s"), PRICES).total == 3


async def test_runs_are_counted_apart_and_a_session_together():
    agent = capped(MockClient(lambda _: reply("ok")), run=0.5, session=2, prices=PRICES)
    await agent.run("one", session="s")
    async with agent.stream("two", session="s") as run:
        (report,) = [event.data async for event in run if isinstance(event, Custom)]
    assert [Decimal(report[name]["usd"]) for name in ("run", "session")] == [1, 2]
    with pytest.raises(LimitExceeded, match="The session"):
        await agent.run("three", session="s")
    assert [each.total for each in cost_by_run(await agent.session("s"), PRICES).values()] == [1, 1]


async def test_a_cap_refuses_what_it_cannot_count():
    client = MockClient(["ok"])
    with pytest.raises(LimitExceeded, match="cannot count mock:m"):
        await capped(client, run=1).run("go")
    assert not client.requests
    assert await capped(client, run=1, unpriced="allow").run("go") == "ok"
    with pytest.raises(LimitExceeded, match="cannot count"):
        await capped(MockClient([call("work"), "ok"]), run=1, prices=PRICES).run("go")


@pytest.mark.parametrize(
    "options",
    [
        {"run": -1},
        {"run": "$5"},
        {"session": float("nan")},
        {"unpriced": "free"},
        {"prices": {"gpt": Price(1, 1)}},
        {"prices": {"a:b": {"in": 1}}},
    ],
)
def test_a_bad_setting_is_refused(options):
    with pytest.raises(ConfigError):
        SpendingCap(**options)


def test_a_cache_write_for_an_hour_costs_more():
    usage = Usage(100_000, 0, cache_write_tokens=100_000, long_cache_write_tokens=40_000)
    assert cost("anthropic:claude-haiku-4-5", usage) == Cost(Decimal("0.155"))  # 0.075 + 0.08
    own = {"mock:m": Price(1, 5, cache_write=1.25)}
    assert cost("mock:m", usage, own) == Cost(Decimal("0.155"))
    own = {"mock:m": Price(1, 5, cache_write=1.25, long_cache_write=3)}
    assert cost("mock:m", usage, own) == Cost(Decimal("0.195"))


def test_a_providers_own_tools_are_priced_or_named():
    usage = Usage(100_000, 0, web_searches=3, code_executions=2)
    unpriced = frozenset(["code_execution of anthropic:claude-haiku-4-5"])
    assert cost("anthropic:claude-haiku-4-5", usage) == Cost(Decimal("0.13"), unpriced)
    own = {"mock:m": Price(1, 5, web_search=0.01, code_execution=0.03)}
    assert cost("mock:m", usage, own) == Cost(Decimal("0.19"))


async def test_a_cap_counts_searches_and_lets_an_unpriced_tool_pass():
    usage = Usage(1, 1, web_searches=1, code_executions=1)
    client = MockClient([reply(call("work"), usage) for _ in range(3)])
    with pytest.raises(LimitExceeded, match="at least .2.0000 .unknown: code_execution of mock:m"):
        await capped(client, run=2, prices={"mock:m": Price(0, 0, web_search=1)}).run("Go.")
    assert len(client.requests) == 2


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", "0.11"),
        ("vertex:gemini-2.5-flash", "0.03"),
    ],
)
def test_a_cloud_has_its_own_prices(model, dollars):
    assert cost(model, Usage(100_000, 0)) == Cost(Decimal(dollars))
