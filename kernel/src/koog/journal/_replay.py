"""Serving a resumed run what it has already done."""

from collections import defaultdict, deque
from collections.abc import Iterable

from koog.errors import JournalMismatch
from koog.journal._entry import Entry
from koog.journal._history import apply_edit
from koog.journal._transcript import Transcript
from koog.prompt import Message

_EFFECTS = {"model", "step", "message", "replace", "tool.call", "tool.result"}
_EDITS = {"model", "message", "replace", "tool.result", "tool.closed"}


class Replay:
    """A run's finished effects, by path.

    The transcript goes back to the last boundary. Each change recorded after it is made again,
    once and in order, when the run passes the place where it or a later one was first made.
    """

    def __init__(
        self, entries: Iterable[Entry] = (), boundary: int = 0, input: str | Message = ""
    ) -> None:
        self._input = input
        self._effects: dict[str, Entry] = {}
        self._nodes: defaultdict[str, deque[str]] = defaultdict(deque)
        self._edits: defaultdict[str, deque[Entry]] = defaultdict(deque)
        self._last_edit: dict[tuple[str, str], int] = {}
        self.failures: dict[str, Entry] = {}
        """The effects that raised, where the run went on."""
        for entry in entries:
            if entry.type in _EFFECTS:
                self._effects[entry.path] = entry
            elif entry.type == "failed":
                self.failures[entry.path] = entry
            elif entry.type == "run.end":
                for path in entry.data.get("retry", ()):
                    self.failures.pop(path, None)
            if entry.seq <= boundary:
                continue
            if entry.type == "node":
                self._nodes[entry.path.rpartition("/")[0]].append(entry.path)
            elif entry.type in _EDITS and not entry.data.get("aside"):
                thread, steps = str(entry.data.get("thread", "")), entry.path.split("/")
                self._edits[thread].append(entry)
                for depth in range(1, len(steps) + 1):
                    self._last_edit[thread, "/".join(steps[:depth])] = entry.seq

    def find(self, path: str, type: str, name: str | None = None) -> Entry | None:
        """Return the finished effect at `path`, which must be of this type and name."""
        entry = self._effects.get(path)
        if entry and (entry.type != type or entry.data.get("name") != name):
            was = f"{entry.type} {entry.data.get('name', '')}".strip()
            raise mismatch(path, was, f"{type} {name or ''}".strip())
        return entry

    def count(self, parent: str, type: str) -> int:
        effects = self._effects.items()
        return sum(e.type == type and path.rpartition("/")[0] == parent for path, e in effects)

    def has_node(self, parent: str, path: str) -> bool:
        """Whether this boundary is recorded. The walk must meet them in the recorded order."""
        if not (recorded := self._nodes.get(parent)):
            return False
        if (expected := recorded.popleft()) != path:
            raise mismatch(parent or "/", f"node {expected}", f"node {path}")
        return True

    def catch_up(self, path: str, transcript: Transcript) -> None:
        """Make the recorded changes up to the last one at or below `path`."""
        if waiting := self._edits.get(transcript.thread):
            last = self._last_edit.get((transcript.thread, path), 0)
            while waiting and waiting[0].seq <= last:
                apply_edit(transcript, waiting.popleft(), self._input)


def mismatch(path: str, recorded: str, asked: str) -> JournalMismatch:
    return JournalMismatch(
        f"At {path} the journal has '{recorded}', but the code now asks for '{asked}'. Resume with "
        "the strategy that started the run, or send new input to leave that run behind."
    )
