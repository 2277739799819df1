"""Reading a store for a page that asks again every second."""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from koog import PendingCall, SessionStatus
from koog.errors import FormatError, SessionNotFound, UnsupportedError
from koog.journal import Entry, SessionInfo, SessionPage, Sessions, Store
from koog_inspector._timeline import Json, Timeline, as_text

PAGE_SIZE = 50
MAX_SCANNED = 500
_INTERNAL = "koog:"


def key_of(session: str) -> str:
    """Any text can be an id, so the page refers to sessions in plain ASCII."""
    return quote(session, safe="", errors="surrogatepass")


class _Recent(dict[Hashable, Any]):
    """Keeps the last `size` values that were put."""

    def __init__(self, size: int) -> None:
        self._size = size

    def put(self, key: Hashable, value: Any) -> Any:
        self.pop(key, None)
        self[key] = value
        if len(self) > self._size:
            del self[next(iter(self))]
        return value


class Reader:
    def __init__(self, store: Store) -> None:
        self._store, self._sessions = store, Sessions(store)
        self._timelines, self._summaries, self._matches = _Recent(8), _Recent(5000), _Recent(20_000)

    async def search(self, prefix: str, words: str, status: str, cursor: str | None) -> Json:
        """Return a page of matches, or as many as are among the next `MAX_SCANNED` sessions."""
        found, words = list[Json](), words.strip().casefold()
        for _ in range(MAX_SCANNED // PAGE_SIZE):
            page = await self._page(prefix, status, cursor)
            for info in page.sessions:
                if not info.id.startswith(_INTERNAL):
                    try:
                        row = await self._row(info)
                        is_shown = status in ("", row["status"])
                        if is_shown and await self._mentions(info, row, words):
                            found.append(row)
                    except SessionNotFound:
                        pass  # it was deleted just now
            if (cursor := page.cursor) is None or len(found) >= PAGE_SIZE:
                break
        return {"sessions": found, "cursor": cursor}

    async def _page(self, prefix: str, status: str, cursor: str | None) -> SessionPage:
        """Have the index narrow a search by status, if the store has one."""
        query: Json = {"limit": PAGE_SIZE, "cursor": cursor, "prefix": prefix}
        stored_as = SessionStatus.RUNNING if status == "forked" else status
        if stored_as in list(SessionStatus):
            with suppress(UnsupportedError):
                return await self._sessions.list(status=stored_as, **query)
        return await self._sessions.list(**query)

    async def _row(self, info: SessionInfo) -> Json:
        if info.status is None:  # the store has no index, or the session is damaged
            return {k: v for k, v in (await self._summary(info)).items() if k != "pending"}
        is_child = bool(info.metadata.get("parent_thread_id"))
        status = await self._status(info, info.status, is_child=is_child)
        return _identity(info) | {"status": status, "title": info.title}

    async def _status(self, info: SessionInfo, status: SessionStatus, *, is_child: bool) -> str:
        """A fork of an unfinished run is not running until someone resumes it."""
        if is_child and status is SessionStatus.RUNNING:
            tail = await self._store.read(info.id, info.entries - 1)
            if tail and not tail[-1].run:
                return "forked"
        return str(status)

    async def follow(self, session: str, after: int) -> Json:
        """Return the session's summary, and the steps and runs that changed after an entry."""
        timeline = await self.timeline(session)
        assert timeline.last is not None
        changes, last = timeline.since(after), timeline.last
        summary = await self._summary(SessionInfo(session, timeline.created, last.time, last.seq))
        if summary["status"] == "unreadable":
            raise FormatError(summary["error"])
        return {"session": summary, **changes}

    async def timeline(self, session: str) -> Timeline:
        timeline: Timeline | None = self._timelines.get(session)
        last = timeline.last if timeline else None
        entries = await self._store.read(session, last.seq - 1) if last else []
        if not (timeline and last and entries and entries[0].time == last.time):
            timeline, entries = Timeline(), await self._sessions.entries(session)  # or made anew
        self._timelines.pop(session, None)  # a failure leaves no half-read one behind
        await _extend(timeline, session, entries)
        self._timelines.put(session, timeline)
        return timeline

    async def _summary(self, info: SessionInfo) -> Json:
        known: Json | None = self._summaries.get(info.id)
        if known and (known["entries"], known["updated"]) == (info.entries, info.updated):
            return known
        summary = _identity(info)
        try:
            session = await self._sessions.get(info.id, follow=False)
        except FormatError as error:
            summary |= {"status": "unreadable", "error": str(error), "title": None}
        else:
            parent = session.parent_thread_id
            summary |= {
                "status": await self._status(info, session.status, is_child=bool(parent)),
                "title": session.title,
                "error": session.error,
                "input_tokens": session.usage.input_tokens,
                "output_tokens": session.usage.output_tokens,
                "parent": parent and {"id": parent, "key": key_of(parent)},
                "pending": [_pending(each) for each in session.pending],
            }
        self._summaries.put(info.id, summary)
        return summary

    async def _mentions(self, info: SessionInfo, summary: Json, words: str) -> bool:
        if words in f"{info.id}\n{summary['title'] or ''}".casefold():
            return True
        if summary["status"] == "unreadable":
            return False
        if (known := self._matches.get((info, words))) is None:
            await _extend(timeline := Timeline(), info.id, await self._sessions.entries(info.id))
            known = self._matches.put((info, words), timeline.mentions(words))
        return bool(known)


def _identity(info: SessionInfo) -> Json:
    times = {"created": info.created, "updated": info.updated}
    return {"id": info.id, "key": key_of(info.id), "entries": info.entries, **times}


async def _extend(timeline: Timeline, session: str, entries: Sequence[Entry]) -> None:
    for entry in entries:
        try:
            timeline.add(entry)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise FormatError(
                f"Entry {entry.seq} of session {session!r} is damaged. Restore a backup."
            ) from error
        if not entry.seq % 256:
            await asyncio.sleep(0)


def _pending(call: PendingCall) -> Json:
    """Whole, however long: a person must be able to read all that they approve."""
    shown = {"tool": call.tool, "kind": call.kind, "prompt": call.prompt}
    return {"id": call.id, "arguments": as_text(call.arguments), **shown}
