"""A run in progress, and one place in it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import attrs

from koog._frozen import frozen
from koog.errors import AgentStopped
from koog.journal import _path as paths
from koog.journal._codec import Change
from koog.journal._edits import apply_edit, is_edit
from koog.journal._journal import Journal
from koog.journal._path import ROOT, EntryPath
from koog.journal._replay import Replay
from koog.journal._requests import RequestEncoder
from koog.journal._run_record import RunRecord
from koog.journal._state import State
from koog.journal._transcript import Transcript
from koog.llm import LLMClient, LLModel
from koog.plugins import PluginHost
from koog.prompt import LLMParams, Message, Prompt, ToolCall, ToolResult
from koog.run._emitter import Emitter
from koog.run._events import ConfigWarning, EventScope
from koog.run._failures import Failures
from koog.run._halts import Halts
from koog.run._limits import Limits, RunHandle
from koog.tools import ToolDescriptor, ToolRegistry


@frozen
class Setup:
    """What one agent brings to a run. A sub-agent brings its own."""

    name: str
    client: LLMClient
    model: LLModel
    system: tuple[Message, ...]
    params: LLMParams
    tools: ToolRegistry
    host: PluginHost
    resolve_model: Callable[[str | LLModel], tuple[LLMClient, LLModel]]
    depth: int = 0
    task: Message | None = None
    """What a sub-agent was asked."""


class NamedInterceptor(NamedTuple):
    name: str
    """What it is called in paths."""
    interceptor: Any


class Calls(Protocol):
    """The two effects that pass through interceptors.

    A context makes these calls, and each interceptor on the way is given a context of its own. So
    the run is handed them, and the context's module need not import theirs.
    """

    async def model(
        self,
        scope: Scope,
        prompt: Prompt,
        model: LLModel,
        tools: Sequence[ToolDescriptor],
        client: LLMClient,
        *,
        aside: bool,
    ) -> Message: ...

    async def tools(self, scope: Scope, calls: Sequence[ToolCall]) -> list[ToolResult]: ...

    async def tool(self, scope: Scope, name: str, arguments: Mapping[str, Any]) -> ToolResult: ...


@attrs.define(kw_only=True)
class LiveRun:
    """What every node, branch and sub-agent of a run shares, until it ends or halts.

    What must outlast the process is not here. It is in the journal, and read from `record`.
    """

    id: str
    number: int
    input: str | Message
    journal: Journal
    replay: Replay = attrs.Factory(Replay)
    calls: Calls
    emitter: Emitter
    limits: Limits
    max_iterations: int
    deps: Any = None
    stops: tuple[RunHandle, ...] = ()
    halts: Halts | None = None
    """What other callers ask of it, if its session has an inbox."""

    failures: Failures = attrs.Factory(Failures)
    requests_in_flight: int = 0
    calls_taken_up: dict[str, EntryPath] = attrs.Factory(dict)
    unrepeatable: dict[EntryPath, str] = attrs.Factory(dict)
    """By path, the tool of each call that has started and that a resume would not enter again."""
    kept: dict[EntryPath, Any] = attrs.Factory(dict)
    """By path, what each call in progress keeps for its undo."""
    is_refused: bool = False
    """Whether a provider refused the main conversation, and none has taken it since."""
    half_said: list[str] = attrs.Factory(list)
    """The text of the main conversation's reply that is being streamed."""
    requests: RequestEncoder | None = None
    """If the agent keeps its requests."""
    warned: set[tuple[str, str]] = attrs.Factory(set)

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def record(self) -> RunRecord:
        """What the journal says of this run. Before its first entry, that is nothing."""
        return self.journal.state.runs.get(self.id) or RunRecord(self.id)

    @property
    def rewinds(self) -> list[object]:
        """What keys and ids take in, so that new work is never taken for work that was rewound."""
        rewound_at = self.record.rewound_at
        return [rewound_at] if rewound_at else []

    async def flush(self) -> None:
        """Return once all that was recorded is stored."""
        await self.journal.writer.flush()

    def check_stop(self) -> None:
        for handle in self.stops:
            if handle.stopping:
                raise AgentStopped("The run was asked to stop.")


class StepInProgress(NamedTuple):
    taken_by: Scope
    inside: Scope


current_step: ContextVar[StepInProgress | None] = ContextVar("step", default=None)


@attrs.define(eq=False)
class Scope:
    """A place in the run. The effects made there are numbered in the order they are asked for."""

    run: LiveRun
    setup: Setup
    transcript: Transcript
    """The session's own, or a copy that is private or is being replayed."""
    interceptors: tuple[NamedInterceptor, ...]
    path: EntryPath = ROOT
    _effects: int = 0

    def child(self, path: EntryPath) -> Scope:
        return Scope(self.run, self.setup, self.transcript, self.interceptors, path)

    def innermost(self) -> Scope:
        """Effects inside a step belong below it, since they are skipped when the step is."""
        step = current_step.get()
        return step.inside if step and step.taken_by is self else self

    def next_path(self) -> EntryPath:
        """Number a new effect."""
        owner = self.innermost()
        owner._effects += 1
        return paths.of_effect(owner.path, owner._effects)

    def last_path(self) -> EntryPath:
        owner = self.innermost()
        return paths.of_effect(owner.path, owner._effects)

    def record(self, path: EntryPath, change: Change) -> None:
        """Make a change to the session. Nothing else in a run does."""
        run = self.run
        if run.failures.held_back:
            for failed, failure in run.failures.left_behind_by(path, change).items():
                run.journal.record(failure, run.id, failed)
        edits_a_copy = self.transcript is not run.state.transcript and is_edit(change)
        if edits_a_copy:
            self.catch_up(ROOT)  # a new edit follows all that the journal has
        entry = run.journal.record(change, run.id, path, self.transcript.thread)
        if edits_a_copy:
            apply_edit(self.transcript, entry, run.record.input_message)

    def catch_up(self, path: EntryPath) -> None:
        """On a resume, see what was seen the first time once the work within `path` was done."""
        self.run.replay.catch_up(path, self.transcript)

    def where(self, path: EntryPath | None = None) -> EventScope:
        path = self.path if path is None else path
        return EventScope(self.run.journal.session, self.run.id, path, self.transcript.thread)

    def warn(self, field: str, value: str, reason: str) -> None:
        run = self.run
        if not run.emitter.active:
            warnings.warn(f"{field}={value} is not used: {reason}.", stacklevel=3)
        elif (field, reason) not in run.warned:
            run.warned.add((field, reason))
            run.emitter.emit_from_anywhere(ConfigWarning(field, value, reason, scope=self.where()))
