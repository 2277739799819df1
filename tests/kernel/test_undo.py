"""Rewinding with `undo=True`."""

from datetime import date

import pytest

from koog import Approve, ConfigError, RunPaused, ToolContext, ToolError, tool
from koog_supervisor import Supervisor
from koog_testing import call
from support.reaching import Death, agent_with


async def first_id(agent):
    return (await agent.sessions.history("s"))[0].id


async def test_undos_run_newest_first_with_what_their_calls_had(make):
    undone = []

    async def cancel(arguments, result, context):
        undone.append((arguments, result, context.kept, context.deps))

    @tool(undo=cancel, needs_approval=lambda room: room == "b")
    def book(room: str, day: date, context: ToolContext) -> dict:
        context.keep_for_undo(f"key {room}")
        return {"booking": room}

    mail = tool(lambda: "sent", name="mail")
    books = [call("book", room=room, day="2030-01-02") for room in "ab"]
    agent = make([books[0], call("mail"), books[1], "Done.", "Hi."], tools=[book, mail])
    with pytest.raises(RunPaused) as paused:
        await agent.run("book", session="s")
    edit = Approve(arguments={"room": "c", "day": "2030-01-02"})
    await agent.resume("s", decisions={paused.value.pending[0].id: edit})

    left = await agent.rewind("s", before=await first_id(agent), undo=True, deps="db")
    assert undone == [
        ({"room": room, "day": date(2030, 1, 2)}, {"booking": room}, f"key {room}", "db")
        for room in "ca"
    ]
    assert [each.tool for each in left] == ["mail"]
    await agent.run("hello", session="s")
    note = agent.requests[-1].messages[0].text
    assert "- mail" in note and "- book" not in note
    assert "key a" not in str([r.messages for r in agent.requests])


async def test_without_undo_nothing_is_undone_and_a_failed_call_never_is():
    undone = []

    def fail() -> str:
        raise ToolError("No rooms.")

    tools = [
        tool(function, name=name, undo=lambda arguments, result: undone.append(result))
        for name, function in [("book", lambda: "booked"), ("fail", fail)]
    ]
    agent = agent_with(*tools)
    await agent.run("do fail", session="s")
    await agent.run("do book", session="s")
    booking = (await agent.sessions.history("s"))[-4]
    assert [each.tool for each in await agent.rewind("s", before=booking.id)] == ["book"]
    await agent.rewind("s", before=await first_id(agent), undo=True)
    assert undone == []


async def test_a_refusal_is_reported_and_the_other_undos_go_on():
    undone = []

    def refuse(arguments, result):
        raise ToolError("The guest has checked in.")

    agent = agent_with(
        tool(lambda: "car", name="car", undo=lambda arguments, result: undone.append(result)),
        tool(lambda: "room", name="room", undo=refuse, sequential=True),
    )
    await agent.run("do car room", session="s")
    [left] = await agent.rewind("s", before=await first_id(agent), undo=True)
    assert (left.tool, left.problem, undone) == ("room", "The guest has checked in.", ["car"])


async def test_an_undo_that_was_cut_off_does_not_start_again():
    started = []

    async def undo(arguments, result):
        started.append(result)
        if result == "b":
            raise Death

    agent = agent_with(*[tool(lambda n=n: n, name=n, undo=undo, sequential=True) for n in "abc"])
    await agent.run("do a b c", session="s")
    first = await first_id(agent)
    with pytest.raises(Death):
        await agent.rewind("s", before=first, undo=True)
    [left] = await agent.rewind("s", before=first, undo=True)
    assert started == ["c", "b", "a"]
    assert left.tool == "b" and "interrupted" in left.problem


async def test_a_background_call_is_undone():
    undone = []
    undo = lambda arguments, result: undone.append(result)  # noqa: E731
    agent = agent_with(tool(lambda: "booked", name="book", background=True, undo=undo))
    await agent.run("do book", session="s")
    await Supervisor(agent).settle()
    assert await agent.rewind("s", before=await first_id(agent), undo=True) == []
    assert (undone, (await agent.session("s")).messages) == (["booked"], ())


def test_an_undo_with_other_parameters_is_refused_when_declared():
    with pytest.raises(ConfigError, match="arguments, result"):
        tool(lambda: "", name="book", undo=lambda booking: None)
