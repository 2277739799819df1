"""The tests that a store with a `SessionIndex` passes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pytest

from koog import AIAgent, RunPaused, tool
from koog.errors import StoreError
from koog.journal import Entry, IndexHit, IndexRow, IndexUpdate, Store
from koog_testing._mock import MockClient, call
from koog_testing._store_fixtures import WithStores, in_a_loop, notes, write

_LOW = -(2**63)
_HIGH = 2**63 - 1


async def _commit(store: Store, session: str, entries: Sequence[Entry], **update: Any) -> None:
    claim = await store.claim(session)
    try:
        claim.stage_index_update(IndexUpdate(**update))
        await claim.append(entries)
    finally:
        await claim.release()


async def _search(store: Store, *labels: int, **options: Any) -> list[IndexHit]:
    options = {"prefix": "", "by_time": True, "after": None, "limit": 100, **options}
    return await store.session_index().search(labels, **options)


async def _found(store: Store, *labels: int, **options: Any) -> list[str]:
    return [hit.id for hit in await _search(store, *labels, **options)]


class IndexContract(WithStores):
    """Subclass this as you do `StoreContract`, once your store has `session_index`."""

    @in_a_loop
    async def test_a_row_has_the_last_summary(self, store: Store, other: Store) -> None:
        first, second, third = notes(1, 3)
        await _commit(store, "s\0\ud800", [first], summary="one", labels={1: 1.0})
        await _commit(store, "s\0\ud800", [second], summary="two", labels={1: 1.0})
        await _commit(store, "s\0\ud800", [third])
        rows = await other.session_index().rows(["s\0\ud800", "missing"])
        assert rows == [IndexRow("s\0\ud800", first.time, third.time, 3, "two", False)]
        assert await other.session_index().outdated() == []

    @in_a_loop
    async def test_a_row_is_alive_while_it_is_claimed(self, store: Store, other: Store) -> None:
        await write(store, "s", notes(1, 1))
        claim = await store.claim("s")
        unwritten = await store.claim("new")
        assert [row.alive for row in await other.session_index().rows(["s", "new"])] == [True]
        await claim.release()
        await unwritten.release()
        assert [row.alive for row in await other.session_index().rows(["s"])] == [False]

    @in_a_loop
    async def test_an_append_without_an_update_is_outdated_until_repaired(
        self, store: Store
    ) -> None:
        index = store.session_index()
        await _commit(store, "s", notes(1, 1), summary="old", labels={1: 1.0})
        await write(store, "s", notes(2, 2))
        await index.repair("s", 1, IndexUpdate(summary="late", labels={2: 1.0}))
        assert await index.outdated() == ["s"]
        assert [row.summary for row in await index.rows(["s"])] == [None]
        await index.repair("s", 2, IndexUpdate(summary="new", labels={3: 1.0}))
        assert await index.outdated() == []
        assert [await _found(store, label) for label in (1, 2, 3)] == [[], [], ["s"]]

    @in_a_loop
    async def test_a_refused_append_changes_nothing(self, store: Store) -> None:
        index = store.session_index()
        await _commit(store, "s", notes(1, 1), summary="kept", labels={1: 1.0})
        await index.post("s", "item", queue=0, due=0)
        taken = [item.number for item in await index.inbox("s")]
        update = {"summary": "no", "labels": {2: 1.0}, "snapshot": "no", "marks": [(1, 1)]}
        with pytest.raises(StoreError):
            await _commit(store, "s", notes(5, 5), taken=taken, **update)
        assert [row.summary for row in await index.rows(["s"])] == ["kept"]
        assert (await _found(store, 2), await index.snapshot("s")) == ([], None)
        assert len(await index.inbox("s")) == 1

    @in_a_loop
    async def test_a_search_filters_sorts_and_pages(self, store: Store, other: Store) -> None:
        times = {"a/1": 30.5, "b/2": 10.5, "a/3": 20.5, "a/4": 20.5, "a%": 5.5}
        for id, time in times.items():
            labels = {_LOW: time} if id == "a/3" else {_LOW: time, _HIGH: time}
            await _commit(store, id, notes(1, 1), summary="", labels=labels)
        assert await _found(other, _LOW) == ["a/1", "a/4", "a/3", "b/2", "a%"]
        assert await _found(other, _LOW, by_time=False) == list(times)[::-1]
        assert await _found(other, _LOW, _HIGH, prefix="a/") == ["a/1", "a/4"]
        assert await _found(other, _HIGH, prefix="a%") == ["a%"]
        assert await _found(other, _LOW, 7) == []
        for by_time in (True, False):
            whole = await _search(other, _LOW, by_time=by_time)
            assert [hit.time for hit in whole] == [times[hit.id] for hit in whole]
            for at, hit in enumerate(whole, 1):
                page = await _search(other, _LOW, by_time=by_time, after=hit, limit=2)
                assert page == whole[at : at + 2]

    @in_a_loop
    async def test_marks_find_entries(self, store: Store, other: Store) -> None:
        entries = notes(1, 9)
        marks = [(_LOW, 2), (_LOW, 4), (_HIGH, 4), (_HIGH, 5)]
        await _commit(store, "other", entries, marks=[(_LOW, 3)])
        await _commit(store, "s", entries[:8], snapshot="old", marks=marks)
        await _commit(store, "s", entries[8:], snapshot="new", marks=[(_LOW, 2), (_LOW, 7)])
        index = other.session_index()
        assert await index.snapshot("s") == "new"

        async def seqs(*marks: int, before: int = _HIGH, limit: int = _HIGH) -> list[int]:
            found = await index.find("s", marks, before=before, limit=limit)
            assert found == [entries[entry.seq - 1] for entry in found]
            return [entry.seq for entry in found]

        assert await seqs(_LOW) == [7, 4, 2]
        assert await seqs(_LOW, _HIGH) == [7, 5, 4, 2]
        assert await seqs(_LOW, _HIGH, before=7, limit=2) == [5, 4]
        assert await seqs(0) == []

    @in_a_loop
    async def test_an_inbox_keeps_order_and_needs_no_claim(
        self, store: Store, other: Store
    ) -> None:
        index = other.session_index()
        await _commit(store, "s", notes(1, 1), summary="", labels={1: 1.0})
        claim = await store.claim("s")
        for text in "aab":
            await index.post("s", text, queue=0, due=0)
        await claim.release()
        items = await index.inbox("s")
        assert [item.text for item in items] == ["a", "a", "b"]
        assert await index.outdated() == ["s"]
        await _commit(store, "s", notes(2, 2), taken=[items[0].number, items[2].number])
        assert await index.inbox("s") == [items[1]]

    @in_a_loop
    async def test_items_are_found_by_queue_and_due_time(self, store: Store, other: Store) -> None:
        index = store.session_index()
        await _commit(store, "a", notes(1, 1), summary="", labels={1: 1.0})
        for session, due in ("a", 5.0), ("new", 2.0), ("a", None), ("a", 2.0):
            await other.session_index().post(session, "item", queue=-7, due=due)
        await index.post("a", "item", queue=8, due=1.0)
        hits = await index.due(-7, after=None, limit=9)
        assert [(hit.time, hit.id) for hit in hits] == [(2.0, "new"), (2.0, "a"), (5.0, "a")]
        assert await index.due(-7, after=hits[0], limit=1) == [hits[1]]
        assert await index.outdated() == []

        first, held, *rest = await index.inbox("a")
        await index.refile([first._replace(due=None), held._replace(session="b", queue=8, due=3.0)])
        await index.discard([row.number for row in rest] + [first.number + 1000])
        assert await index.inbox("a") == [first._replace(due=None)]
        assert await index.due(8, after=None, limit=9) == [IndexHit(3.0, held.number, "b")]
        assert [row.text for row in await index.inbox("b")] == ["item"]

    @in_a_loop
    async def test_deleting_leaves_nothing_in_the_index(self, store: Store) -> None:
        index = store.session_index()
        update = {"summary": "", "labels": {1: 1.0}, "snapshot": "state", "marks": [(1, 1)]}
        await _commit(store, "s", notes(1, 1), **update)
        await index.post("s", "item", queue=0, due=0)
        await store.delete("s")
        assert await index.rows(["s"]) == []
        await write(store, "s", notes(1, 1))
        assert (await index.snapshot("s"), await index.inbox("s")) == (None, [])
        assert await index.find("s", [1], before=9, limit=9) == []
        assert await _found(store, 1) == []

    @in_a_loop
    async def test_an_agent_lists_pages_and_erases(self, store: Store, other: Store) -> None:
        pay = tool(lambda: "paid", name="pay", needs_approval=True)
        client = MockClient([*map(str, range(20)), call("pay")])
        agent = AIAgent(client, model="mock:m", tools=[pay], store=store)
        for number in range(20):
            await agent.run(f"say {number}", session="acme/1", request_id=str(number))
        fork = await agent.fork("acme/1")
        with pytest.raises(RunPaused):
            await agent.run("pay", session="acme/2", metadata={"owner": "staff"})

        reader = agent.replace(store=other)
        assert await other.session_index().snapshot("acme/1")
        assert await reader.run("again", session="acme/1", request_id="3") == "3"
        history = await reader.sessions.history("acme/1", limit=100)
        assert history == list((await reader.session("acme/1")).messages)
        page = await reader.sessions.list(prefix="acme/", status="paused", where={"owner": "staff"})
        assert [(each.id, each.pending[0].tool) for each in page.sessions] == [("acme/2", "pay")]
        assert await reader.sessions.erase("acme/1") == ["acme/1", fork]
        page = await reader.sessions.list(order="updated")
        assert [each.id for each in page.sessions] == ["acme/2"]
