"""Claiming a session, and working out what a caller's request means for it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from koog._support import suggest
from koog.errors import DecisionError, RunPaused, SessionError
from koog.graph import AgentStorage
from koog.graph._walker import Position
from koog.journal import Decision, Entry, SessionStatus, Store
from koog.journal._decisions import decision_to_json
from koog.journal._history import History, RunRecord
from koog.journal._replay import Replay
from koog.journal._sessions import new_id, next_thread, not_found, read_history
from koog.journal._transcript import Transcript
from koog.journal._values import load_value
from koog.journal._writer import Writer
from koog.run import EventScope, SessionRedirect
from koog.run._emitter import Emitter


class Opening:
    """A session, claimed and read. Close its `writer` whatever happens."""

    def __init__(self, store: Store, session: str | None) -> None:
        self._is_named = session is not None
        self.writer = Writer(store, new_id() if session is None else session)
        self.history = History(self.writer.session)
        self.entries: Sequence[Entry] = ()

    async def open(self, emitter: Emitter, request_id: str | None = None) -> None:
        """Claim the session, or the thread that it was compacted into."""
        seen, earlier = {self.writer.session}, None
        while self._is_named:
            self.entries = await self.writer.open()
            self.history = history = await read_history(self.writer.session, self.entries)
            if earlier:
                sizes = len(earlier.transcript.messages), len(history.transcript.messages)
                where = EventScope(history.session)
                emitter.emit(SessionRedirect(earlier.session, history.session, *sizes, scope=where))
            if history.redirect is None or self._by_request(request_id):
                return
            await self.writer.close()
            earlier, self.writer = (
                history,
                Writer(self.writer.store, next_thread(history.redirect, seen)),
            )

    def earlier_run(
        self, *, has_input: bool, request_id: str | None, decided: Iterable[str]
    ) -> RunRecord | None:
        """Return the run that this request repeats or resumes, if it does."""
        history = self.history
        if record := self._by_request(request_id):
            if record is not history.current and record.status is not SessionStatus.COMPLETED:
                raise SessionError(
                    f"Request {request_id!r} never finished, and session {history.session!r} has "
                    "moved on since. Send it under a new request_id."
                )
            return record
        if has_input:
            return None
        if not self.entries:
            raise not_found(history.session)
        owners = [history.call_places.get(id, [""])[0] for id in decided]
        if owners and all(owners) and not (history.current and history.current.id in owners):
            if (record := history.runs[owners[0]]).answer is None:
                raise DecisionError(
                    f"These decisions are for a run that session {history.session!r} has left "
                    "behind. Resume without them, or send new input."
                )
            return record
        if history.current is None:
            raise SessionError(
                f"Session {history.session!r} has no run to resume. Send it new input."
            )
        return history.current

    def fresh_decisions(self, decisions: Mapping[str, Decision]) -> dict[str, Mapping[str, Any]]:
        """Check them all, and return those that are not repeats."""
        history, fresh = self.history, dict[str, Mapping[str, Any]]()
        pending = [call.id for call in history.undecided]
        for id, decision in decisions.items():
            stored = decision_to_json(decision)
            if id in history.decisions:
                if history.decisions[id] != stored:
                    raise DecisionError(f"Call {id!r} was already decided otherwise.")
            elif id in pending:
                fresh[id] = stored
            else:
                raise DecisionError(
                    f"No pending call has the id {id!r}. {suggest(str(id), pending)}"
                )
        return fresh

    def paused(self, advice: str = "Resume it with decisions.") -> RunPaused:
        history = self.history
        tools = ", ".join(dict.fromkeys(call.tool for call in history.pending))
        error = RunPaused(f"Session {history.session!r} waits for a decision on {tools}. {advice}")
        error.session, error.pending = history.session, history.pending
        error.messages = tuple(history.transcript.messages)
        if history.current:
            error.text, error.usage = history.current.text, history.current.usage
        return error

    async def rewind(self, record: RunRecord) -> Rewind:
        own = [entry for entry in self.entries if entry.run == record.id]
        seq = record.boundary or next(entry.seq for entry in own if entry.type == "run.start")
        then = await read_history(self.history.session, self.entries[:seq])
        replay = Replay(own, seq, record.input, then.metadata, then.runs[record.id].usage)
        return Rewind(then, self.entries[seq - 1], replay)

    def _by_request(self, request_id: str | None) -> RunRecord | None:
        runs = self.history.runs.values() if request_id is not None else ()
        return next((run for run in runs if run.request_id == request_id), None)


class Rewind:
    """A run as it stood at its last boundary, with what it did afterwards ready to be served."""

    def __init__(self, then: History, entry: Entry, replay: Replay) -> None:
        record = then.runs[entry.run]
        self.replay = replay
        self.transcript: Transcript = then.transcript
        self.storage = AgentStorage(record.storage)
        self.value: Any = record.input
        self.position = None
        if entry.type == "node":
            self.value = load_value(entry.data["value"], then.transcript.messages, record.input)
            self.position = Position(entry.path[1:].rpartition("#")[0], record.visits)
