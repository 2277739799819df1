import itertools

import pytest

from koog import AIAgent, ConfigError, PluginHost, RunPaused, ToolSource, hookimpl, tool
from koog.errors import StoreError
from koog.journal import MemoryStore
from koog_compaction import compact
from koog_strategies import AgentTool, HandBackTool, HandoffTool
from koog_testing import MockClient, call
from support.crashing import DyingStore, assert_paired


def obey(request):
    """Make each call that the input lists for this agent as `agent:tool`, and then answer."""
    system, *messages = request.messages
    start = max(at for at, each in enumerate(messages) if each.role == "user" and each.text)
    made = sum(len(message.tool_calls) for message in messages[start:])
    orders = [word.split(":") for word in messages[start].text.split() if ":" in word][made:]
    if orders and orders[0][0] == system.text and request.tools:
        return call(orders[0][1])
    return f"{system.text} answers"


@tool(needs_approval=True)
def pay() -> str:
    return "paid"


def agent(name, *tools, client=None, **options):
    options |= {"name": name, "system_prompt": name, "strategy": "handoff"}
    return AIAgent(client or MockClient(obey), model="mock:m", tools=tools, **options)


def to(child, lasting=True):
    return HandoffTool(child, name=child.name, lasting=lasting)


def desk(store=None, *, client=None, billing_lasts=True):
    refunds = agent("refunds", HandBackTool(), pay, client=client)
    billing = agent("billing", to(refunds), HandBackTool(), client=client)
    return agent("desk", to(billing, billing_lasts), client=client, store=store)


async def who_answers(agent, *inputs):
    return [(await agent.run(each, session="s")).split()[0] for each in inputs]


async def test_later_turns_go_to_the_agent_that_took_over_and_ask_no_other():
    store = MemoryStore()
    assert await who_answers(desk(store), "desk:billing billing:refunds") == ["refunds"]
    restarted = desk(store, client=(client := MockClient(obey)))
    assert await who_answers(restarted, "More?") == ["refunds"]
    assert len(client.requests) == 1
    assert [m.text for m in await restarted.sessions.history("s")][-3:] == [
        "refunds answers",
        "More?",
        "refunds answers",
    ]
    assert (await restarted.session("s")).metadata["handoff"] == ["billing", "refunds"]
    assert await restarted.run("Hello.", session="other") == "desk answers"


async def test_a_plain_handoff_stores_nothing_and_lasts_one_turn():
    first = desk(billing_lasts=False)
    assert await who_answers(first, "desk:billing", "More?") == ["billing", "desk"]
    assert "handoff" not in (await first.session("s")).metadata


@pytest.mark.parametrize(("billing_lasts", "then"), [(True, "billing"), (False, "desk")])
async def test_handing_back_has_the_agent_before_answer(billing_lasts, then):
    first = desk(billing_lasts=billing_lasts)
    inputs = "desk:billing billing:refunds", "More?", "refunds:transfer_back", "More?"
    assert await who_answers(first, *inputs) == ["refunds", "refunds", "billing", then]
    assert_paired((await first.session("s")).messages)


async def test_the_first_agent_has_nobody_to_hand_back_to():
    turn = await agent("desk", HandBackTool()).run_turn("desk:transfer_back")
    assert turn.text == "desk answers" and "stays with you" in turn.tool_results[0].output


@pytest.mark.parametrize(("before", "then"), [(2, "desk"), (3, "desk"), (5, "billing")])
async def test_a_rewind_past_the_handoff_takes_it_back(before, then):
    first = desk()
    await who_answers(first, "Hello.", "desk:billing")
    history = await first.sessions.history("s")
    assert history[3].tool_calls
    await first.rewind("s", before=history[before].id)
    assert await who_answers(first, "More?") == [then]


@pytest.mark.parametrize("mode", ["replace", "new_thread"])
async def test_it_outlasts_a_compaction(mode):
    first = desk()
    await who_answers(first, "desk:billing")
    outcome = await compact(first.replace(client=MockClient(["Summary."])), "s", mode=mode)
    assert outcome.messages_after == 1
    assert await who_answers(first, "More?") == ["billing"]


async def test_the_application_can_end_it_but_a_paused_turn_stays_with_its_agent():
    first = desk()
    await who_answers(first, "desk:billing billing:refunds")
    with pytest.raises(RunPaused) as paused:
        await first.run("refunds:pay", session="s")
    await first.sessions.update("s", {"handoff": []})
    answer = await first.resume("s", decisions={paused.value.pending[0].id: True})
    assert answer == "refunds answers"
    assert await who_answers(first, "More?") == ["desk"]


async def test_after_a_redeploy_the_last_agent_still_on_the_way_answers():
    store = MemoryStore()
    await who_answers(desk(store), "desk:billing billing:refunds")
    assert await who_answers(agent("desk", to(agent("billing")), store=store), "?") == ["billing"]
    assert await who_answers(desk(store), "?") == ["billing"]
    assert await who_answers(desk(store, billing_lasts=False), "?") == ["desk"]


async def test_agents_that_pass_it_round_never_nest_too_deeply():
    class Later(ToolSource):
        async def tools(self):
            return [to(a)]

    a = agent("a", to(agent("b", Later())))
    assert await who_answers(a, *["a:b", "b:a"] * 6) == ["b", "a"] * 6


async def test_a_sub_agents_handoff_does_not_move_the_conversation():
    helper = agent("helper", to(agent("billing")))
    client = MockClient([call("helper", task="helper:billing"), "Done."])
    first = agent("desk", AgentTool(helper), client=client)
    turn = await first.run_turn("Go.", session="s")
    assert turn.tool_results[0].output == "billing answers"
    assert "handoff" not in (await first.session("s")).metadata


@pytest.mark.parametrize("lands", [False, True], ids=["lost", "landed"])
async def test_a_crash_at_every_write_of_a_turn_that_goes_down_back_and_down_again(lands):
    input = "refunds:transfer_back billing:transfer_back desk:billing"
    for write in itertools.count(1):
        store = DyingStore(lands=lands)
        await who_answers(desk(store), "desk:billing billing:refunds")
        store.dies_at = store.writes + write
        try:
            await desk(store).run(input, session="s", request_id="r")
        except StoreError:
            store.revive()
        else:
            break
        assert await desk(store).run(input, session="s", request_id="r") == "billing answers"
        session = await desk(store).session("s")
        assert session.metadata["handoff"] == ["billing"]
        assert len(session.messages) == 14
    assert write > 9


async def test_in_an_agent_file(tmp_path, monkeypatch):
    class Plugin:
        @hookimpl
        def koog_clients(self):
            return {"mock": lambda host: MockClient(obey)}

    monkeypatch.chdir(tmp_path)
    (host := PluginHost()).register(Plugin())

    def write(name, tool):
        text = f'model = "mock:m"\nstrategy = "handoff"\nsystem_prompt = "{name}"\ntools = [{tool}]'
        (tmp_path / f"{name}.toml").write_text(text)

    write("billing", '"hand_back"')
    write("desk", '{ use = "agent", file = "billing.toml", handoff = true, lasting = true }')
    inputs = "desk:transfer_to_billing", "More?", "billing:transfer_back"
    first = AIAgent.from_file("desk.toml", host=host)
    assert await who_answers(first, *inputs) == ["billing", "billing", "desk"]

    write("desk", '{ use = "agent", file = "billing.toml", lasting = true }')
    with pytest.raises(ConfigError, match="Add handoff = true"):
        AIAgent.from_file("desk.toml", host=host)
