"""Finding, reading, changing and erasing conversations."""

import asyncio
import time
from datetime import timedelta

import pytest

from koog import Interceptor, Message, RunPaused, SessionBusy, ToolContext, Usage, errors, tool
from koog.journal import Entry, MemoryStore
from koog_testing import call
from koog_testing.stores import IndexContract
from release.third_party import DictStore

pay = tool(lambda: "paid", name="pay", needs_approval=True)


def echo(request):
    last = request.messages[-1]
    parts = [call(last.text[3:])] if last.text.startswith("do ") else [f"re: {last.text}"]
    return Message("assistant", parts, usage=Usage(10, 1))


async def ids(agent, **options):
    return [each.id for each in (await agent.sessions.list(**options)).sessions]


async def said(agent, session="s", **options):
    return [message.text for message in await agent.sessions.history(session, **options)]


async def pause(agent, session, **options):
    with pytest.raises(RunPaused):
        await agent.run("do pay", session=session, **options)


class Gate:
    """A tool that holds its run until the test lets it go."""

    def __init__(self):
        self.entered, self.open = asyncio.Event(), asyncio.Event()

    async def wait(self):
        self.entered.set()
        await self.open.wait()
        return "through"


class TestMemoryIndex(IndexContract):
    @pytest.fixture
    def open_store(self):
        store = MemoryStore()
        return lambda: store


async def test_list_filters_orders_and_pages(make):
    agent = make(echo, tools=[pay], name="desk")
    await agent.run("First.", session="acme/1", metadata={"assignee": "ann"})
    await pause(agent, "acme/2", metadata={"assignee": "ann"})
    await pause(agent, "other/3")
    await agent.sessions.record("koog:acme-record", "acme:note", {})
    await agent.run("Again.", session="acme/1")

    assert await ids(agent) == ["other/3", "acme/2", "acme/1"]
    assert await ids(agent, limit=1) == ["other/3"]
    assert await ids(agent, prefix="koog:") == ["koog:acme-record"]
    assert await ids(agent, order="updated") == ["acme/1", "other/3", "acme/2"]
    assert await ids(agent, order="updated", prefix="ac") == ["acme/1", "acme/2"]
    assert await ids(agent, status="paused") == ["other/3", "acme/2"]
    assert await ids(agent, prefix="acme/", status="paused", where={"assignee": "ann"}) == [
        "acme/2"
    ]
    first = await agent.sessions.list(order="updated", limit=2)
    assert await ids(agent, order="updated", cursor=first.cursor) == ["acme/2"]
    info = first.sessions[0]
    assert (info.title, info.status, info.agent, info.alive) == (
        "First.",
        "completed",
        "desk",
        False,
    )
    assert info.usage == Usage(20, 2)


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"status": "pasued"}, errors.ConfigError, "Did you mean 'paused'"),
        ({"order": "recent"}, errors.ConfigError, "'created' or 'updated'"),
        ({"where": "a=b"}, errors.ConfigError, "where must be Mapping"),
        ({"order": "updated", "cursor": "7"}, errors.StoreError, "earlier page"),
        ({"order": "updated", "limit": 0}, errors.StoreError, "above zero"),
    ],
)
async def test_a_bad_listing_names_its_cause(make, options, error, says):
    with pytest.raises(error, match=says):
        await make().sessions.list(**options)


async def test_an_update_shows_at_once_while_the_session_runs(make):
    gate = Gate()
    agent = make(echo, tools=[gate.wait])
    running = asyncio.create_task(agent.run("do wait", session="s", metadata={"assignee": "ann"}))
    await gate.entered.wait()
    await agent.sessions.update("s", {"assignee": "bo", "title": "Refund"})

    info = await agent.sessions.info("s")
    assert (info.metadata["assignee"], info.title, info.alive) == ("bo", "Refund", True)
    assert (await agent.session("s")).title == "Refund"
    assert await ids(agent, where={"assignee": "bo"}) == ["s"]
    gate.open.set()
    await running
    assert await agent.sessions.store.session_index().inbox("s") == []
    assert '"assignee":"bo"' in await agent.sessions.export("s")


