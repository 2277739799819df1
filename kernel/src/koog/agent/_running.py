"""The part of `AIAgent` that runs it: each way to make a turn, and its types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Generic, Literal, TypeVar, Unpack, overload

from koog.agent._delegate import delegate
from koog.agent._options import RunOptions
from koog.agent._perform import Output
from koog.agent._run import Run
from koog.agent._turn import Turn
from koog.agent._wiring import Wiring
from koog.graph import StructuredResponse, StructuredSchema
from koog.journal import Decision
from koog.prompt import Message
from koog.prompt._input import Input, as_input
from koog.run import (
    RunHandle,
    TurnResult,
)
from koog.run._emitter import Emitter
from koog.tools import ToolContext
from koog.tools._deps import DepsT

T = TypeVar("T")

_Type = type[T] | StructuredSchema[T]


class Running(Generic[DepsT]):
    _wiring: Wiring

    @overload
    async def run(
        self, input: Input, *, output: None = None, **options: Unpack[RunOptions[DepsT]]
    ) -> str: ...
    @overload
    async def run(
        self, input: Input, *, output: _Type[T], **options: Unpack[RunOptions[DepsT]]
    ) -> T: ...
    async def run(
        self, input: Input, *, output: Any = None, **options: Unpack[RunOptions[DepsT]]
    ) -> Any:
        """Return the answer's text, or an instance of `output`."""
        return (await self.run_turn(as_input(input), output=output, **options)).output

    @overload
    def run_sync(
        self,
        input: Input | None = None,
        *,
        output: None = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> str: ...
    @overload
    def run_sync(
        self, input: Input | None = None, *, output: _Type[T], **options: Unpack[RunOptions[DepsT]]
    ) -> T: ...
    def run_sync(
        self,
        input: Input | None = None,
        *,
        output: Any = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> Any:
        """`run` for a script or a notebook. Without input, it resumes the session."""
        from koog.agent._blocking import run_blocking

        return run_blocking(lambda: self.run_turn(input, output=output, **options)).output

    @overload
    async def run_turn(
        self,
        input: Input | None = None,
        *,
        output: None = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> TurnResult[str]: ...
    @overload
    async def run_turn(
        self, input: Input | None = None, *, output: _Type[T], **options: Unpack[RunOptions[DepsT]]
    ) -> TurnResult[T]: ...
    async def run_turn(
        self,
        input: Input | None = None,
        *,
        output: Any = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> TurnResult[Any]:
        """Return the whole result. Without input, this resumes the session."""
        turn = Turn(self._wiring, input, Output.of(output), options)
        return await turn.execute(Emitter(self._wiring.observers))

    @overload
    async def resume(
        self,
        session: str,
        *,
        decisions: Mapping[str, Decision] | None = None,
        output: None = None,
        deps: DepsT | None = None,
        stop: RunHandle | None = None,
        when_busy: Literal["reject", "queue"] = "reject",
    ) -> str: ...
    @overload
    async def resume(
        self,
        session: str,
        *,
        decisions: Mapping[str, Decision] | None = None,
        output: _Type[T],
        deps: DepsT | None = None,
        stop: RunHandle | None = None,
        when_busy: Literal["reject", "queue"] = "reject",
    ) -> T: ...
    async def resume(self, session: str, *, output: Any = None, **options: Any) -> Any:
        """Go on with a run that paused, stopped, failed or crashed, or repeat its answer."""
        return (await self.run_turn(session=session, output=output, **options)).output

    @overload
    def stream(
        self,
        input: Input | None = None,
        *,
        output: None = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> Run[str]: ...
    @overload
    def stream(
        self, input: Input | None = None, *, output: _Type[T], **options: Unpack[RunOptions[DepsT]]
    ) -> Run[T]: ...
    def stream(
        self,
        input: Input | None = None,
        *,
        output: Any = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> Run[Any]:
        """Return a run for `async with`. It waits for its listener, and leaving early cancels it.

        Without input, this resumes the session.
        """
        return Run(Turn(self._wiring, input, Output.of(output), options), detached=False)

    @overload
    def start(
        self,
        input: Input | None = None,
        *,
        output: None = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> Run[str]: ...
    @overload
    def start(
        self, input: Input | None = None, *, output: _Type[T], **options: Unpack[RunOptions[DepsT]]
    ) -> Run[T]: ...
    def start(
        self,
        input: Input | None = None,
        *,
        output: Any = None,
        **options: Unpack[RunOptions[DepsT]],
    ) -> Run[Any]:
        """Start a run that goes on without a listener. Without input, this resumes the session.

        Each listener hears it from the beginning, except for earlier `ModelCallStarted` events and
        for chunks more than 1,024 behind.
        """
        return Run(Turn(self._wiring, input, Output.of(output), options), detached=True)

    def wake(
        self,
        session: str,
        *,
        deps: DepsT | None = None,
        stop: RunHandle | None = None,
        supervisor: str = "",
    ) -> Run[str]:
        """Like `stream`, for the next thing that a session is due to do. Supervisors call this.

        That is to go on after a crash or a wait, or to run an item of its inbox. Entering the run
        raises `NothingDue` if there is no such thing.
        """
        options = RunOptions(session=session, deps=deps, stop=stop, supervisor=supervisor)
        return Run(Turn(self._wiring, None, Output(None), options, wakes=True), detached=False)

    async def request_structured(
        self,
        input: Input,
        schema: _Type[T],
        *,
        max_fixes: int = 2,
        **options: Unpack[RunOptions[DepsT]],
    ) -> StructuredResponse[T]:
        """Like `run` with `output`, but with the raw text too, and a bound on the fixes."""
        turn = Turn(self._wiring, as_input(input), Output.of(schema, max_fixes), options)
        result = await turn.execute(Emitter(self._wiring.observers))
        return StructuredResponse(result.output, result.text)

    async def delegate(
        self,
        context: ToolContext,
        input: Input | None = None,
        *,
        output: Any = None,
        messages: Iterable[Message] = (),
        handoff: bool = False,
    ) -> Any:
        """Run this agent inside another's run, and return its answer.

        It brings its model, tools, prompt, strategy and interceptors. It shares the parent's
        journal, `deps`, limits and observers, and its calls pass the parent's interceptors too.
        Mark a tool that delegates as idempotent, so that a resume enters it again.

        Args:
            context: What the parent's tool, node or interceptor was given.
            input: The task. `None` answers the transcript as it stands.
            output: The type of the answer, if not text.
            messages: What its private transcript starts with.
            handoff: Work on the parent's transcript instead of a private one.
        """
        options: dict[str, Any] = {"output": output, "messages": messages, "handoff": handoff}
        return (await self.delegate_turn(context, input, **options)).output

    async def delegate_turn(
        self,
        context: ToolContext,
        input: Input | None = None,
        *,
        output: Any = None,
        messages: Iterable[Message] = (),
        handoff: bool = False,
    ) -> TurnResult[Any]:
        """Like `delegate`, but return the whole result, whose message may have attachments."""
        task = None if input is None else as_input(input)
        wanted = Output.of(output)
        return await delegate(
            self._wiring, context, task, wanted, messages=messages, handoff=handoff
        )
