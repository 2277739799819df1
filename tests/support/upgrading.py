"""Checks of an upgrade from schema 1, and of erasing, that both databases must pass."""

import json

from koog import AIAgent
from koog.journal import Sessions
from koog_testing import MockClient
from release.stories import SAMPLES

EXPORTS = {
    json.loads(export.partition("\n")[0])["session"]: export.strip().splitlines()[1:]
    for export in (SAMPLES / "exports.jsonl").read_text().split("\n\n")
}


async def check_all_is_there_and_indexed(store):
    sessions = Sessions(store)
    listed = (await sessions.list(order="updated", limit=1000)).sessions
    assert len(listed) == sum(not id.startswith("koog:") for id in EXPORTS)
    for info in listed:
        session = await sessions.get(info.id, follow=False)
        assert (info.status, info.pending) == (session.status, session.pending)
    paused = (await sessions.list(status="paused")).sessions
    assert "PausedInSubAgent" in [each.id for each in paused]
    assert await store.session_index().outdated() == []


async def check_erasing(store, dump):
    """`dump` returns all that the tables hold, as text."""
    agent = AIAgent(MockClient(lambda _: "zebra"), model="mock:m", store=store, keep_requests=True)
    for number in range(12):
        await agent.run(
            "zebra", session="s", request_id=f"zebra{number}", metadata={"zebra": "zebra"}
        )
    await agent.fork("s")
    async with agent.edit("s") as edit:
        await edit.new_thread(edit.messages)
    await agent.sessions.send("s", "zebra")
    assert "zebra" in dump()
    assert len(await agent.sessions.erase("s")) == 3
    assert "zebra" not in dump()
