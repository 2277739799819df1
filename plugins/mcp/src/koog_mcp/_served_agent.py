"""An agent as one tool, whose runs a supervisor keeps going."""

from __future__ import annotations

import asyncio
import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from koog import (
    AgentStopped,
    AIAgent,
    LimitExceeded,
    PendingCall,
    RunPaused,
    SessionBusy,
    ToolDescriptor,
    ToolError,
    ToolOutput,
    TurnResult,
)
from koog.errors import JournalMismatch, RunCancelled, SessionNotFound, ValidationError
from koog.journal import Decision
from koog.run import ToolCallPending
from koog.tools import UserRequest, check_json
from koog_mcp._request_state import AgentState, call_digest
from koog_mcp._served import Call, InputNeeded, UnknownTool, invalid
from koog_mcp._settings import Settings
from koog_supervisor import SupervisedRun, Supervisor

_AGENT_SCHEMA = {
    "type": "object",
    "properties": {
        "message": {
            "type": "string",
            "description": "The task or question. Empty, to go on with a session that halted.",
        },
        "session": {
            "type": "string",
            "maxLength": 200,
            "description": "A name for the conversation. Repeat it to continue the conversation.",
        },
    },
    "required": ["message"],
    "additionalProperties": False,
}


def tool_name(agent: AIAgent) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", agent.name).strip("_")[:64] or "agent"


class ServedAgent:
    def __init__(
        self, agent: AIAgent, settings: Settings, caller_named: Callable[[str], Any]
    ) -> None:
        self._agent = agent
        self._name = tool_name(agent)
        self._settings = settings
        self._caller_named = caller_named
        self.supervisor = Supervisor(
            agent,
            name="mcp",
            deps=self._make_deps if settings.deps else None,
            max_runs=settings.max_calls,
            drain_seconds=settings.drain_seconds,
            logger="mcp",
        )

    async def offers(self) -> Sequence[tuple[ToolDescriptor, bool]]:
        description = self._agent.description or f"Give {self._agent.name} a task or a question."
        return [(ToolDescriptor(self._name, description, _AGENT_SCHEMA), False)]

    async def run(self, name: str, given: Mapping[str, Any], call: Call) -> ToolOutput:
        if name != self._name:
            raise UnknownTool(name)
        try:
            check_json(given, _AGENT_SCHEMA)
        except ValidationError as error:
            raise invalid(error) from error
        named = given.get("session")
        if named and "/" in named:  # it could reach into another caller's prefix
            raise ToolError("A session's name has no slash. Choose another.")
        digest = call_digest(call.prefix, name, given)
        state = AgentState(self._agent.sessions, call.prefix, named, digest, call.state)
        await state.check()
        is_repeat = call.state is not None  # the message was taken when the call was first made
        message = given["message"] if given["message"].strip() and not is_repeat else None
        if not (message or named or is_repeat):
            raise ToolError("The message is empty. Say what the agent should do.")
        return await self._answer(message, state, call, is_kept=bool(named))

    async def _answer(
        self, message: str | None, state: AgentState, call: Call, *, is_kept: bool
    ) -> ToolOutput:
        session = state.session
        again = _call_again(state)
        try:
            text, has_more = await self._converse(message, state, call)
            if has_more:
                is_kept = True
                text += f"\n\n[Work goes on in the background. {again} to hear how it ends.]"
            return ToolOutput(text)
        except RunPaused as paused:
            is_kept = True
            # A mere wait is no error, or a calling model would send its message again.
            return ToolOutput(_pause_in_words(paused, again), is_error=bool(paused.pending))
        except JournalMismatch as error:
            is_kept = True
            raise ToolError(f"{error} {again} once the server's agent is mended.") from error
        except AgentStopped as stopped:
            is_kept = True
            if self.supervisor.is_draining:
                raise ToolError(
                    f"The server is shutting down. {again} when it is back."
                ) from stopped
            raise ToolError(f"The run was interrupted. {again} to go on.") from stopped
        except RunCancelled as error:
            raise ToolError("The run was cancelled.") from error
        except LimitExceeded as error:
            raise ToolError(f"The agent reached its limit of {error.limit}.") from error
        except SessionBusy as error:
            is_kept = True
            raise ToolError(f"Session {session!r} is busy. Wait for its answer.") from error
        except SessionNotFound as error:
            raise ToolError(f"There is no session {session!r}. Send a message.") from error
        except InputNeeded:
            is_kept = True
            raise
        except Exception:
            is_kept = is_kept or self.supervisor.is_draining or await self._has_open_calls(state)
            raise
        except asyncio.CancelledError:
            is_kept = is_kept or self.supervisor.is_draining  # the run is left to be resumed
            raise
        finally:
            if not is_kept:
                with suppress(SessionBusy):
                    await self._agent.sessions.delete(state.stored_id)

    async def _has_open_calls(self, state: AgentState) -> bool:
        """A failure on the way to a decision must not take the pending call with it."""
        try:
            info = await self._agent.sessions.info(state.stored_id)
        except SessionNotFound:
            return False
        return bool(info.pending or info.background)

    async def _converse(
        self, message: str | None, state: AgentState, call: Call
    ) -> tuple[str, bool]:
        """Return the answer, and whether a later one will follow it."""
        session = state.stored_id
        progress = _Progress(call)
        decisions: dict[str, Decision] = {}
        while True:
            try:
                run = await self._run_to_end(session, message, decisions, progress)
            except RunPaused as paused:  # it was not admitted
                if message is not None:
                    reason = _pause_in_words(paused, _call_again(state))
                    raise ToolError(f"The message was not taken. {reason}") from paused
                outcome: TurnResult[Any] | Exception = paused
            else:
                outcome = await run.wait()
            message = None
            if isinstance(outcome, TurnResult):
                break
            pending = outcome.pending if isinstance(outcome, RunPaused) else ()
            decisions = await _ask(pending, state, call)
            if not decisions:
                raise outcome

        info = await self._agent.sessions.info(session)
        if decisions := await _ask([c for c in info.pending if c.background], state, call):
            await (await self.supervisor.start(session, decisions=decisions)).wait()
        # A quick background call may have ended already, and begun a turn of its own.
        has_moved_on = info.status is not None and info.request_id != run.request_id
        return outcome.text, bool(info.background) or has_moved_on

    async def _run_to_end(
        self,
        session: str,
        message: str | None,
        decisions: Mapping[str, Decision],
        progress: _Progress,
    ) -> SupervisedRun:
        """Start, resume or join a run. Cancelling this cancels only a run that it set going."""
        if message is None and not decisions and (joined := await self.supervisor.join(session)):
            await progress.follow(joined)
            return joined
        options: dict[str, Any] = {} if self._settings.auto_resume else {"supervisor": None}
        if message is not None:
            options["request_id"] = secrets.token_hex(16)
        starting = asyncio.ensure_future(
            self.supervisor.start(session, message, decisions=decisions, **options)
        )
        try:
            run = await asyncio.shield(starting)
            await progress.follow(run)
        except asyncio.CancelledError:
            with suppress(Exception):  # it was never admitted
                run = await starting
                await (run.wait() if self.supervisor.is_draining else run.cancel())
            raise
        return run

    def _make_deps(self, metadata: Mapping[str, Any], session: str) -> Any:
        assert self._settings.deps is not None
        prefix, slash, _ = session.partition("/")
        caller = self._caller_named(unquote(prefix, errors="surrogatepass") if slash else "")
        return self._settings.deps(caller, metadata)


