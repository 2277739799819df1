"""Serving a resumed run what it has already done.

A resume goes back to the run's last checkpoint and runs the code from there again. The code must
take the same turns as before, so it has to see at each place what it saw there the first time:

- An effect that finished is not made again. `find` gives its entry by its path.
- The transcript, the metadata and the usage start as they were at the checkpoint. `catch_up` makes
  the later changes again, as the run passes the places where they were first made.

The session's `State` takes no part in this. It always says what the whole journal says.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from koog.errors import JournalMismatch
from koog.journal import _changes as changes
from koog.journal import _path as paths
from koog.journal._codec import Change
from koog.journal._edits import apply_edit, is_edit, is_provisional
from koog.journal._path import ROOT, EntryPath
from koog.journal._run_record import RunRecord
from koog.journal._state import State
from koog.journal._transcript import Transcript
from koog.journal._typed import TypedEntry
from koog.journal._values import differing
from koog.prompt import Message, Usage

C = TypeVar("C", bound=Change)


class _Backlog:
    """Changes that are handed out once and in order."""

    def __init__(self) -> None:
        self._waiting: deque[TypedEntry] = deque()
        self._last_within: dict[EntryPath, int] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, entry: TypedEntry) -> None:
        self._waiting.append(entry)
        for place in paths.lineage(entry.path):
            self._last_within[place] = entry.seq

    def take_through(self, path: EntryPath) -> Iterator[TypedEntry]:
        """Take the changes up to the last one that was made within `path`."""
        last = self._last_within.get(path, 0)
        while self._waiting and self._waiting[0].seq <= last:
            yield self._waiting.popleft()

    def take_rewinds(self) -> Iterator[TypedEntry]:
        """Take the rewinds that are next in line."""
        while self._waiting and isinstance(self._waiting[0].change, changes.Rewound):
            yield self._waiting.popleft()


class Replay:
    """A run's finished work. A new run has an empty one."""

    def __init__(self) -> None:
        self.metadata: dict[str, Any] = {}
        self.usage = Usage()
        self.failures: dict[EntryPath, changes.EffectFailed] = {}
        self._input: Message | None = None
        self._effects: dict[EntryPath, Change] = {}
        self._boundaries: defaultdict[EntryPath, deque[EntryPath]] = defaultdict(deque)
        """By the place where the graph is walked."""
        self._edits: defaultdict[str, _Backlog] = defaultdict(_Backlog)
        """By thread."""
        self._accounts = _Backlog()
        """What changes `metadata` and `usage`."""
        self._metadata_set: defaultdict[EntryPath, deque[changes.MetadataSet]] = defaultdict(deque)
        self._interceptors: defaultdict[EntryPath, set[EntryPath]] = defaultdict(set)
        """Those that did some work, by the place that they wrapped."""
        self._strangers: dict[EntryPath, set[EntryPath]] = {}
        """For an interceptor that did none, those beside it that the agent no longer has."""

    @classmethod
    def of(cls, run: RunRecord, entries: Iterable[TypedEntry], checkpoint: State) -> Replay:
        """Prepare `run`, as it stands now, to go on from the state at its checkpoint."""
        replay = cls()
        replay.metadata = dict(checkpoint.metadata)
        replay.usage = checkpoint.runs[run.id].usage
        replay.failures = dict(run.failures)
        replay._input = run.input_message
        for entry in entries:
            if entry.run != run.id:
                continue
            # An interceptor around the whole run is entered again, so earlier effects count too.
            if isinstance(entry.change, changes.Effect):
                replay._note_effect(entry)
            if isinstance(entry.change, changes.MetadataSet):
                replay._metadata_set[entry.path].append(entry.change)
            if entry.seq > checkpoint.seq:
                replay._note_later_change(entry)
        return replay

    @property
    def is_behind(self) -> bool:
        """Whether `metadata` and `usage` still differ from the session's latest."""
        return bool(self._accounts)

    def has_effect(self, path: EntryPath) -> bool:
        return path in self._effects

    def find(self, path: EntryPath, kind: type[C], label: str) -> C | None:
        """Return the finished effect at `path`. It must be the one that `label` describes."""
        found = self._effects.get(path)
        if found is None:
            if self._strangers:
                self._check_not_done_by_a_stranger(path)
            return None
        if not isinstance(found, kind) or label_of(found) != label:
            raise mismatch(path, label_of(found), label)
        return found

    def pass_boundary(self, path: EntryPath) -> bool:
        """Say whether this boundary is recorded. The walk must meet them in the recorded order."""
        recorded = self._boundaries.get(path.parent) if self._boundaries else None
        if not recorded:
            return False
        expected = recorded.popleft()
        if expected != path:
            raise mismatch(path.parent or "/", f"node {expected}", f"node {path}")
        return True

    def pass_metadata(self, path: EntryPath, values: Mapping[str, Any]) -> bool:
        """Say whether these values were set here before. Again, they could undo a later change."""
        recorded = self._metadata_set.get(path)
        if not recorded or differing(recorded[0].set, values):
            return False
        recorded.popleft()
        return True

    def catch_up(self, path: EntryPath, transcript: Transcript) -> None:
        """Make the recorded changes again, up to the last one within `path`."""
        if edits := self._edits.get(transcript.thread):
            for entry in edits.take_through(path):
                apply_edit(transcript, entry, self._input)
        self.catch_up_accounts(path)

    def catch_up_rewinds(self, transcript: Transcript) -> None:
        """Add the note of a rewind once all before it is replayed. No effect's path leads to it."""
        if edits := self._edits.get(transcript.thread):
            for entry in edits.take_rewinds():
                apply_edit(transcript, entry, self._input)

    def catch_up_accounts(self, path: EntryPath = ROOT) -> None:
        """Do the same for the metadata and the usage alone."""
        if not self._accounts:
            return
        for entry in self._accounts.take_through(path):
            change = entry.change
            if isinstance(change, changes.MetadataSet):
                self.metadata.update(change.set)
            elif isinstance(change, changes.ModelReplied | changes.ReplyDiscarded):
                self.usage += change.message.usage or Usage()

    def meet_interceptors(self, wrapped: EntryPath, names: Collection[str]) -> None:
        """Learn which interceptors are around a place now, so that a renamed one is noticed."""
        before = self._interceptors.get(wrapped)
        if not before:
            return
        now = {paths.of_interceptor(wrapped, name) for name in names}
        if gone := before - now:
            self._strangers.update(dict.fromkeys(now - before, gone))

    def _check_not_done_by_a_stranger(self, path: EntryPath) -> None:
        for place in paths.lineage(path):
            for stranger in self._strangers.get(place, ()):
                if done := self._effects.get(paths.moved(path, place, stranger)):
                    old = paths.interceptor_name(stranger)
                    raise JournalMismatch(
                        f"At {stranger} the journal has '{label_of(done)}', by an interceptor that "
                        f"the agent no longer has, and {paths.interceptor_name(place)} might do it "
                        f"again. If it was renamed, give its class journal_name = {old!r}. Else "
                        "resume with the old one, or send new input to leave that run behind."
                    )

    def _note_effect(self, entry: TypedEntry) -> None:
        self._effects[entry.path] = entry.change
        if entry.path.is_by_interceptor:
            for place in paths.lineage(entry.path):
                if paths.interceptor_name(place):
                    self._interceptors[place.parent].add(place)

    def _note_later_change(self, entry: TypedEntry) -> None:
        change = entry.change
        if isinstance(change, changes.NodeReached):
            self._boundaries[entry.path.parent].append(entry.path)
        if is_edit(change) and not is_provisional(change):
            self._edits[entry.thread].add(entry)
        if isinstance(change, changes.MetadataSet) and entry.path == ROOT:
            self.metadata.update(change.set)  # the caller's, which no node will set again
        elif isinstance(change, changes.MetadataSet) or changes.receipt_for(change):
            self._accounts.add(entry)


def label_of(effect: Change) -> str:
    """Describe an effect by what a resume must ask for in the same way."""
    match effect:
        case changes.ModelReplied(aside=True):
            return "model aside"
        case changes.StepTaken() | changes.ToolRequested():
            return f"{effect.TYPE} {effect.name}"
        case changes.WaitEnded():
            return "sleep" if effect.signal is None else f"wait for {effect.signal}"
        case changes.ToolFinished():
            return f"tool {effect.result.tool}"
    return changes.type_of(effect)


def mismatch(path: str, recorded: str, asked: str) -> JournalMismatch:
    return JournalMismatch(
        f"At {path} the journal has '{recorded}', but the code now asks for '{asked}'. Resume with "
        "the strategy that started the run, or send new input to leave that run behind."
    )
