"""What a server offers, and how one call to it runs. This knows nothing of the wire."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from koog import (
    AgentStopped,
    AIAgent,
    Answer,
    ConfigError,
    KoogError,
    LimitExceeded,
    RunHandle,
    RunPaused,
    SessionBusy,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolOutput,
    ToolRegistry,
    ToolSource,
)
from koog.errors import JournalMismatch, SessionNotFound, ValidationError
from koog.journal import Decision
from koog.run import ToolCallPending
from koog.tools import UserRequest, check_json
from koog_mcp._request_state import AgentState, ToolStates, call_digest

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


class UnknownTool(KoogError):
    pass


class Call(ToolContext, Protocol):
    """One request, as the tool or the agent sees it."""

    prefix: str
    """What the caller's session ids start with."""
    state: str | None
    """What the client sent as `requestState`, when it repeats a call to bring answers."""
    stop: RunHandle
    make_deps: Callable[[Mapping[str, Any]], Any] | None

    async def prepare(self, metadata: Mapping[str, Any]) -> None:
        """Make `deps`."""

    async def ask(
        self, questions: Mapping[str, UserRequest], issue_state: Callable[[], Awaitable[str]]
    ) -> dict[str, Decision]:
        """Return what the client's user decided, which may be nothing, or raise `InputNeeded`."""


class ServedTools:
    name = "koog"

    def __init__(self, given: Any) -> None:
        self._registry = ToolRegistry()
        self._sources: list[ToolSource] = []
        self._states = ToolStates()
        self._sort(given)

    def _sort(self, given: Any) -> None:
        if isinstance(given, ToolSource):
            self._sources.append(given)
        elif isinstance(given, AIAgent):
            raise ConfigError("McpServer serves one agent or some tools. Pass the agent alone.")
        elif isinstance(given, Iterable) and not isinstance(given, str | Mapping):
            for each in given:
                self._sort(each)
        else:
            self._registry.add(given)

    async def _tools(self) -> ToolRegistry:
        if not self._sources:
            return self._registry
        return ToolRegistry([*self._registry, *[t for s in self._sources for t in await s.tools()]])

    async def offers(self) -> Sequence[tuple[ToolDescriptor, bool]]:
        """Return each tool, and whether it is idempotent."""
        return [(each.descriptor, each.idempotent) for each in await self._tools()]

    async def run(self, name: str, given: Mapping[str, Any], call: Call) -> Any:
        if (tool := (await self._tools()).get_tool(name)) is None:
            raise UnknownTool(name)
        key = call_digest(call.prefix, name, given)
        if call.state is not None:
            self._states.redeem(call.state, key)

        async def issue_state() -> str:
            return self._states.issue(key)

        await call.prepare({})
        try:
            arguments = tool.parse(given)
            question = await tool.ask(arguments, call)
        except ValidationError as error:
            raise _invalid(error) from error
        if question:
            decision = (await call.ask({key: question}, issue_state)).get(key)
            if isinstance(decision, Answer):
                return decision.value
            if decision is None:
                raise ToolError(
                    f"{name} was not run. It needs a person's {question.kind}, and the server got "
                    "none. The client must support MCP elicitation, and its user must answer."
                )
            if decision is not True:
                raise ToolError("The user denied this call.")
        return await _execute(tool, arguments, call)


async def _execute(tool: Tool, arguments: Mapping[str, Any], call: Call) -> Any:
    deadline = asyncio.timeout(tool.timeout)
    try:
        async with deadline:
            return await tool.execute(arguments, call)
    except TimeoutError as error:
        if not deadline.expired():
            raise
        raise ToolError(
            f"The call timed out after {tool.timeout:g} s, and may have taken effect."
        ) from error


class ServedAgent:
    def __init__(self, agent: AIAgent) -> None:
        self._agent = agent
        self.name = re.sub(r"[^A-Za-z0-9_-]+", "_", agent.name).strip("_")[:64] or "agent"

    async def offers(self) -> Sequence[tuple[ToolDescriptor, bool]]:
        description = self._agent.description or f"Give {self._agent.name} a task or a question."
        return [(ToolDescriptor(self.name, description, _AGENT_SCHEMA), False)]

    async def run(self, name: str, given: Mapping[str, Any], call: Call) -> ToolOutput:
        if name != self.name:
            raise UnknownTool(name)
        try:
            check_json(given, _AGENT_SCHEMA)
        except ValidationError as error:
            raise _invalid(error) from error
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
        again = f"Call again with session {session!r} and an empty message"
        try:
            return ToolOutput(await self._converse(message, state, call))
        except RunPaused as paused:
            is_kept = True
            tools = ", ".join(dict.fromkeys(each.tool for each in paused.pending))
            raise ToolError(
                f"The agent waits for a person's decision on {tools}, which has not run. "
                f"{again}, to ask once more or to get the answer after the decision."
            ) from paused
        except JournalMismatch as error:
            is_kept = True
            raise ToolError(f"{error} {again} once the server's agent is mended.") from error
        except AgentStopped as stopped:
            is_kept = True
            raise ToolError(f"The server is shutting down. {again} when it is back.") from stopped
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
            # A failure on the way to a decision must not take the pending call with it.
            is_kept = is_kept or call.stop.stopping or await self._is_waiting(state.stored_id)
            raise
        except asyncio.CancelledError:
            is_kept = is_kept or call.stop.stopping  # a shutdown leaves the run to be resumed
            raise
        finally:
            if not is_kept:
                with suppress(SessionBusy):
                    await self._agent.sessions.delete(state.stored_id)

    async def _is_waiting(self, session: str) -> bool:
        try:
            return bool((await self._agent.sessions.info(session)).pending)
        except SessionNotFound:
            return False

    async def _converse(self, message: str | None, state: AgentState, call: Call) -> str:
        decisions: dict[str, Decision] = {}
        steps = 0
        if call.make_deps:
            metadata: Mapping[str, Any] = {}
            with suppress(SessionNotFound):
                metadata = (await self._agent.sessions.info(state.stored_id)).metadata
            await call.prepare(metadata)
        while True:
            try:
                async with self._agent.stream(
                    message,
                    session=state.stored_id,
                    decisions=decisions,
                    deps=call.deps,
                    stop=call.stop,
                ) as run:
                    message = None
                    async for event in run:
                        if isinstance(event, ToolCallPending):
                            steps += 1
                            call.emit("progress", {"progress": steps, "message": event.call.tool})
                return str(run.result.text)
            except RunPaused as paused:
                if message is not None:  # an earlier run waits, and this message was not taken
                    raise
                asked = {each.id: UserRequest(each.kind, each.prompt) for each in paused.pending}
                if not (decisions := await call.ask(asked, state.issue)):
                    raise


class InputNeeded(Exception):
    """Ends a call with questions, which the client answers by making the call again."""

    def __init__(self, questions: Mapping[str, UserRequest], state: str) -> None:
        self.questions = questions
        self.state = state


def _invalid(error: ValidationError) -> ToolError:
    return ToolError(f"The arguments are invalid, so the tool was not run. {error}")
