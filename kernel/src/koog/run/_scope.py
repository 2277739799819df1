"""The state of a run, and of one place in it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import attrs

from koog.errors import AgentStopped
from koog.journal._history import History, RunRecord
from koog.journal._replay import Replay
from koog.journal._transcript import Transcript
from koog.journal._writer import Writer
from koog.llm import LLMClient, LLModel
from koog.plugins import PluginHost
from koog.prompt import LLMParams, Message
from koog.run._emitter import Emitter
from koog.run._events import ConfigWarning, EventScope
from koog.run._failures import Failures
from koog.run._interceptors import Link
from koog.run._limits import Limits, RunHandle
from koog.tools import ToolRegistry

if TYPE_CHECKING:
    from koog.run._context import RunContext


@attrs.frozen
class Setup:
    """What one agent brings to a run. A sub-agent brings its own."""

    name: str
    client: LLMClient
    model: LLModel
    system: tuple[Message, ...]
    params: LLMParams
    tools: ToolRegistry
    host: PluginHost
    resolve: Callable[[str | LLModel], tuple[LLMClient, LLModel]]
    depth: int = 0
    task: Message | None = None


@attrs.define
class RunState:
    """What every node, branch and sub-agent of a run shares."""

    writer: Writer
    history: History
    record: RunRecord
    replay: Replay
    emitter: Emitter
    limits: Limits
    max_iterations: int
    expose: Callable[[Scope], RunContext]
    deps: Any = None
    stops: tuple[RunHandle, ...] = ()
    requests_in_flight: int = 0
    rejection: BaseException | None = None
    """The error with which a provider refused the main conversation, unless one took it since."""
    failures: Failures = attrs.Factory(lambda self: Failures(self.replay), takes_self=True)
    reached: set[str] = attrs.Factory(set)
    warned: set[tuple[str, str]] = attrs.Factory(set)

    def check_stop(self) -> None:
        for handle in self.stops:
            if handle.stopping:
                raise AgentStopped("The run was asked to stop.")


current_step: ContextVar[tuple[Scope, Scope] | None] = ContextVar("step", default=None)
"""The scope that is running a step's function, and the scope of that step."""


@attrs.define(eq=False)
class Scope:
    """A path in the run. The effects made there are numbered in the order they are asked for."""

    run: RunState
    setup: Setup
    transcript: Transcript
    links: tuple[Link, ...]
    path: str = ""
    _ordinal: int = 0

    def child(self, path: str) -> Scope:
        return Scope(self.run, self.setup, self.transcript, self.links, path)

    def innermost(self) -> Scope:
        """Effects inside a step belong below it, since they are skipped when the step is."""
        step = current_step.get()
        return step[1] if step and step[0] is self else self

    def next_path(self) -> str:
        self.innermost()._ordinal += 1
        return self.last_path()

    def last_path(self) -> str:
        owner = self.innermost()
        return f"{owner.path}/{owner._ordinal}"

    def context(self) -> RunContext:
        return self.run.expose(self)

    def write(self, path: str, type: str, data: dict[str, Any]) -> None:
        run = self.run
        if run.failures.fresh or run.failures.stored:
            for failed, error in run.failures.passed_by(path, type):
                run.writer.add(run.record.id, failed, "failed", error)
        if self.transcript.thread:
            data["thread"] = self.transcript.thread
        run.writer.add(run.record.id, path, type, data)

    def catch_up(self, path: str) -> None:
        self.run.replay.catch_up(path, self.transcript)

    def edit(self) -> Transcript:
        """Return the transcript for a new change, which follows all that the journal has."""
        self.catch_up("")
        return self.transcript

    def at(self, path: str | None = None) -> EventScope:
        path = self.path if path is None else path
        return EventScope(
            self.run.history.session, self.run.record.id, path, self.transcript.thread
        )

    def warn(self, field: str, value: str, reason: str) -> None:
        if not self.run.emitter.active:
            warnings.warn(f"{field}={value} is not used: {reason}.", stacklevel=3)
        elif (field, reason) not in self.run.warned:
            self.run.warned.add((field, reason))
            self.run.emitter.emit_from_anywhere(
                ConfigWarning(field, value, reason, scope=self.at())
            )
