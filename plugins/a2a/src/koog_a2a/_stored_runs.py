"""How a task's run stands by the journal, whoever has gone on with it."""

from __future__ import annotations

import attrs

from koog import AgentStopped, Message, Role, RunPaused, SessionStatus, TurnResult, Usage
from koog.errors import AgentError, RunCancelled
from koog.journal import Entry, SessionInfo, Sessions
from koog_a2a._tasks import Outcome

_PAGE = 200


@attrs.define
class StoredRun:
    start: Entry
    end: Entry | None = None

    @property
    def request_id(self) -> str | None:
        id: str | None = self.start.data.get("request_id")
        return id

    def is_of(self, task_id: str) -> bool:
        """A message's task lends its id to the run. Any other task has the run's own."""
        return task_id in (self.request_id, self.start.run)

    def has_ended_in(self, outcome: Outcome | None) -> bool:
        if self.end is None:
            return False
        is_completed: bool = self.end.data["status"] == SessionStatus.COMPLETED
        if isinstance(outcome, TurnResult):
            return is_completed and self.start.time <= (outcome.message.time or self.end.time)
        return not is_completed


async def runs_in(sessions: Sessions, session: str) -> list[StoredRun]:
    """Return all of a session's runs, the oldest first. This reads its whole journal."""
    runs: dict[str, StoredRun] = {}
    thread: str | None = session
    while thread is not None:
        for entry in await sessions.entries(thread):
            if entry.type == "run.start":
                runs[entry.run] = StoredRun(entry)
            elif entry.type == "run.end" and entry.run in runs:
                runs[entry.run].end = entry
        thread = (await sessions.info(thread, follow=False)).moved_to
    return list(runs.values())


async def stored_outcome(sessions: Sessions, session: str, task_id: str) -> Outcome | None:
    """Return `None` while the run goes on, and `AgentStopped` if it waits to be resumed."""
    info = await sessions.info(session)
    if info.request_id != task_id:
        runs = await runs_in(sessions, session)
        run = next((each for each in runs if each.is_of(task_id)), None)
        is_last = run is not None and run is runs[-1] and run.request_id == info.request_id
        if not is_last:
            return await _earlier_outcome(sessions, session, run)
    if info.supervisor is not None or (info.status is SessionStatus.RUNNING and info.alive):
        return None
    if info.status is not SessionStatus.COMPLETED:
        return _halt_of(info)
    answer = (await sessions.get(session)).answer
    if answer is None or (await sessions.info(session)).started != info.started:
        return await stored_outcome(sessions, session, task_id)  # a later run has just begun
    return _result(answer, session)


def _halt_of(info: SessionInfo) -> Exception:
    if info.status is SessionStatus.PAUSED:
        paused = RunPaused("The run waits.")
        paused.pending = tuple([call for call in info.pending if not call.background])
        paused.signals = info.signals
        paused.wake_at = info.wake_at
        return paused
    if info.status in (SessionStatus.RUNNING, SessionStatus.STOPPED):
        return AgentStopped("The run has stopped.")
    return _failure(info.status)


def _failure(status: str | None) -> Exception:
    if status in (SessionStatus.FAILED, SessionStatus.SET_ASIDE):
        return AgentError("The run failed.")
    return RunCancelled("The run was cancelled, rewound, or left behind by a later one.")


async def _earlier_outcome(sessions: Sessions, session: str, run: StoredRun | None) -> Outcome:
    if run is None or run.end is None:
        return _failure(None)
    if run.end.data["status"] != SessionStatus.COMPLETED:
        return _failure(run.end.data["status"])
    stored = run.end.data["answer"]["message"]
    if not isinstance(stored, int):  # which would be a place in the transcript
        return _result(Message.from_json(stored), session)
    before = None
    while page := await sessions.history(session, limit=_PAGE, before=before):
        for message in reversed(page):
            is_within = run.start.time <= (message.time or 0) <= run.end.time
            if is_within and message.role is Role.ASSISTANT:
                return _result(message, session)
        before = page[0].id
    return _failure(None)


def _result(answer: Message, session: str) -> TurnResult[str]:
    return TurnResult(answer, (), Usage(), session, answer.text)
