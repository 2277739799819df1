"""The tests that every session store passes. They need pytest, and no async plugin."""

from __future__ import annotations

import asyncio
from typing import Any

import pytest

from koog import AIAgent, RunPaused, tool
from koog.errors import ClaimLost, FormatError, SessionBusy, StoreError
from koog.journal import FORMAT_VERSION, Claim, Entry, SessionInfo, Store
from koog_testing._index_contract import IndexContract
from koog_testing._mock import MockClient, call
from koog_testing._store_fixtures import WithStores, in_a_loop, notes, write

__all__ = ["IndexContract", "StoreContract"]


_IDS = [
    *("a", "A", "a ", " a", "a\0", "a\0b", "a%", "a_", "a*", "a\\", "a/b", "../a", "a\n", "'; --"),
    *("1", "01", "1.0", "\u00e9", "e\u0301", "\ud800", "\udfff", "?", "\ufffd", "\U0010ffff"),
    *("".join(map(chr, range(0x4E00, 0x7000))) + end for end in "xy"),  # long, and hard to compress
]


async def _ids(store: Store, **options: Any) -> list[str]:
    return [each.id for each in (await store.list(**options)).sessions]


class StoreContract(WithStores):
    """Subclass this as `TestYourStore`, and add a fixture `open_store`.

    The fixture gives a function that returns a `Store`. Within one test, every call opens the same
    data, as another process would; each test starts with no sessions. That a dead owner's claim
    lapses depends on the store, so test it yourself.
    """

    @in_a_loop
    async def test_entries_come_back_in_order(self, store: Store, other: Store) -> None:
        claim = await store.claim("s")
        await claim.append(notes(1, 1))
        await claim.append(notes(2, 120))
        assert await other.read("s") == notes(1, 120)  # while it is claimed
        await claim.release()
        for after in (0, 9, 119, 120, 500):
            assert await other.read("s", after) == notes(after + 1, 120)

    @in_a_loop
    async def test_a_session_exists_once_it_has_an_entry(self, store: Store) -> None:
        claim = await store.claim("s")
        await claim.append([])
        assert (await store.read("s"), await _ids(store)) == ([], [])
        await claim.release()
        assert await store.delete("s") is False

    @in_a_loop
    async def test_any_text_comes_back_the_same(self, store: Store, other: Store) -> None:
        texts = ["", "\0", "\ud800 \udfff", "\r\n\u2028", "\\u0000 \"'{,}", "😀", "x" * 10_000_000]
        entries = [
            Entry(seq, text[:9], text[:9], "test:note", 1.5, {text[:9]: text, "n": [2**70, None]})
            for seq, text in enumerate(texts, 1)
        ]
        await write(store, "s", entries)
        found = await other.read("s")
        assert [a == b for a, b in zip(found, entries, strict=True)] == [True] * len(texts)

    @in_a_loop
    async def test_any_id_names_a_session_of_its_own(self, store: Store) -> None:
        claims = [await store.claim(id) for id in _IDS]
        for number, claim in enumerate(claims):
            await claim.append(notes(1, 1, str(number)))
            await claim.release()
        assert await _ids(store) == _IDS[::-1]
        for number, id in enumerate(_IDS):
            assert await store.read(id) == notes(1, 1, str(number))
            assert await _ids(store, prefix=id) == [i for i in _IDS[::-1] if i.startswith(id)]
        assert [await store.delete(id) for id in _IDS] == [True] * len(_IDS)

    @in_a_loop
    async def test_an_append_out_of_sequence_stores_nothing(self, store: Store) -> None:
        claim = await store.claim("s")
        await claim.append(notes(1, 2))
        for wrong in (notes(4, 4), notes(2, 3), notes(3, 3) + notes(5, 5)):
            with pytest.raises(StoreError) as caught:
                await claim.append(wrong)
            assert not isinstance(caught.value, ClaimLost)
        assert await store.read("s") == notes(1, 2)
        await claim.append(notes(3, 3))
        await claim.release()
        assert await store.read("s") == notes(1, 3)

    @in_a_loop
    async def test_a_newer_format_is_refused(self, store: Store) -> None:
        await write(store, "s", [notes(1, 1)[0]._replace(version=FORMAT_VERSION + 1)])
        with pytest.raises(FormatError):
            await store.read("s")

    @in_a_loop
    async def test_a_session_has_one_owner(self, store: Store, other: Store) -> None:
        claims = [each.claim("s") for each in (store, other) * 8]
        outcomes = await asyncio.gather(*claims, return_exceptions=True)
        assert sum(isinstance(each, SessionBusy) for each in outcomes) == 15
        [winner] = [each for each in outcomes if isinstance(each, Claim)]
        await winner.append(notes(1, 1))
        with pytest.raises(SessionBusy):
            await other.delete("s")
        await winner.release()
        assert await write(other, "s", notes(2, 2)) > winner.token

    @in_a_loop
    async def test_a_released_claim_has_no_power(self, store: Store, other: Store) -> None:
        old = await store.claim("s")
        await old.release()
        with pytest.raises(ClaimLost):
            await old.append(notes(1, 1, "old"))
        new = await other.claim("s")
        await old.release()
        with pytest.raises(SessionBusy):
            await store.claim("s")
        with pytest.raises(ClaimLost):
            await old.append(notes(1, 1, "old"))
        await new.append(notes(1, 1, "new"))
        await new.release()
        assert await store.read("s") == notes(1, 1, "new")

    @in_a_loop
    async def test_a_cancelled_append_is_whole_or_absent(self, store: Store, other: Store) -> None:
        claim = await store.claim("s")
        appending = asyncio.create_task(claim.append(notes(1, 50)))
        await asyncio.sleep(0)
        appending.cancel()
        await asyncio.wait([appending])
        await claim.release()
        successor = await other.claim("s")
        found = await other.read("s")
        assert found in ([], notes(1, 50))
        await successor.append(notes(len(found) + 1, 60))  # nothing lands after the release
        await successor.release()

    @in_a_loop
    async def test_deleting_frees_the_id(self, store: Store) -> None:
        await write(store, "kept", notes(1, 1))
        token = await write(store, "s", notes(1, 3, "old"))
        assert [await store.delete("s"), await store.delete("s")] == [True, False]
        assert (await store.read("s"), await _ids(store)) == ([], ["kept"])
        assert await write(store, "s", notes(1, 1, "new")) > token
        assert await store.read("s") == notes(1, 1, "new")

    @in_a_loop
    async def test_pages_hold_still_while_sessions_change(self, store: Store) -> None:
        for id in "cadbe":
            await write(store, id, notes(1, 1))
        first = await store.list(limit=2)
        assert [each.id for each in first.sessions] == ["e", "b"]
        await write(store, "new", notes(1, 1))
        await write(store, "d", notes(2, 3))
        await store.delete("b")
        rest = await store.list(limit=3, cursor=first.cursor)
        assert ([each.id for each in rest.sessions], rest.cursor) == (["d", "a", "c"], None)
        start, _, end = notes(1, 3)
        assert rest.sessions[0] == SessionInfo("d", start.time, end.time, 3)

    @in_a_loop
    async def test_a_bad_page_is_refused(self, store: Store) -> None:
        with pytest.raises(StoreError):
            await store.list(limit=0)
        with pytest.raises(StoreError):
            await store.list(cursor="not a cursor")

    @in_a_loop
    async def test_500_sessions_are_written_at_once(self, store: Store) -> None:
        ids = [f"s{number}" for number in range(500)]
        claims = await asyncio.gather(*map(store.claim, ids))
        appends = [
            claim.append(notes(2 if number == 250 else 1, 2, ids[number]))
            for number, claim in enumerate(claims)
        ]
        outcomes = await asyncio.gather(*appends, return_exceptions=True)
        await asyncio.gather(*[claim.release() for claim in claims])
        assert isinstance(outcomes.pop(250), StoreError)  # and it fails no other
        assert outcomes == [None] * 499
        del ids[250]
        assert await asyncio.gather(*map(store.read, ids)) == [notes(1, 2, id) for id in ids]

    @in_a_loop
    async def test_it_works_on_any_loop_and_after_closing(self, store: Store) -> None:
        await write(store, "s", notes(1, 1))
        for seq in (2, 3):
            await asyncio.to_thread(asyncio.run, write(store, "s", notes(seq, seq)))
        await store.aclose()
        await store.aclose()
        assert await store.read("s") == notes(1, 3)

    @in_a_loop
    async def test_an_agent_pauses_and_another_resumes(self, store: Store, other: Store) -> None:
        refunds: list[int] = []

        @tool(needs_approval=True)
        def refund(order: int) -> str:
            """Refund an order."""
            refunds.append(order)
            return "refunded"

        client = MockClient([call("refund", order=17), "Done."])
        with pytest.raises(RunPaused) as paused:
            await AIAgent(client, model="mock:m", tools=[refund], store=store).run("x", session="s")
        later = AIAgent(client, model="mock:m", tools=[refund], store=other)
        assert await later.resume("s", decisions={paused.value.pending[0].id: True}) == "Done."
        assert (refunds, len(client.requests)) == ([17], 2)
