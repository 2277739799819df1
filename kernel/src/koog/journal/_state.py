"""The one fold: a session's state is its entries, applied in order.

    the turn and its effects  ->  Journal.record  ->  State.apply
    entries from a store      ->  decode          ->  State.apply

Nothing else changes a `State`, so a live run and a reader of its journal cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from koog.errors import KoogError
from koog.journal import _changes as changes
from koog.journal._codec import Change
from koog.journal._decisions import Outcome, Ruling
from koog.journal._edits import apply_edit, is_edit, messages_brought
from koog.journal._path import Path, is_around_run, node_visit
from koog.journal._run_record import RunRecord, as_message
from koog.journal._session import TITLE_KEY, Charge, Session
from koog.journal._status import SessionStatus
from koog.journal._transcript import Transcript
from koog.journal._typed import TypedEntry, damaged
from koog.journal._values import load_value
from koog.prompt import Message
from koog.prompt._part_json import DAMAGE, expect
from koog.prompt._pending import PendingCall

F = TypeVar("F", bound=Callable[..., None])

_TITLE_LENGTH = 50
_APPLIERS: dict[type[Change], Callable[..., None]] = {}


def _applies(*kinds: type[Change]) -> Callable[[F], F]:
    def register(method: F) -> F:
        _APPLIERS.update(dict.fromkeys(kinds, method))
        return method

    return register


class CallPlace(NamedTuple):
    run: str
    path: Path


class State:
    """Everything that a session's entries say."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.seq = 0
        """Of the last entry that was applied."""
        self.time = 0.0
        self.transcript = Transcript()
        self.metadata: dict[str, Any] = {}
        self.redirect: str | None = None
        self.model = ""
        self.window: int | None = None
        self.charges: list[Charge] = []

        self.runs: dict[str, RunRecord] = {}
        self.run_count = 0
        self.current: RunRecord | None = None
        """The run that a resume would go on with, or repeat the answer of."""

        self.call_ids: set[str] = set()
        self.call_places: dict[str, CallPlace] = {}
        self.decisions: dict[str, Ruling] = {}
        self._before_retraction: list[Message] | None = None

    # Reading

    @property
    def undecided(self) -> tuple[PendingCall, ...]:
        run = self.current
        if run is None or run.status is SessionStatus.COMPLETED:
            return ()
        return tuple([call for id, call in run.asked.items() if id not in self.decisions])

    @property
    def pending(self) -> tuple[PendingCall, ...]:
        """The calls that hold up new input. Cancelling a run closes them."""
        return () if self.status is SessionStatus.CANCELLED else self.undecided

    @property
    def status(self) -> SessionStatus:
        return self.current.status if self.current else SessionStatus.IDLE

    def is_approved(self, call_id: str) -> bool:
        ruling = self.decisions.get(call_id)
        return ruling is not None and ruling.outcome is Outcome.APPROVED

    def run_of_request(self, request_id: str | None) -> RunRecord | None:
        if request_id is None:
            return None
        return next((run for run in self.runs.values() if run.request_id == request_id), None)

    def to_session(self) -> Session:
        run = self.current
        return Session(
            id=self.session,
            status=self.status,
            messages=tuple(self.transcript.messages),
            pending=self.pending,
            metadata=self.metadata,
            context=self.transcript.state(self.session, self.model, self.window),
            charges=tuple(self.charges),
            answer=run.answer if run and not run.is_answer_removed else None,
            error=run.error if run else None,
        )

    # Changing

    def apply(self, entry: TypedEntry) -> None:
        """Take in the next entry."""
        change = entry.change
        run = self.runs.get(entry.run) or self.runs.setdefault(entry.run, RunRecord(entry.run))
        self._pass_time(run, entry)
        if is_edit(change):
            self._edit_transcript(run, entry)
        if changes.is_new_work(change):
            run.latest_failures.clear()
        _APPLIERS[type(change)](self, run, entry, change)
        self.seq = entry.seq

    def apply_stored(self, entries: Iterable[TypedEntry]) -> None:
        """Take in entries that a store gave us, and that may therefore be damaged."""
        for entry in entries:
            try:
                if entry.seq != self.seq + 1:
                    raise ValueError(f"entry {entry.seq} stands in its place")
                self.apply(entry)
            except (*DAMAGE, KoogError) as error:
                raise damaged(self.session, self.seq + 1, error) from error

    def _pass_time(self, run: RunRecord, entry: TypedEntry) -> None:
        # A crashed run still counts as running, so the time before its resume must be left out.
        # The `run` interceptors and the caller's metadata may be recorded before `run.resume`.
        ends_downtime = isinstance(entry.change, changes.RunResumed | changes.MetadataSet)
        ends_downtime |= is_around_run(entry.path)
        if run.status is SessionStatus.RUNNING and not ends_downtime:
            run.seconds += max(entry.time - self.time, 0)
        self.time = entry.time

    def _edit_transcript(self, run: RunRecord, entry: TypedEntry) -> None:
        for message in messages_brought(entry.change, run.input):
            self.call_ids.update([call.id for call in message.tool_calls])
        if entry.thread:
            return  # a private transcript lives in its scope, and ends with it
        self._undo_retraction(run)
        if isinstance(entry.change, changes.InputRetracted):
            self._before_retraction = self.transcript.messages
        apply_edit(self.transcript, entry.change, run.input)

    def _undo_retraction(self, run: RunRecord) -> None:
        """A run that goes on tries the same input again."""
        if self._before_retraction is not None and run is self.current:
            self.transcript.replace(self._before_retraction)
            self._before_retraction = None

    def _charge(self, run: RunRecord, entry: TypedEntry, reply: Message) -> None:
        self.charges.append(Charge(run.id, reply.model or "", reply.usage, entry.time))
        if reply.usage:
            run.usage += reply.usage

    @_applies(changes.RunStarted)
    def _start(self, run: RunRecord, entry: TypedEntry, change: changes.RunStarted) -> None:
        self.run_count += 1
        run.number = self.run_count
        run.input = change.input
        run.strategy = change.strategy
        run.request_id = change.request_id
        run.resume_from = entry.seq
        if TITLE_KEY not in self.metadata:
            text = as_message(change.input).text_content(" ")
            if words := text.split(maxsplit=_TITLE_LENGTH):
                self.metadata[TITLE_KEY] = " ".join(words)[:_TITLE_LENGTH]
        self._before_retraction = None
        self._resume(run, entry, change)

    @_applies(changes.RunResumed)
    def _resume(
        self, run: RunRecord, entry: TypedEntry, change: changes.RunStarted | changes.RunResumed
    ) -> None:
        self.current = run
        self.model = change.model
        self.window = change.window
        run.status = SessionStatus.RUNNING
        run.error = None
        self._undo_retraction(run)

    @_applies(changes.RunEnded)
    def _end(self, run: RunRecord, entry: TypedEntry, change: changes.RunEnded) -> None:
        run.status = change.status
        run.error = change.error
        for path in change.retry:
            run.failures.pop(Path(path), None)
        if change.status is SessionStatus.COMPLETED:
            answer = load_value(change.answer, self.transcript.messages, None)
            run.answer = expect(answer, Message)

    @_applies(changes.NodeReached)
    def _reach_node(self, run: RunRecord, entry: TypedEntry, change: changes.NodeReached) -> None:
        if not entry.path.is_top_level:
            return  # it is inside another node, which a resume enters again as a whole
        node, visit = node_visit(entry.path)
        run.visits[node] = visit
        run.storage.update(change.set)
        for key in change.removed:
            run.storage.pop(key, None)
        if change.value is not changes.NO_VALUE:
            load_value(change.value, self.transcript.messages, run.input)  # to find damage now
            run.resume_from = entry.seq

    @_applies(changes.ModelReplied)
    def _reply(self, run: RunRecord, entry: TypedEntry, change: changes.ModelReplied) -> None:
        reply = change.message
        if not change.unpaid:
            self._charge(run, entry, reply)
        if not entry.path.is_by_interceptor:
            run.iterations += 1
            if not change.aside:
                run.text = reply.text or run.text
        for call in reply.tool_calls:
            run.results[call.id] = None
        for choice in (reply, *reply.alternatives):
            self.call_ids.update([call.id for call in choice.tool_calls])

    @_applies(changes.ReplyDiscarded)
    def _discard(self, run: RunRecord, entry: TypedEntry, change: changes.ReplyDiscarded) -> None:
        self._charge(run, entry, change.message)

    @_applies(changes.ToolPaused)
    def _pause_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolPaused) -> None:
        self.call_places[change.id] = CallPlace(run.id, entry.path)
        self.decisions.pop(change.id, None)
        run.asked[change.id] = PendingCall(
            change.id, change.tool, change.arguments, change.kind, change.prompt
        )

    @_applies(changes.CallDecided)
    def _decide(self, run: RunRecord, entry: TypedEntry, change: changes.CallDecided) -> None:
        self.decisions[change.id] = change.decision

    @_applies(changes.ToolStarted)
    def _start_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolStarted) -> None:
        self.call_places[change.id] = CallPlace(run.id, entry.path)
        run.started.add(change.id)

    @_applies(changes.ToolFinished)
    def _finish_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolFinished) -> None:
        id = change.result.id
        self.call_places[id] = CallPlace(run.id, entry.path)
        run.results[id] = change.result
        run.asked.pop(id, None)

    @_applies(changes.EffectFailed)
    def _fail(self, run: RunRecord, entry: TypedEntry, change: changes.EffectFailed) -> None:
        run.failures[entry.path] = change
        run.latest_failures.append(entry.path)

    @_applies(changes.MessageAdded)
    def _add_message(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        if run.is_edit and not entry.thread:
            self.transcript.accept()  # it is no run's input, so no failed run may take it back

    @_applies(changes.MessagesReplaced)
    def _replace_messages(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        last = self.current
        if last and last.answer and not entry.thread:
            last.is_answer_removed = last.answer not in self.transcript.messages

    @_applies(changes.MetadataSet)
    def _set_metadata(self, run: RunRecord, entry: TypedEntry, change: changes.MetadataSet) -> None:
        self.metadata.update(change.set)

    @_applies(changes.EditBegun)
    def _begin_edit(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        run.is_edit = True
        if self.status is not SessionStatus.COMPLETED:
            self.current = None

    @_applies(changes.Redirected)
    def _redirect(self, run: RunRecord, entry: TypedEntry, change: changes.Redirected) -> None:
        self.redirect = change.to

    @_applies(changes.ToolRequested, changes.StepTaken, changes.PluginChange)
    @_applies(changes.ToolClosed, changes.InputRetracted)
    def _nothing_more(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        """These matter only to a replay, or only to the transcript."""
