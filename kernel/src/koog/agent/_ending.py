"""Recording how a run ended or halted."""

from __future__ import annotations

import asyncio

import attrs

from koog.agent._opening import paused_error
from koog.errors import AgentStopped, JournalMismatch, RunInterrupted, RunPaused
from koog.journal import SessionStatus
from koog.journal._changes import ReplyCut, RunEnded
from koog.journal._errors import safe_text
from koog.journal._path import ROOT
from koog.journal._values import dump_value
from koog.prompt import Message
from koog.run._refusals import own_suspects
from koog.run._scope import LiveRun, Scope
from koog.run._tool_call import close_open_calls


def record_answer(scope: Scope, answer: Message) -> None:
    scope.catch_up(ROOT)
    _withhold_if_refused(scope)  # a node may have caught the refusal, and answered all the same
    stored = dump_value(answer, scope.transcript.messages, None)
    scope.record(ROOT, RunEnded(SessionStatus.COMPLETED, answer=stored))


def status_after(scope: Scope, error: BaseException) -> SessionStatus:
    run = scope.run
    if isinstance(error, asyncio.CancelledError) or (run.halts and run.halts.is_cancelled):
        return SessionStatus.CANCELLED
    is_halt = is_own_halt(error)
    if run.state.pending and (is_halt or isinstance(error, JournalMismatch)):
        return SessionStatus.PAUSED
    if run.record.waits and is_halt and isinstance(error, RunPaused):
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
    scope.record(ROOT, attrs.evolve(ended, handed_over=_is_handed_over(run, status, error)))


def _is_handed_over(run: LiveRun, status: SessionStatus, error: BaseException) -> bool:
    """A supervised run ends for good only if someone asked for that through its inbox."""
    if run.record.supervisor is None or (run.halts and run.halts.is_asked):
        return False
    if status is SessionStatus.STOPPED and isinstance(error, AgentStopped):
        return any(handle.stopping for handle in run.stops)
    return status is SessionStatus.CANCELLED


def is_own_halt(error: BaseException) -> bool:
    """One that `describe_halt` has filled in comes from another run, inside one of our nodes."""
    return isinstance(error, RunInterrupted) and error.usage is None


def describe_halt(scope: Scope, halt: RunInterrupted) -> None:
    """Tell the error what the run had reached."""
    run = scope.run
    if isinstance(halt, RunPaused) and run.state.is_paused:
        described = paused_error(run.state)
        halt.args = described.args
        halt.pending = described.pending
        halt.signals = described.signals
        halt.wake_at = described.wake_at
    halt.session = run.journal.session if run.journal.writer.is_claimed else ""
    halt.text = run.record.text
    halt.usage = run.record.usage
    halt.messages = tuple(scope.transcript.messages)


def _withhold_if_refused(scope: Scope) -> None:
    if scope.run.is_refused:
        scope.record(ROOT, own_suspects(scope))
