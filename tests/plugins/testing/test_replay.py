import contextlib
import re

import pytest

from koog import FINISH_NODE, START_NODE, AIAgent, AIAgentStrategy, Deny, RunPaused, errors, tool
from koog_testing import Divergence, MockClient, RepeatedEffect, call, crash_at_every_write, replay


def shop(script=(), price="3 EUR", careful=True, **settings):
    tools = [
        tool(lambda: price, name="price"),
        tool(lambda: "ok", name="buy", needs_approval=careful),
    ]
    return AIAgent(MockClient(script), model="mock:m", tools=tools, **settings)


@pytest.fixture
async def exported():
    script = [
        call("price"),
        "It is 3.",
        errors.ProviderUnavailable("down"),
        call("buy"),
        "Not bought.",
    ]
    agent = shop(script)
    await agent.run("how much?", session="s")
    async with agent.edit("s") as edit:
        edit.replace_messages(edit.messages[-1:])
    with pytest.raises(errors.ProviderUnavailable):
        await agent.run("hello?", session="s")
    with pytest.raises(RunPaused) as caught:
        await agent.run("buy it", session="s")
    await agent.resume("s", decisions={caught.value.pending[0].id: Deny("Too dear.")})
    return await agent.sessions.export("s")


@pytest.mark.parametrize(("tools", "price"), [("run", "3 EUR"), ("recorded", "never asked")])
async def test_a_session_replays_with_no_model(exported, tools, price):
    results = await replay(shop(price=price), exported, tools=tools)
    assert [each.text for each in results] == ["It is 3.", "Not bought."]


async def test_a_changed_tool_fails_with_a_diff(exported):
    with pytest.raises(Divergence) as caught:
        await replay(shop(price="4 EUR\x1b[2J"), exported)
    assert re.search(r'price gave \(ok\):\n-    3 EUR\n\+    "4 EUR\\u001b', str(caught.value))
    assert await replay(
        shop(price="4 EUR"), exported, normalize=lambda text: re.sub(r"\d", "0", text)
    )


async def test_a_lost_approval_or_another_graph_is_a_divergence(exported):
    with pytest.raises(Divergence, match=r"-.*buy waited for a decision"):
        await replay(shop(careful=False), exported)
    other = AIAgentStrategy("g").node("ask", "llm_request").edge(START_NODE, "ask")
    with pytest.raises(Divergence, match=r"\+then: /ask#1/2: the model was asked"):
        await replay(shop(strategy=other.edge("ask", FINISH_NODE)), exported)


def billing(how):
    def build(effects):
        async def bill(session, value):
            if how == "bare":
                effects("charge")
            elif how == "keyed":
                await session.step("s", lambda: effects("charge", key=session.idempotency_key))
            else:
                await session.call_tool("charge")
            return await session.request_aside("thank them")

        graph = AIAgentStrategy("g").node("bill", bill).edge(START_NODE, "bill")
        tools = [tool(lambda: effects("charge"), name="charge", needs_approval=True)]
        client = MockClient(lambda request: "Thanks.")
        return AIAgent(
            client, model="mock:m", tools=tools, strategy=graph.edge("bill", FINISH_NODE)
        )

    return build


@pytest.mark.parametrize("how", ["tool", "keyed"])
async def test_a_safe_agent_survives_every_crash(how):
    assert await crash_at_every_write(billing(how), "go") >= 5


async def test_an_unguarded_side_effect_is_reported():
    with pytest.raises(RepeatedEffect, match=r"'charge' happened 2 times.*model /bill#1/1"):
        await crash_at_every_write(billing("bare"), "go")


async def test_what_was_rewound_is_not_replayed():
    script = ["One.", call("price"), "Dropped.", call("price"), "Dropped too.", "Two."]
    agent = shop(script, keep_requests=True)
    await agent.run("one", session="s")
    await agent.run("edited later", session="s")
    await agent.rewind("s", before=(await agent.sessions.history("s"))[2].id)
    await agent.run("two", session="s")
    await agent.rewind("s", before=(await agent.sessions.history("s"))[-1].id)
    await agent.resume("s")
    results = await replay(shop(), await agent.sessions.export("s"))
    assert [each.text for each in results] == ["One.", "Two."]


async def test_an_update_of_a_paused_session_replays():
    agent = shop(["One.", call("buy")])
    await agent.run("one", session="s")
    await agent.sessions.update("s", {"assignee": "ann"})
    with pytest.raises(RunPaused):
        await agent.run("buy it", session="s")
    await agent.sessions.update("s", {"assignee": "bo"})
    results = await replay(shop(), await agent.sessions.export("s"))
    assert [each.text for each in results] == ["One."]


async def test_a_session_with_withheld_content_replays():
    def reply(request):
        if any(result.output == "3 EUR" for m in request.messages for result in m.tool_results):
            return errors.RequestRejected("Not that.")
        return call("price") if request.messages[-1].text == "how much?" else "Hello."

    agent = shop(reply)
    answers = []
    for text in "how much?", "hello", "hello":
        with contextlib.suppress(errors.RequestRejected):
            answers.append(await agent.run(text, session="s"))
    exported = await agent.sessions.export("s")
    assert '"withhold"' in exported
    assert [each.text for each in await replay(shop(), exported)] == answers != []
