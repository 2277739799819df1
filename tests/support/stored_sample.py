"""Sessions in each stored format, and what they must go on meaning in every later release.

The samples in tests/samples/ are never rewritten. For a new format or schema, add a pair:

    cd tests && python -m support.stored_sample 2
"""

import asyncio
import contextlib
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Approve,
    Attachment,
    Message,
    RunPaused,
    ToolContext,
    Usage,
    tool,
)
from koog.errors import ModelRefused
from koog.journal import FORMAT_VERSION
from koog_supervisor import Supervisor
from koog_testing import MockClient, call
from support.reaching import agent_with, said

FOLDER = Path(__file__).parent.parent / "samples"
PICTURE = Attachment("image/png", b"\x89PNG")
ODD_ID = "odd \0 \ud800 id"


def agent(store, script, effects):
    @tool(needs_approval=True)
    def refund(order: int) -> str:
        """Refund an order."""
        effects.append(order)
        return f"refunded {order}"

    async def work(session, value):
        session.set("ticket", await session.step("ticket", lambda: effects.append("ticket") or 7))
        with contextlib.suppress(ZeroDivisionError):
            await session.step("share", lambda: effects.append("share") or 1 / 0)
        await session.call_tool("clock")
        session.append(value)
        while (reply := await session.request_llm()).tool_calls:
            await session.execute_tools(reply)
        return reply

    strategy = AIAgentStrategy("sample").node("work", work)
    strategy.edge(START_NODE, "work").edge("work", FINISH_NODE)
    client = MockClient(script)
    tools = [refund, tool(lambda: effects.append("clock"), name="clock")]
    return AIAgent(client, model="mock:m", tools=tools, strategy=strategy, store=store)


async def write(store):
    refusal = Message("assistant", (), "refusal", Usage(5, 1))
    done = Message("assistant", ["Done."], "stop", Usage(30, 2))
    script = [call("refund", order=1), done, refusal, call("refund", order=2), "Left.", "Hi."]
    writer = agent(store, [*script, call("refund", order=3)], [])
    try:
        await writer.run(["Refund 1.", PICTURE], session="old", metadata={"tenant": "acme"})
    except RunPaused as paused:
        await writer.resume("old", decisions={paused.pending[0].id: True})
    with contextlib.suppress(ModelRefused):
        await writer.run("Something refused.", session="old")
    with contextlib.suppress(RunPaused):
        await writer.run("Refund 2.", session="old")
    await writer.run("Leave it.", session="old", discard_pending=True)
    async with writer.edit("old") as edit:
        await edit.new_thread([Message.user("A summary.")])
    await writer.run("Text with \0 and \ud800.", session=ODD_ID)
    with contextlib.suppress(RunPaused):
        await writer.run("Refund 3.", session="paused", request_id="r1")
    await write_waits(store)


def waiting_agent(store, effects):
    """For what format 2 added."""

    @tool(idempotent=True)
    async def collect(context: ToolContext) -> str:
        await context.sleep(0)
        return await context.wait_for("paid")

    def later(cents: int = 9) -> str:
        effects.append(cents)
        return "refunded"

    def undo(arguments, result):
        effects.append(f"undo {arguments['cents']}")

    refund = tool(later, name="refund", needs_approval=True, approver="staff", background=True)
    book = tool(later, name="book", undo=undo)
    return agent_with(collect, refund, book, store=store, name="waiting")


async def write_waits(store):
    writer = waiting_agent(store, [])
    for _ in range(2):
        await writer.run("do book", session="waits/booked")
    last = (await writer.sessions.history("waits/booked"))[-4]
    await writer.rewind("waits/booked", before=last.id, undo=True)
    await writer.run("do refund", session="waits/paid")
    await writer.sessions.send("waits/paid", "do collect")
    await Supervisor(writer).settle()
    await writer.sessions.send("waits/paid", "Thanks.")
    await writer.sessions.signal("waits/paid", "paid", "in full")


async def check_waits(store):
    effects = []
    reader = waiting_agent(store, effects)
    [info] = (await reader.sessions.list(approver="staff")).sessions
    approval = Approve(arguments={"cents": 5})
    await reader.resume(info.id, decisions={info.pending[0].id: approval})
    await Supervisor(reader).settle()
    texts = await said(reader, "waits/paid")
    assert texts[2:6] == ["do collect", "Result: in full", "Thanks.", "Heard: Thanks."]
    assert texts[6].endswith("refunded")
    first = (await reader.sessions.history("waits/booked"))[0]
    assert await reader.rewind("waits/booked", before=first.id, undo=True) == []
    assert effects == [5, "undo 9"]


async def check(store, version=FORMAT_VERSION):
    effects = []
    reader = agent(store, ["Refunded.", "Hello."], effects)
    ids = [each.id for each in (await store.list()).sessions if "/" not in each.id]
    assert [id.partition("~")[0] for id in ids] == ["paused", ODD_ID, "old", "old"]

    old = await reader.sessions.get("old", follow=False)
    texts = ["Refund 1.", "Done.", "Refund 2.", "Leave it.", "Left."]
    assert [m.text for m in old.messages if m.text and not m.tool_results] == texts
    assert [r.outcome for m in old.messages for r in m.tool_results] == ["ok", "not_run"]
    assert list(old.messages[0].attachments) == [PICTURE]
    assert (old.metadata["tenant"], old.usage.total_tokens) == ("acme", 38)
    thread = await reader.session("old")
    assert (thread.id, thread.parent_thread_id) == (ids[2], "old")
    assert [m.text for m in thread.messages] == ["A summary."]
    assert (await reader.session(ODD_ID)).messages[0].text == "Text with \0 and \ud800."

    [pending] = (await reader.session("paused")).pending
    assert await reader.resume("paused", decisions={pending.id: True}) == "Refunded."
    assert effects == [3]
    assert await reader.run("Hello.", session="new") == "Hello."
    if version >= 2:
        await check_waits(store)


async def _fill(store):
    async with store:
        await write(store)


def _dump(version):
    from koog_postgres import PostgresStore
    from koog_sqlite import SQLiteStore
    from support.postgres import PostgresServer

    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_fill(SQLiteStore(f"sqlite:///{folder}/sample.db")))
        with contextlib.closing(sqlite3.connect(f"{folder}/sample.db")) as connection:
            (FOLDER / f"sqlite-{version}.sql").write_text("\n".join([*connection.iterdump(), ""]))
    with PostgresServer() as server:
        asyncio.run(_fill(PostgresStore(url := server.database())))
        lines = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        kept = [x for x in lines.splitlines() if x and not x.startswith(("--", "\\", "SET "))]
        (FOLDER / f"postgres-{version}.sql").write_text("\n".join([*kept, ""]))


if __name__ == "__main__":
    _dump(int(sys.argv[1]))
