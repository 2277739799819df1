"""Recording how a run ended or halted."""

from __future__ import annotations

import asyncio

from koog.agent._opening import paused_error
from koog.errors import JournalMismatch, RunInterrupted, RunPaused
from koog.journal import SessionStatus
from koog.journal._changes import ReplyCut, RunEnded
from koog.journal._errors import safe_text
from koog.journal._path import ROOT
from koog.journal._values import dump_value
from koog.prompt import Message
from koog.run._refusals import own_suspects
from koog.run._scope import Scope
from koog.run._tool_call import close_open_calls


def record_answer(scope: Scope, answer: Message) -> None:
    scope.catch_up(ROOT)
    _withhold_if_refused(scope)  # a node may have caught the refusal, and answered all the same
    stored = dump_value(answer, scope.transcript.messages, None)
    scope.record(ROOT, RunEnded(SessionStatus.COMPLETED, answer=stored))


def status_after(scope: Scope, error: BaseException) -> SessionStatus:
    if isinstance(error, asyncio.CancelledError):
        return SessionStatus.CANCELLED
    is_halt = is_own_halt(error)
    if scope.run.state.pending and (is_halt or isinstance(error, JournalMismatch)):
        return SessionStatus.PAUSED
    return SessionStatus.STOPPED if is_halt else SessionStatus.FAILED


def record_halt(scope: Scope, status: SessionStatus, error: BaseException) -> None:
    run = scope.run
    if status is SessionStatus.CANCELLED:
        close_open_calls(scope, run.record.started)
        if seen := "".join(run.half_said):
            scope.record(ROOT, ReplyCut(seen))
        ended = RunEnded(status)
    elif status is SessionStatus.FAILED:
        _withhold_if_refused(scope)
        retry = run.failures.to_retry_after(error, run.record)
        ended = RunEnded(status, error=safe_text(error), retry=tuple(map(str, retry)))
    else:
        ended = RunEnded(status, error=None if isinstance(error, RunPaused) else safe_text(error))
    scope.record(ROOT, ended)


def is_own_halt(error: BaseException) -> bool:
    """One that `describe_halt` has filled in comes from another run, inside one of our nodes."""
    return isinstance(error, RunInterrupted) and error.usage is None


def describe_halt(scope: Scope, halt: RunInterrupted) -> None:
    """Tell the error what the run had reached."""
    run = scope.run
    if isinstance(halt, RunPaused) and run.state.pending:
        halt.args = paused_error(run.state).args
        halt.pending = run.state.pending
    halt.session = run.journal.session if run.journal.writer.is_claimed else ""
    halt.text = run.record.text
    halt.usage = run.record.usage
    halt.messages = tuple(scope.transcript.messages)


def _withhold_if_refused(scope: Scope) -> None:
    if scope.run.is_refused:
        scope.record(ROOT, own_suspects(scope))
