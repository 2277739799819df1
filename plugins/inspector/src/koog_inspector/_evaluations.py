"""The evaluations in a store, read from the entries that koog-evals documents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from koog.errors import FormatError, SessionNotFound
from koog.journal import Entry, SessionInfo, Sessions
from koog_inspector._listing import PAGE_SIZE
from koog_inspector._standing import is_evaluation
from koog_inspector._text import Json, key_of, link_to, preview_of

PREFIX = "koog:evals/"
_RUNS_PREFIX = "evals/"


def evaluation_of(info: SessionInfo) -> Json | None:
    """Return a link to the evaluation that a session is a run of."""
    if not (is_evaluation(info) and info.id.startswith(_RUNS_PREFIX)):
        return None
    return link_to(info.id.split("/")[1])


class Evaluations:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def page(self, cursor: str | None) -> Json:
        page = await self._sessions.list(prefix=PREFIX, limit=PAGE_SIZE, cursor=cursor)
        rows = []
        for info in page.sessions:
            with suppress(SessionNotFound):  # it was deleted just now
                rows.append(await self._summary(info))
        return {"evaluations": rows, "cursor": page.cursor}

    async def follow(self, id: str, after: int) -> Json:
        """Return its summary, and its cases too if it has entries after this one."""
        info = await self._sessions.info(PREFIX + id, follow=False)
        summary = await self._summary(info) | {"entries": info.entries}
        if info.entries == after:
            return summary
        [start, *_] = await self._sessions.records(info.id, "evals:start")
        results = await self._sessions.records(info.id, "evals:result")
        return summary | {"cases": _cases(start.data["cases"], results)}

    async def _summary(self, info: SessionInfo) -> Json:
        starts = await self._sessions.records(info.id, "evals:start")
        if not starts:
            raise FormatError(f"Session {info.id!r} holds no evaluation. Delete it.")
        start = starts[0].data
        # An evaluation that goes on appends more, so only an end that is its last entry counts.
        ends = await self._sessions.records(info.id, "evals:end", after=info.entries - 1)
        end = ends[-1].data if ends else {}
        unfinished = "killed" if info.alive is False else "running"
        return {
            **link_to(info.id.removeprefix(PREFIX)),
            "updated": info.updated,
            "agents": start["agents"],
            "count": len(start["cases"]),
            "repeats": start["repeats"],
            "status": end.get("status", unfinished),
            "totals": end.get("totals"),
            "comparison": end.get("comparison"),
        }


def _cases(names: list[str], results: list[Entry]) -> list[Json]:
    last = {(x.data["case"], x.data["repeat"], x.data["side"]): x.data for x in results}
    runs = defaultdict[int, list[Json]](list)
    for place in sorted(last):
        runs[place[0]].append(_run(last[place]))
    return [{"number": n, "name": name, "runs": runs[n]} for n, name in enumerate(names, 1)]


def _run(result: Mapping[str, Any]) -> Json:
    return {
        **{name: result[name] for name in ("side", "repeat", "status", "seconds", "cost")},
        "key": result["session"] and key_of(result["session"]),
        "note": preview_of(" ".join(result["problems"]) or result["answer"] or ""),
    }
