"""What others wrote against the release's contracts goes on working."""

import pytest

from koog import AIAgent, PluginHost, RunPaused, hookimpl
from koog.errors import SessionBusy, SessionNotFound
from release.third_party import Censor, Client, DictStore, OrderTool


def agent_of(done, **options):
    tools = [OrderTool("look", done)]
    return AIAgent(Client(done), model="acme:one", tools=tools, store=DictStore(), **options)


async def test_an_interceptor_pauses_a_run_that_then_resumes():
    done = []
    censor = Censor()
    async with agent_of(done, interceptors=[censor]) as agent:
        with pytest.raises(RunPaused) as paused:
            await agent.run("do steal", session="s", deps="ann")
        [call] = paused.value.pending
        assert (call.tool, call.arguments, call.kind) == ("look", {"order": 17}, "approval")
        assert await agent.resume("s", decisions={call.id: True}, deps="bo") == "look 17"
        assert "steal" not in await agent.sessions.export("s")
    assert done == ["model", "look", "model"]
    assert censor.seen == [
        ("run", False, "ann"),
        ("model", "one", ["look"]),
        ("run", True, "bo"),
        ("tool", "look", "look 17"),
        ("model", "one", ["look"]),
        ("closed",),
    ]


async def test_a_client_with_only_execute_is_streamed():
    async with agent_of([]).stream("do look") as run:
        assert "".join([text async for text in run.text()]) == "look 17"
    assert run.result.usage.total_tokens == 22


async def test_sessions_are_looked_after_in_the_store():
    done = []
    agent = agent_of(done)
    for _ in range(2):
        assert await agent.run("do look", session="a/1", request_id="r") == "look 17"
    assert done == ["model", "look", "model"]

    await agent.fork("a/1", to="a/2")
    await agent.sessions.import_(await agent.sessions.export("a/1"), to="b/1")
    async with agent.edit("a/2") as edit:
        edit.set_metadata({"title": "A copy"})
    assert (await agent.session("a/2")).title == "A copy"
    assert await agent.run("More.", session="b/1") == "re: More."
    assert len((await agent.session("b/1")).messages) == 6

    first = await agent.sessions.list(prefix="a/", limit=1)
    second = await agent.sessions.list(prefix="a/", limit=1, cursor=first.cursor)
    assert [each.id for each in (*first.sessions, *second.sessions)] == ["a/2", "a/1"]

    claim = await agent.sessions.store.claim("a/1")
    with pytest.raises(SessionBusy):
        await agent.run("Hello.", session="a/1")
    await claim.release()
    assert await agent.sessions.delete("a/1")
    with pytest.raises(SessionNotFound):
        await agent.session("a/1")


async def test_a_plugin_is_used_by_name():
    done = []
    store = DictStore()

    class Plugin:
        @hookimpl
        def koog_clients(self):
            return {"acme": lambda host: Client(done)}

        @hookimpl
        def koog_stores(self):
            return {"dict": lambda host, url: store}

        @hookimpl
        def koog_tools(self):
            return {"orders": lambda host, verb: [OrderTool(verb, done)]}

    host = PluginHost(discover=False)
    host.register(Plugin())
    tools = host.create("tools", "orders", verb="ship")
    agent = AIAgent(model="acme:one", tools=tools, store="dict://", host=host)
    assert await agent.run("do ship", session="s") == "ship 17"
    assert "s" in store.journals
