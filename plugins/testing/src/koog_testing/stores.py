"""The tests that every session store passes. They need pytest, and no async plugin."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec

import pytest

from koog import AIAgent, RunPaused, tool
from koog.errors import ClaimLost, FormatError, SessionBusy, StoreError
from koog.journal import FORMAT_VERSION, Claim, Entry, SessionInfo, Store
from koog_testing._mock import MockClient, call

__all__ = ["StoreContract"]

P = ParamSpec("P")

_IDS = [
    *("a", "A", "a ", " a", "a\0", "a\0b", "a%", "a_", "a*", "a\\", "a/b", "../a", "a\n", "'; --"),
    *("1", "01", "1.0", "\u00e9", "e\u0301", "\ud800", "\udfff", "?", "\ufffd", "\U0010ffff"),
    *("".join(map(chr, range(0x4E00, 0x7000))) + end for end in "xy"),  # long, and hard to compress
]


def _sync(test: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    @functools.wraps(test)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        async def close_afterwards() -> None:
            try:
                await test(*args, **kwargs)
            finally:
                for store in kwargs.values():
                    if isinstance(store, Store):
                        await store.aclose()

        asyncio.run(close_afterwards())

    return run


def _entries(first: int, last: int, text: str = "") -> list[Entry]:
    return [
        Entry(seq, "run", f"/node#{seq}", "test:note", 1_700_000_000.123456 + seq, {"text": text})
        for seq in range(first, last + 1)
    ]


async def _write(store: Store, session: str, entries: list[Entry]) -> int:
    claim = await store.claim(session)
    await claim.append(entries)
    await claim.release()
    return claim.token


async def _ids(store: Store, **options: Any) -> list[str]:
    return [each.id for each in (await store.list(**options)).sessions]


class StoreContract:
    """Subclass this as `TestYourStore`, and add a fixture `open_store`.

    The fixture gives a function that returns a `Store`. Within one test, every call opens the same
    data, as another process would; each test starts with no sessions. That a dead owner's claim
    lapses depends on the store, so test it yourself.
    """

    @pytest.fixture
    def store(self, open_store: Callable[[], Store]) -> Store:
        """The store under test."""
        return open_store()

    @pytest.fixture
    def other(self, open_store: Callable[[], Store]) -> Store:
        """Another handle on the same data."""
        return open_store()

    @_sync
    async def test_entries_come_back_in_order(self, store: Store, other: Store) -> None:
        claim = await store.claim("s")
        await claim.append(_entries(1, 1))
        await claim.append(_entries(2, 120))
        assert await other.read("s") == _entries(1, 120)  # while it is claimed
        await claim.release()
        for after in (0, 9, 119, 120, 500):
            assert await other.read("s", after) == _entries(after + 1, 120)

    @_sync
    async def test_a_session_exists_once_it_has_an_entry(self, store: Store) -> None:
        claim = await store.claim("s")
        await claim.append([])
        assert (await store.read("s"), await _ids(store)) == ([], [])
        await claim.release()
        assert await store.delete("s") is False

    @_sync
    async def test_any_text_comes_back_the_same(self, store: Store, other: Store) -> None:
        texts = ["", "\0", "\ud800 \udfff", "\r\n\u2028", "\\u0000 \"'{,}", "😀", "x" * 10_000_000]
        entries = [
            Entry(seq, text[:9], text[:9], "test:note", 1.5, {text[:9]: text, "n": [2**70, None]})
            for seq, text in enumerate(texts, 1)
        ]
        await _write(store, "s", entries)
        found = await other.read("s")
        assert [a == b for a, b in zip(found, entries, strict=True)] == [True] * len(texts)

    @_sync
    async def test_any_id_names_a_session_of_its_own(self, store: Store) -> None:
        claims = [await store.claim(id) for id in _IDS]
        for number, claim in enumerate(claims):
            await claim.append(_entries(1, 1, str(number)))
            await claim.release()
        assert await _ids(store) == _IDS[::-1]
        for number, id in enumerate(_IDS):
            assert await store.read(id) == _entries(1, 1, str(number))
            assert await _ids(store, prefix=id) == [i for i in _IDS[::-1] if i.startswith(id)]
        assert [await store.delete(id) for id in _IDS] == [True] * len(_IDS)

    @_sync
    async def test_an_append_out_of_sequence_stores_nothing(self, store: Store) -> None:
        claim = await store.claim("s")
        await claim.append(_entries(1, 2))
        for wrong in (_entries(4, 4), _entries(2, 3), _entries(3, 3) + _entries(5, 5)):
            with pytest.raises(StoreError) as caught:
                await claim.append(wrong)
            assert not isinstance(caught.value, ClaimLost)
        assert await store.read("s") == _entries(1, 2)
        await claim.append(_entries(3, 3))
        await claim.release()
        assert await store.read("s") == _entries(1, 3)

    @_sync
    async def test_a_newer_format_is_refused(self, store: Store) -> None:
        await _write(store, "s", [_entries(1, 1)[0]._replace(version=FORMAT_VERSION + 1)])
        with pytest.raises(FormatError):
            await store.read("s")

    @_sync
    async def test_a_session_has_one_owner(self, store: Store, other: Store) -> None:
        claims = [each.claim("s") for each in (store, other) * 8]
        outcomes = await asyncio.gather(*claims, return_exceptions=True)
        assert sum(isinstance(each, SessionBusy) for each in outcomes) == 15
        [winner] = [each for each in outcomes if isinstance(each, Claim)]
        await winner.append(_entries(1, 1))
        with pytest.raises(SessionBusy):
            await other.delete("s")
        await winner.release()
        assert await _write(other, "s", _entries(2, 2)) > winner.token

    @_sync
    async def test_a_released_claim_has_no_power(self, store: Store, other: Store) -> None:
        old = await store.claim("s")
        await old.release()
        with pytest.raises(ClaimLost):
            await old.append(_entries(1, 1, "old"))
        new = await other.claim("s")
        await old.release()
        with pytest.raises(SessionBusy):
            await store.claim("s")
        with pytest.raises(ClaimLost):
            await old.append(_entries(1, 1, "old"))
        await new.append(_entries(1, 1, "new"))
        await new.release()
        assert await store.read("s") == _entries(1, 1, "new")

    @_sync
    async def test_a_cancelled_append_is_whole_or_absent(self, store: Store, other: Store) -> None:
        claim = await store.claim("s")
        appending = asyncio.create_task(claim.append(_entries(1, 50)))
        await asyncio.sleep(0)
        appending.cancel()
        await asyncio.wait([appending])
        await claim.release()
        successor = await other.claim("s")
        found = await other.read("s")
        assert found in ([], _entries(1, 50))
        await successor.append(_entries(len(found) + 1, 60))  # nothing lands after the release
        await successor.release()

    @_sync
    async def test_deleting_frees_the_id(self, store: Store) -> None:
        await _write(store, "kept", _entries(1, 1))
        token = await _write(store, "s", _entries(1, 3, "old"))
        assert [await store.delete("s"), await store.delete("s")] == [True, False]
        assert (await store.read("s"), await _ids(store)) == ([], ["kept"])
        assert await _write(store, "s", _entries(1, 1, "new")) > token
        assert await store.read("s") == _entries(1, 1, "new")

    @_sync
    async def test_pages_hold_still_while_sessions_change(self, store: Store) -> None:
        for id in "cadbe":
            await _write(store, id, _entries(1, 1))
        first = await store.list(limit=2)
        assert [each.id for each in first.sessions] == ["e", "b"]
        await _write(store, "new", _entries(1, 1))
        await _write(store, "d", _entries(2, 3))
        await store.delete("b")
        rest = await store.list(limit=3, cursor=first.cursor)
        assert ([each.id for each in rest.sessions], rest.cursor) == (["d", "a", "c"], None)
        start, _, end = _entries(1, 3)
        assert rest.sessions[0] == SessionInfo("d", start.time, end.time, 3)

    @_sync
    async def test_a_bad_page_is_refused(self, store: Store) -> None:
        with pytest.raises(StoreError):
            await store.list(limit=0)
        with pytest.raises(StoreError):
            await store.list(cursor="not a cursor")

    @_sync
    async def test_500_sessions_are_written_at_once(self, store: Store) -> None:
        ids = [f"s{number}" for number in range(500)]
        claims = await asyncio.gather(*map(store.claim, ids))
        appends = [
            claim.append(_entries(2 if number == 250 else 1, 2, ids[number]))
            for number, claim in enumerate(claims)
        ]
        outcomes = await asyncio.gather(*appends, return_exceptions=True)
        await asyncio.gather(*[claim.release() for claim in claims])
        assert isinstance(outcomes.pop(250), StoreError)  # and it fails no other
        assert outcomes == [None] * 499
        del ids[250]
        assert await asyncio.gather(*map(store.read, ids)) == [_entries(1, 2, id) for id in ids]

    @_sync
    async def test_it_works_on_any_loop_and_after_closing(self, store: Store) -> None:
        await _write(store, "s", _entries(1, 1))
        for seq in (2, 3):
            await asyncio.to_thread(asyncio.run, _write(store, "s", _entries(seq, seq)))
        await store.aclose()
        await store.aclose()
        assert await store.read("s") == _entries(1, 3)

    @_sync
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
