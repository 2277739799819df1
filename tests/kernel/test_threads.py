"""Edits between turns, and conversations that have moved to a new thread."""

import pytest

from koog import Message, Usage, errors


async def texts(agent, session):
    return [message.text for message in (await agent.session(session)).messages]


@pytest.fixture
async def moved(make):
    agent = make(lambda request: request.messages[-1].text.upper())
    await agent.run("one", session="s")
    agent.earlier = (await agent.checkpoints("s"))[-1]
    async with agent.edit("s") as edit:
        await edit.new_thread([Message.user("summary")])
    await agent.run("two", session="s")
    return agent


async def test_forks_and_exports_follow_the_conversation(moved, make):
    now = ["summary", "two", "TWO"]
    assert await texts(moved, await moved.fork("s")) == now
    assert await texts(moved, await moved.fork("s", (await moved.checkpoints("s"))[-1])) == now
    assert await texts(moved, await moved.fork("s", moved.earlier)) == ["one", "ONE"]
    elsewhere = make()
    await elsewhere.sessions.import_(await moved.sessions.export("s"))
    assert await texts(elsewhere, "s") == now


async def test_a_backup_keeps_every_thread_and_a_copy_shares_none(moved, make):
    elsewhere = make()
    for each in (await moved.sessions.list()).sessions:
        await elsewhere.sessions.import_(await moved.sessions.export(each.id, follow=False))
    assert await texts(elsewhere, "s") == ["summary", "two", "TWO"]
    assert (await elsewhere.sessions.get("s", follow=False)).title == "one"
    await moved.sessions.import_(await moved.sessions.export("s", follow=False), to="copy")
    await moved.run("three", session="copy")
    assert await texts(moved, "copy") == ["one", "ONE", "three", "THREE"]
    assert await texts(moved, "s") == ["summary", "two", "TWO"]


async def test_a_change_after_the_move_is_refused(moved):
    with pytest.raises(errors.SessionError, match="after new_thread"):
        async with moved.edit("s") as edit:
            thread = await edit.new_thread([Message.user("again")])
            edit.append("late")
    assert (await moved.session("s")).id == thread


async def test_a_failed_edit_keeps_only_its_cost_and_what_it_saved(make):
    down = errors.ProviderUnavailable("down")
    agent = make([down, Message("assistant", ["short"], usage=Usage(5, 1)), down, "Hello."])
    with pytest.raises(errors.ProviderUnavailable):
        await agent.run("hi", session="s")
    with pytest.raises(errors.ProviderUnavailable):
        async with agent.edit("s") as edit:
            edit.replace_messages([])
            for _ in range(2):
                await edit.request_aside("summarise")
    assert (await agent.session("s")).usage == Usage(5, 1)
    assert await agent.resume("s") == "Hello."
    with pytest.raises(KeyError):
        async with agent.edit("s") as edit:
            edit.append("kept")
            await edit.save()
            edit.append("dropped")
            raise KeyError
    assert await texts(agent, "s") == ["hi", "Hello.", "kept"]