async def test_an_update_leaves_a_pause_and_the_lineage_alone(make):
    agent = make(echo, tools=[pay])
    await pause(agent, "s")
    await agent.sessions.update("s", {"assignee": "bo"})
    [pending] = (await agent.sessions.info("s")).pending
    await agent.resume("s", decisions={pending.id: True})
    with pytest.raises(errors.ConfigError, match="cannot be set"):
        await agent.sessions.update("s", {"parent_thread_id": "victim"})
    with pytest.raises(errors.SessionNotFound):
        await agent.sessions.update("typo", {"a": 1})
    await agent.run("hi", session="unrelated", metadata={"parent_thread_id": "s"})
    assert await agent.sessions.erase("s") == ["s"]


async def test_erase_takes_the_family_or_nothing(make):
    agent = make(echo)
    await agent.run("hi", session="s")
    await agent.run("hi", session="s-other")
    await agent.fork("s", to="elsewhere")
    await agent.fork("elsewhere", to="grandchild")
    await agent.sessions.delete("elsewhere")
    async with agent.edit("s") as edit:
        thread = await edit.new_thread([Message.note("summary")])
    async with agent.sessions.hold("koog:ticket") as held:
        held.belong_to(thread)
        await held.record("acme:ticket", {})
        with pytest.raises(SessionBusy, match="nothing was erased"):
            await agent.sessions.erase("s")
    assert sorted(await agent.sessions.erase("s")) == sorted(["s", "grandchild", thread])
    assert [each.id for each in (await agent.sessions.store.list()).sessions] == ["s-other"]
    assert await agent.sessions.erase("s") == []


@pytest.mark.parametrize("deletes", range(3))
async def test_an_erase_that_was_cut_short_can_be_repeated(make, deletes):
    class Dying(MemoryStore):
        left = deletes

        async def delete(self, session):
            self.left -= 1
            if self.left == -1:
                raise errors.StoreError("killed")
            return await super().delete(session)

    agent = make(echo, store=Dying())
    await agent.run("hi", session="s")
    for _ in range(2):
        async with agent.edit("s") as edit:
            await edit.new_thread([])
    with pytest.raises(errors.StoreError):
        await agent.sessions.erase("s")
    await agent.sessions.erase("s")
    assert await ids(agent) == []


async def test_prune_takes_only_families_that_are_old_and_idle(make, monkeypatch):
    agent = make(echo, tools=[pay])
    long_ago = time.time() - 100 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: long_ago)
        for id in ("old", "has a young fork", "has a waiting fork"):
            await agent.run("hi", session=id)
            await agent.fork(id, to=f"{id}: fork")
        await pause(agent, "has a waiting fork: fork")
        await agent.run("hi", session="young")
        await agent.fork("young", to="old fork of young")
    await agent.run("hi", session="has a young fork: fork")
    await agent.run("hi", session="young")
    assert await agent.sessions.prune(older_than=timedelta(days=90)) == ["old", "old: fork"]


async def test_prune_can_be_held_to_a_prefix_and_spare_some_families(make):
    agent = make(echo)
    for id in ("acme/1", "acme/2", "acme-east/1"):
        await agent.run("hi", session=id)
    await agent.sessions.update(await agent.fork("acme/2"), {"pinned": True})
    pruned = await agent.sessions.prune(
        older_than=timedelta(), prefix="acme/", keep=lambda info: "pinned" in info.metadata
    )
    assert pruned == ["acme/1"]


async def test_history_reaches_back_through_compactions_and_threads(make):
    agent = make(echo)
    expected = []
    for number in range(30):
        turn = await agent.run_turn(f"q{number}", session="s")
        expected += [f"q{number}", f"re: q{number}"]
        assert (await agent.sessions.history("s", limit=1))[0].id == turn.message.id
        if number % 4 == 0:
            async with agent.edit("s") as edit:
                if number in (4, 20):
                    await edit.new_thread([Message.note("summary")])
                else:
                    edit.replace_messages([Message.note("summary")])
    pages = [await agent.sessions.history("s", limit=7)]
    while pages[0]:
        pages.insert(0, await agent.sessions.history("s", limit=7, before=pages[0][0].id))
    messages = [message for page in pages for message in page]
    assert [message.text for message in messages] == expected
    assert [message.time for message in messages] == sorted(message.time for message in messages)
    with pytest.raises(errors.SessionError, match="has no message"):
        await agent.sessions.history("s", before="12.abc")