class _Progress:
    """Reports each tool call, counting on through all the runs of one request."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._steps = 0

    async def follow(self, run: SupervisedRun) -> None:
        async for events in run.batches():
            for event in events:
                if isinstance(event, ToolCallPending):
                    self._steps += 1
                    report = {"progress": self._steps, "message": event.call.tool}
                    self._call.emit("progress", report)


async def _ask(
    pending: Iterable[PendingCall], state: AgentState, call: Call
) -> dict[str, Decision]:
    """The client's user is the customer, so a call that names an approver is never put to them."""
    own = {each.id: UserRequest(each.kind, each.prompt) for each in pending if not each.approver}
    return await call.ask(own, state.issue) if own else {}


def _call_again(state: AgentState) -> str:
    return f"Call again with session {state.session!r} and an empty message"


def _pause_in_words(paused: RunPaused, again: str) -> str:
    if paused.pending:
        tools = ", ".join(dict.fromkeys(each.tool for each in paused.pending))
        may_ask = any(not each.approver for each in paused.pending)
        return (
            f"The agent waits for a person's decision on {tools}, which has not run. "
            f"{again}, {'to ask once more or ' * may_ask}to get the answer after the decision."
        )
    ends = [f"for {name!r}" for name in paused.signals]
    if paused.wake_at is not None:
        ends.append(f"until {datetime.fromtimestamp(paused.wake_at, UTC):%Y-%m-%d %H:%M:%S} UTC")
    return (
        f"The agent has not finished. It waits {' or '.join(ends)}, and then goes on by itself. "
        f"{again} to get the answer."
    )
