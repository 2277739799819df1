"""Serving a resumed run what it has already done."""

from collections import defaultdict, deque
from collections.abc import Iterable

from koog.errors import JournalMismatch
from koog.journal._entry import Entry
from koog.journal._history import apply_edit
from koog.journal._transcript import Transcript
from koog.prompt import Message

_EFFECTS = {"model", "step", "message", "replace", "tool.result"}
_EDITS = {"model", "message", "replace", "tool.result", "tool.closed"}


class Replay:
    """A run's finished effects, by path.

    The transcript goes back to the last boundary. Each change recorded after it is made again,
    once, when the run passes the place where it was first made.
    """

    def __init__(
        self, entries: Iterable[Entry] = (), boundary: int = 0, input: str | Message = ""
    ) -> None:
        self._input = input
        self._effects: dict[str, Entry] = {}
        self._nodes: defaultdict[str, deque[str]] = defaultdict(deque)
        self._edits: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._applied: set[int] = set()
        for entry in entries:
            if entry.type in _EFFECTS:
                self._effects[entry.path] = entry
            if entry.seq <= boundary:
                continue
            if entry.type == "node":
                self._nodes[entry.path.rpartition("/")[0]].append(entry.path)
            elif entry.type in _EDITS and not entry.data.get("aside"):
                steps = entry.path.split("/")
                for depth in range(1, len(steps) + 1):
                    self._edits[str(entry.data.get("thread", "")), "/".join(steps[:depth])].append(
                        entry
                    )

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
        """Make the changes recorded at or below `path` that have not been made yet."""
        if self._edits:
            for entry in self._edits.pop((transcript.thread, path), ()):
                if entry.seq not in self._applied:
                    self._applied.add(entry.seq)
                    apply_edit(transcript, entry, self._input)


def mismatch(path: str, recorded: str, asked: str) -> JournalMismatch:
    return JournalMismatch(
        f"At {path} the journal has '{recorded}', but the code now asks for '{asked}'. Resume with "
        "the strategy that started the run, or send new input to leave that run behind."
    )