async def test_what_koog_tells_the_model_is_no_one_s_message(make):
    agent = make(["not a number", '{"value": 3}'])
    assert await agent.run("Count.", session="s", output=int) == 3
    assert await said(agent) == ["Count.", "not a number", '{"value": 3}']
    assert [m.is_note for m in (await agent.session("s")).messages] == [False, False, True, False]


async def test_cancelling_keeps_the_text_that_was_seen(make):
    agent = make(["One two " + "more " * 5000, "Whole."])
    async with agent.stream("Count.", session="s") as run:
        async for text in run.text():
            if text == "two ":
                break
    session = await agent.session("s")
    assert session.status == "cancelled"
    assert session.messages[-1].text.startswith("One two ")
    assert await agent.sessions.history("s") == list(session.messages)
    assert await agent.resume("s") == "Whole."
    assert [message.text for message in agent.requests[-1].messages] == ["Count."]
    assert await said(agent) == ["Count.", "Whole."]


async def test_each_call_is_counted_once_over_all_sessions(make):
    class Guard(Interceptor):
        async def run(self, request, proceed):
            if request.input.text == "bad":
                await request.context.request_aside("Is this bad?")
                raise PermissionError
            return await proceed(request)

    def spent(context: ToolContext):
        return [sum(c.calls for c in charges) for charges in (context.charges, context.spending)]

    agent = make(echo, tools=[spent], interceptors=[Guard()])
    for _ in range(20):
        await agent.run("hi", session="s")
    with pytest.raises(PermissionError):
        await agent.run("bad", session="s")
    fork = await agent.fork("s")
    turns = [await agent.run_turn("do spent", session=id) for id in ("s", fork)]
    assert [t.tool_results[0].output.replace(" ", "") for t in turns] == ["[22,22]", "[1,22]"]
    async with agent.edit("s") as edit:
        thread = await edit.new_thread([])
    assert len(await agent.sessions.entries(thread)) < 5
    assert (await agent.session("s")).usage.output_tokens == 23
    sessions = (await agent.sessions.list()).sessions
    assert sum(each.usage.output_tokens for each in sessions) == len(agent.requests)


async def test_the_first_id_skips_old_threads_and_still_knows_their_requests(make):
    class Counting(MemoryStore):
        claims = 0

        async def claim(self, session):
            self.claims += 1
            return await super().claim(session)

    agent = make(echo, store=Counting())
    for number in range(60):
        await agent.run(f"q{number}", session="s", request_id=str(number))
        async with agent.edit("s") as edit:
            await edit.new_thread([])
    await agent.run("hi", session="s")
    agent.sessions.store.claims = 0
    await agent.run("hi", session="s")
    assert agent.sessions.store.claims == 2
    for number in (0, 1, 30, 59):
        assert await agent.run("x", session="s", request_id=str(number)) == f"re: q{number}"


async def test_a_damaged_session_is_listed_and_can_be_erased(make):
    agent = make(echo)
    await agent.run("hi", session="good")
    claim = await agent.sessions.store.claim("bad")
    await claim.append([Entry(1, "r", "", "run.start", time.time(), {})])
    await claim.release()
    page = await agent.sessions.list(order="updated")
    assert [(each.id, each.status) for each in page.sessions] == [
        ("bad", None),
        ("good", "completed"),
    ]
    with pytest.raises(errors.FormatError):
        await agent.sessions.info("bad")
    assert await agent.sessions.erase("bad") == ["bad"]


async def test_a_store_without_an_index_does_what_it_can(make):
    agent = make(echo, store=DictStore())
    await agent.run("hi", session="s")
    await agent.sessions.update("s", {"title": "Mine"})
    info = await agent.sessions.info("s")
    assert (info.title, info.status, info.alive) == ("Mine", "completed", None)
    await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id)
    assert await said(agent) == []
    for needs_index in (agent.sessions.erase("s"), agent.sessions.list(status="idle")):
        with pytest.raises(errors.UnsupportedError, match=r"Store\.session_index"):
            await needs_index
