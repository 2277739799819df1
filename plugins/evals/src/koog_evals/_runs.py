"""A stored conversation, read as runs and their calls. docs/journal-format.md has the entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import attrs

from koog import Message, ToolCall, ToolResult
from koog.journal import Charge, Entry, EntryPath, Sessions

ANSWERED = "evals:answered"
"""The type of the entry that says which recorded call answered for a tool."""


@attrs.frozen
class StoredCall:
    call: ToolCall
    result: ToolResult | None
    path: EntryPath
    """Where its result is. It is empty without one."""
    reached_tool: bool
    """Whether the tool, a person or the record had it, and not only the checks before them."""

    @property
    def was_made(self) -> bool:
        """An interceptor may also carry a call out, and then only its result shows that."""
        return self.reached_tool or (self.result is not None and not self.result.is_error)


@attrs.frozen
class StoredRun:
    entries: Sequence[Entry]
    charges: Sequence[Charge]

    def of_type(self, *types: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.type in types]

    @property
    def input(self) -> str | Message:
        given = self.of_type("run.start")[0].data["input"]
        return given if isinstance(given, str) else Message.from_json(given)

    @property
    def request_id(self) -> str | None:
        return self.of_type("run.start")[0].data.get("request_id")

    @property
    def status(self) -> str:
        last = self.of_type("run.start", "run.resume", "run.end")[-1]
        return str(last.data.get("status", "running"))

    @property
    def replies(self) -> list[Entry]:
        """The model calls of the strategy and its sub-agents, as `max_iterations` counts them."""
        return [
            each for each in self.of_type("model") if not EntryPath(each.path).is_by_interceptor
        ]

    @property
    def seconds(self) -> float:
        """The time spent running, without that between a halt or a crash and its resume."""
        gaps = pairwise(self.entries)
        return sum(later.time - each.time for each, later in gaps if later.type != "run.resume")

    @property
    def calls(self) -> list[StoredCall]:
        """Every call that a model or a node asked for, in order."""
        reached = {each.data["id"] for each in self.of_type("tool.start", "tool.paused", ANSWERED)}
        endings = {each.data["result"]["id"]: each for each in self.of_type("tool.result")}
        found = []
        for call in self._asked_for():
            ending = endings.get(call.id)
            result = _result_in(ending) if ending else None
            path = EntryPath(ending.path if ending else "")
            found.append(StoredCall(call, result, path, call.id in reached))
        return found

    def _asked_for(self) -> Iterator[ToolCall]:
        for entry in self.of_type("model", "tool.call"):
            data = entry.data
            if entry.type == "tool.call":
                yield ToolCall(data["id"], data["name"], data.get("arguments", {}))
            else:
                yield from Message.from_json(data["message"]).tool_calls


async def read_runs(sessions: Sessions, session: str) -> list[StoredRun]:
    """Return the runs in order, back through compactions and without what was rewound."""
    runs: list[StoredRun] = []
    seen = set()
    thread: str | None = (await sessions.info(session)).id
    while thread is not None and thread not in seen:
        seen.add(thread)
        entries = await sessions.entries(thread)
        charges = (await sessions.get(thread, follow=False)).charges
        runs[:0] = _runs_in(_not_rewound(entries), charges)
        thread = _thread_before(entries[0])
    return runs


def _runs_in(entries: Sequence[Entry], charges: Sequence[Charge]) -> list[StoredRun]:
    ids = [entry.run for entry in entries if entry.type == "run.start"]
    own_entries: dict[str, list[Entry]] = {id: [] for id in ids}
    own_charges: dict[str, list[Charge]] = {id: [] for id in ids}
    for entry in entries:
        own_entries.get(entry.run, []).append(entry)
    for charge in charges:
        own_charges.get(charge.run, []).append(charge)
    return [StoredRun(own_entries[id], own_charges[id]) for id in ids]


def _not_rewound(entries: Sequence[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if entry.type == "rewind":
            while kept and kept[-1].seq > entry.data["to"]:
                kept.pop()
        else:
            kept.append(entry)
    return kept


def _thread_before(first: Entry) -> str | None:
    """A thread names the session that was compacted into it in its first entry."""
    if first.type != "metadata" or first.run:
        return None
    parent: str | None = first.data["set"].get("parent_thread_id")
    return parent


def _result_in(entry: Entry) -> ToolResult:
    return Message.from_json({"role": "user", "parts": [entry.data["result"]]}).tool_results[0]
