"""The one fold: a session's state is its entries, applied in order.

    the turn and its effects  ->  Journal.record  ->  State.apply
    entries from a store      ->  decode          ->  State.apply

Nothing else changes a `State`, so a live run and a reader of its journal cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from koog.journal import _changes as changes
from koog.journal._codec import Change
from koog.journal._edits import apply_edit, is_edit, is_provisional, messages_brought
from koog.journal._path import ROOT, EntryPath, is_around_run, is_iteration, node_visit
from koog.journal._run_record import RunRecord, as_message
from koog.journal._session import TITLE_KEY, Charge, Session
from koog.journal._spending import Spending, is_fork_point, parent_in
from koog.journal._stamps import stamped
from koog.journal._status import SessionStatus
from koog.journal._transcript import Transcript
from koog.journal._typed import TypedEntry
from koog.journal._values import load_value
from koog.prompt import Message
from koog.prompt._part_json import expect
from koog.prompt._pending import PendingCall

F = TypeVar("F", bound=Callable[..., None])

_TITLE_LENGTH = 50
_APPLIERS: dict[type[Change], Callable[..., None]] = {}


def _applies(*kinds: type[Change]) -> Callable[[F], F]:
    def register(method: F) -> F:
        _APPLIERS.update(dict.fromkeys(kinds, method))
        return method

    return register


class State:
    """What a session's entries add up to. It does not grow with the session's age.

    A field that outlasts a run must be in `_snapshot.py` too.
    """

    def __init__(self, session: str) -> None:
        self.session = session
        self.seq = 0
        """Of the last entry that was applied."""
        self.time = 0.0
        self.transcript = Transcript()
        self.metadata: dict[str, Any] = {}
        self.parents: list[str] = []
        """The sessions that it was forked or compacted from, or that it is a record of."""
        self.continues: str | None = None
        """The session that was compacted into this one."""
        self.redirect: str | None = None
        self.agent = ""
        self.model = ""
        self.window: int | None = None
        self.spending = Spending()
        self.background: dict[str, changes.BackgroundBegun] = {}
        """By id, the background calls whose outcome has not come back."""

        self.runs: dict[str, RunRecord] = {}
        """The latest run, and any edit or run that is being admitted since."""
        self.run_count = 0
        self.current: RunRecord | None = None
        """The run that a resume would go on with, or repeat the answer of."""

        self.last_reply = 0
        """The `seq` of the last reply. A provider has accepted all that came before it."""
        self.is_refused = False
        """Whether a run has ended on a refusal since then."""
        self._before_provisional_edit: list[Message] | None = None

    # Reading

    @property
    def undecided(self) -> tuple[PendingCall, ...]:
        run = self.current
        if run is None or run.status is SessionStatus.COMPLETED:
            return ()
        return tuple([call for id, call in run.asked.items() if id not in run.decisions])

    @property
    def pending(self) -> tuple[PendingCall, ...]:
        """The calls that hold up new input. Cancelling a run closes them."""
        return () if self.status is SessionStatus.CANCELLED else self.undecided

    @property
    def waits(self) -> tuple[changes.WaitBegun, ...]:
        """What a paused run waits for, besides decisions."""
        run = self.current
        return tuple(run.waits.values()) if run and run.status is SessionStatus.PAUSED else ()

    @property
    def is_paused(self) -> bool:
        """Whether new input has to wait."""
        return self.status is SessionStatus.PAUSED or bool(self.pending)

    @property
    def status(self) -> SessionStatus:
        return self.current.status if self.current else SessionStatus.IDLE

    def to_session(self, charges: Iterable[Charge]) -> Session:
        run = self.current
        return Session(
            id=self.session,
            status=self.status,
            messages=tuple(self.transcript.messages),
            pending=self.pending,
            metadata=self.metadata,
            context=self.transcript.state(self.session, self.model, self.window),
            charges=tuple(charges),
            answer=run.answer if run and not run.is_answer_removed else None,
            error=run.error if run else None,
        )

    # Changing

    def apply(self, entry: TypedEntry) -> None:
        """Take in the next entry."""
        change = entry.change
        run = self.runs.get(entry.run)
        if run is None:
            run = self.runs[entry.run] = RunRecord(entry.run, first_seq=entry.seq)
        self._pass_time(run, entry)
        if is_edit(change):
            self._edit_transcript(run, entry)
        if changes.is_new_work(change):
            run.latest_failures.clear()
        if run.fruitless_resumes and isinstance(change, changes.Effect):
            run.fruitless_resumes = 0
        _APPLIERS[type(change)](self, run, entry, change)
        self.seq = entry.seq

    def apply_dropped(self, entry: TypedEntry) -> None:
        """Take in what a rewind cannot take back: money, and metadata that no node set."""
        change = entry.change
        self.spending.add(entry)
        if isinstance(change, changes.RunStarted):
            self.run_count += 1
        if isinstance(change, changes.RunStarted | changes.InputRefused):
            self._close_background_call(change.outcome_of)  # an outcome comes only once
        if isinstance(change, changes.MetadataSet) and entry.path == ROOT:
            self._update_metadata(entry, change)
        self.seq = entry.seq
        self.time = entry.time

    def _pass_time(self, run: RunRecord, entry: TypedEntry) -> None:
        # A crashed run still counts as running, so the time before its resume must be left out.
        # A turn may record other things than `run.resume` first, but only outside the graph.
        is_outside = entry.path == ROOT or is_around_run(entry.path)
        ends_downtime = is_outside and not isinstance(entry.change, changes.RunEnded)
        if run.status is SessionStatus.RUNNING and not ends_downtime:
            run.seconds += max(entry.time - self.time, 0)
        self.time = entry.time

    def _edit_transcript(self, run: RunRecord, entry: TypedEntry) -> None:
        for message in messages_brought(entry.change):
            run.call_ids.update([call.id for call in message.tool_calls])
        if entry.thread:
            return  # a private transcript lives in its scope, and ends with it
        self._undo_provisional_edit(run)
        if is_provisional(entry.change):
            self._before_provisional_edit = list(self.transcript.messages)
            self.is_refused |= not isinstance(entry.change, changes.ReplyCut)
        if isinstance(entry.change, changes.ModelReplied):
            self.last_reply = entry.seq
            self.is_refused = False
        apply_edit(self.transcript, entry, run.input_message)

    def _undo_provisional_edit(self, run: RunRecord) -> None:
        """A run that goes on makes the same request again."""
        if self._before_provisional_edit is not None and run is self.current:
            self.transcript.replace(self._before_provisional_edit)
            self._before_provisional_edit = None
            self.is_refused = False

    def _charge(self, run: RunRecord, entry: TypedEntry, reply: Message) -> None:
        self.spending.add(entry)
        if reply.usage:
            run.usage += reply.usage

    def _update_metadata(self, entry: TypedEntry, change: changes.MetadataSet) -> None:
        self.metadata.update(change.set)
        if (parent := parent_in(entry)) is not None:
            self.parents.append(parent)
            if is_fork_point(entry):
                self.spending.inherit()
                if self.current:
                    self.current.supervisor = None  # a fork waits for whoever made it
            else:
                self.continues = parent

    def _close_background_call(self, id: str | None) -> None:
        if id is not None:
            self.background.pop(id, None)

    def _leave_unfinished_run(self) -> None:
        if self.status is not SessionStatus.COMPLETED:
            self.current = None

    @_applies(changes.RunStarted)
    def _start(self, run: RunRecord, entry: TypedEntry, change: changes.RunStarted) -> None:
        self.run_count += 1
        run.number = self.run_count
        self.runs = {run.id: run}
        self.spending.add_up_all_but(run.id)
        run.started_at = entry.time
        run.input = change.input
        run.input_message = stamped(as_message(change.input), entry)
        run.call_ids.update([call.id for call in run.input_message.tool_calls])
        run.strategy = change.strategy
        run.request_id = change.request_id
        run.resume_from = entry.seq
        if TITLE_KEY not in self.metadata:
            text = run.input_message.text_content(" ")
            if words := text.split(maxsplit=_TITLE_LENGTH):
                self.metadata[TITLE_KEY] = " ".join(words)[:_TITLE_LENGTH]
        self._before_provisional_edit = None
        self._close_background_call(change.outcome_of)
        self._resume(run, entry, change)

    @_applies(changes.RunResumed)
    def _resume(
        self, run: RunRecord, entry: TypedEntry, change: changes.RunStarted | changes.RunResumed
    ) -> None:
        self.current = run
        self.agent = change.agent
        self.model = change.model
        self.window = change.window
        has_crashed = run.status is SessionStatus.RUNNING
        run.fruitless_resumes = run.fruitless_resumes + 1 if has_crashed else 0
        run.status = SessionStatus.RUNNING
        run.error = None
        run.supervisor = change.supervisor
        run.is_handed_over = False
        run.has_new_decision = False
        run.waits.clear()
        self._undo_provisional_edit(run)

    @_applies(changes.RunEnded)
    def _end(self, run: RunRecord, entry: TypedEntry, change: changes.RunEnded) -> None:
        run.status = change.status
        run.error = change.error
        run.is_handed_over = change.handed_over
        for path in change.retry:
            run.failures.pop(EntryPath(path), None)
        if change.status is SessionStatus.COMPLETED:
            answer = load_value(change.answer, self.transcript.messages, None)
            run.answer = expect(answer, Message)
            if run.answer.id is None:  # it is not one of the transcript's
                run.answer = stamped(run.answer, entry)

    @_applies(changes.NodeReached)
    def _reach_node(self, run: RunRecord, entry: TypedEntry, change: changes.NodeReached) -> None:
        if not entry.path.is_top_level:
            return  # it is inside another node, which a resume enters again as a whole
        node, visit = node_visit(entry.path)
        run.visits[node] = visit
        run.waits.clear()  # the node before has caught its pause, and gone on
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
        if is_iteration(entry.path):
            run.iterations += 1
        if not (entry.path.is_by_interceptor or change.aside):
            run.text = reply.text or run.text
        for call in reply.tool_calls:
            run.results[call.id] = None
        for choice in (reply, *reply.alternatives):
            run.call_ids.update([call.id for call in choice.tool_calls])

    @_applies(changes.ReplyDiscarded)
    def _discard(self, run: RunRecord, entry: TypedEntry, change: changes.ReplyDiscarded) -> None:
        self._charge(run, entry, change.message)

    @_applies(changes.ToolPaused)
    def _pause_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolPaused) -> None:
        run.call_places[change.id] = entry.path
        run.decisions.pop(change.id, None)
        run.asked[change.id] = change.as_pending()

    @_applies(changes.CallDecided)
    def _decide(self, run: RunRecord, entry: TypedEntry, change: changes.CallDecided) -> None:
        run.decisions[change.id] = change.decision
        run.has_new_decision = run.status is SessionStatus.PAUSED

    @_applies(changes.ToolStarted)
    def _start_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolStarted) -> None:
        run.call_places[change.id] = entry.path
        run.started.add(change.id)

    @_applies(changes.ToolFinished)
    def _finish_call(self, run: RunRecord, entry: TypedEntry, change: changes.ToolFinished) -> None:
        id = change.result.id
        run.call_places[id] = entry.path
        run.results[id] = change.result
        run.asked.pop(id, None)

    @_applies(changes.WaitBegun)
    def _begin_wait(self, run: RunRecord, entry: TypedEntry, change: changes.WaitBegun) -> None:
        run.waits[entry.path] = change
        run.deadlines[entry.path] = change.until

    @_applies(changes.WaitEnded)
    def _end_wait(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        run.waits.pop(entry.path, None)

    @_applies(changes.BackgroundBegun)
    def _begin_background_call(
        self, run: RunRecord, entry: TypedEntry, change: changes.BackgroundBegun
    ) -> None:
        if change.owner == self.session:
            self.background[change.id] = change

    @_applies(changes.OutcomeSent)
    def _send_outcome(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        run.is_outcome_sent = True

    @_applies(changes.InputRefused)
    def _refuse(self, run: RunRecord, entry: TypedEntry, change: changes.InputRefused) -> None:
        self._close_background_call(change.outcome_of)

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
        self._update_metadata(entry, change)

    @_applies(changes.EditBegun)
    def _begin_edit(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        run.is_edit = True
        self._leave_unfinished_run()

    @_applies(changes.Rewound)
    def _rewind(self, run: RunRecord, entry: TypedEntry, change: changes.Rewound) -> None:
        """The fold has skipped the dropped entries, so the state is already as it was then."""
        if not 0 <= change.to < entry.seq:
            raise ValueError(f"there is no entry {change.to} to rewind to")
        if run is self.current:
            run.status = SessionStatus.STOPPED
            run.rewound_at = entry.seq
        else:
            self._leave_unfinished_run()

    @_applies(changes.Redirected)
    def _redirect(self, run: RunRecord, entry: TypedEntry, change: changes.Redirected) -> None:
        self.redirect = change.to
        self.background.clear()  # the thread has taken them over

    @_applies(changes.ToolRequested, changes.StepTaken, changes.PluginChange)
    @_applies(changes.ToolClosed, changes.InputRetracted, changes.ContentWithheld, changes.ReplyCut)
    @_applies(changes.RequestSent, changes.ValueKept)
    @_applies(changes.SignalPassedOn, changes.UndoStarted, changes.UndoFinished)
    def _nothing_more(self, run: RunRecord, entry: TypedEntry, change: Change) -> None:
        """These matter only to a replay, to the transcript, or to a reader."""
