"""Serving a resumed run what it has already done."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from koog.errors import JournalMismatch
from koog.journal._entry import Entry
from koog.journal._history import apply_edit
from koog.journal._transcript import Transcript
from koog.prompt import Message, Usage

_EFFECTS = {"model", "step", "message", "replace", "tool.call", "tool.result"}
_EDITS = {"model", "message", "replace", "tool.result", "tool.closed"}
_LEDGER = {"model", "model.discarded", "metadata"}
NEW_WORK = ("model", "tool.start")
"""After one of these, trying an earlier failure again could do work twice."""


class _Backlog:
    """Entries that are handed out once and in order."""

    def __init__(self) -> None:
        self.waiting: deque[Entry] = deque()
        self._last: dict[str, int] = {}

    def add(self, entry: Entry) -> None:
        self.waiting.append(entry)
        steps = entry.path.split("/")
        for depth in range(1, len(steps) + 1):
            self._last["/".join(steps[:depth])] = entry.seq

    def through(self, path: str) -> Iterator[Entry]:
        """Take the entries up to the last one at or below `path`."""
        while self.waiting and self.waiting[0].seq <= self._last.get(path, 0):
            yield self.waiting.popleft()


class Replay:
    """A run's finished effects, by path.

    The transcript, the metadata and the usage go back to the last boundary. Each change recorded
    after it is made again when the run passes the place where it or a later one was first made.
    """

    def __init__(
        self,
        entries: Iterable[Entry] = (),
        boundary: int = 0,
        input: str | Message = "",
        metadata: Mapping[str, Any] | None = None,
        usage: Usage | None = None,
    ) -> None:
        self.metadata, self.usage = dict(metadata or {}), usage or Usage()
        self.effects: dict[str, Entry] = {}
        self.failures: dict[str, Entry] = {}
        """The effects that raised, where the run went on."""
        self.last_failures: list[str] = []
        """The paths of those that no new work has followed."""
        self._input = input
        self._nodes: defaultdict[str, deque[str]] = defaultdict(deque)
        self._edits: defaultdict[str, _Backlog] = defaultdict(_Backlog)
        self._ledger = _Backlog()
        for entry in entries:
            self._note_outcome(entry)
            if entry.seq > boundary:
                self._note_change(entry)

    @property
    def is_behind(self) -> bool:
        """Whether `metadata` and `usage` still differ from the session's latest."""
        return bool(self._ledger.waiting)

    def find(self, path: str, type: str, name: str | None = None) -> Entry | None:
        """Return the finished effect at `path`, which must be of this type and name."""
        entry = self.effects.get(path)
        if entry and (entry.type != type or entry.data.get("name") != name):
            was = f"{entry.type} {entry.data.get('name', '')}".strip()
            raise mismatch(path, was, f"{type} {name or ''}".strip())
        return entry

    def has_node(self, parent: str, path: str) -> bool:
        """Whether this boundary is recorded. The walk must meet them in the recorded order."""
        if not (recorded := self._nodes.get(parent)):
            return False
        if (expected := recorded.popleft()) != path:
            raise mismatch(parent or "/", f"node {expected}", f"node {path}")
        return True

    def catch_up(self, path: str, transcript: Transcript) -> None:
        """Make the recorded changes up to the last one at or below `path`."""
        if edits := self._edits.get(transcript.thread):
            for entry in edits.through(path):
                apply_edit(transcript, entry, self._input)
        if self._ledger.waiting:
            self.settle(path)

    def settle(self, path: str = "") -> None:
        """Do the same for the metadata and the usage alone."""
        for entry in self._ledger.through(path):
            if entry.type == "metadata":
                self.metadata |= entry.data["set"]
            elif usage := Message.from_json(entry.data["message"]).usage:
                self.usage += usage

    def _note_outcome(self, entry: Entry) -> None:
        if entry.type in NEW_WORK:
            self.last_failures.clear()
        if entry.type in _EFFECTS:
            self.effects[entry.path] = entry
        elif entry.type == "failed":
            self.failures[entry.path] = entry
            self.last_failures.append(entry.path)
        elif entry.type == "run.end":
            for path in entry.data.get("retry", ()):
                self.failures.pop(path, None)

    def _note_change(self, entry: Entry) -> None:
        if entry.type == "node":
            self._nodes[entry.path.rpartition("/")[0]].append(entry.path)
        elif entry.type in _EDITS and not entry.data.get("aside"):
            self._edits[str(entry.data.get("thread", ""))].add(entry)
        if entry.type == "metadata" and not entry.path:  # the caller's, which no node sets again
            self.metadata |= entry.data["set"]
        elif entry.type in _LEDGER and not entry.data.get("unpaid"):
            self._ledger.add(entry)


def mismatch(path: str, recorded: str, asked: str) -> JournalMismatch:
    return JournalMismatch(
        f"At {path} the journal has '{recorded}', but the code now asks for '{asked}'. Resume with "
        "the strategy that started the run, or send new input to leave that run behind."
    )
