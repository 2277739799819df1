"""What a server offers, and how one call to it runs. This knows nothing of the wire."""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from koog.errors import SessionNotFound, ValidationError
from koog.journal import Decision
from koog.run import ToolCallPending
from koog.tools import UserRequest, check_json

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
    """What `ask` was given, when the client repeats a call to bring its user's answers."""
    stop: RunHandle
    make_deps: Callable[[Mapping[str, Any]], Any] | None

    async def prepare(self, metadata: Mapping[str, Any]) -> None:
        """Make `deps`."""

    async def ask(
        self, questions: Mapping[str, UserRequest], state: str | None = None
    ) -> dict[str, Decision]:
        """Return what the client's user decided. That may be nothing."""


class ServedTools:
    name = "koog"

    def __init__(self, given: Any) -> None:
        self._registry, self._sources = ToolRegistry(), list[ToolSource]()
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
        # An answer counts only for the very call that was asked about.
        key = hashlib.sha256(json.dumps([name, given], sort_keys=True).encode()).hexdigest()
        await call.prepare({})
        try:
            arguments = tool.parse(given)
            question = await tool.ask(arguments, call)
        except ValidationError as error:
            raise _invalid(error) from error
        if question:
            decision = (await call.ask({key: question})).get(key)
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
        message = given["message"] if given["message"].strip() and not call.state else None
        if not (message or named or call.state):
            raise ToolError("The message is empty. Say what the agent should do.")
        session = named or call.state or secrets.token_hex(12)
        if "/" in session:  # it could reach into another caller's prefix
            raise ToolError("A session's name has no slash. Choose another.")
        again = f"Call again with session {session!r} and an empty message"
        is_kept = bool(named)
        try:
            return ToolOutput(await self._converse(message, session, call))
        except RunPaused as paused:
            is_kept = True
            tools = ", ".join(dict.fromkeys(each.tool for each in paused.pending))
            raise ToolError(
                f"The agent waits for a person's decision on {tools}, which has not run. "
                f"{again}, to ask once more or to get the answer after the decision."
            ) from paused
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
        except BaseException as error:
            # Cut off by a shutdown, or on its way to ask the user: the run is not over.
            is_kept = is_kept or call.stop.stopping or isinstance(error, InputNeeded)
            raise
        finally:
            if not is_kept:
                with suppress(SessionBusy):
                    await self._agent.sessions.delete(call.prefix + session)

    async def _converse(self, message: str | None, session: str, call: Call) -> str:
        decisions: dict[str, Decision] = {}
        steps = 0
        if call.make_deps:
            metadata: Mapping[str, Any] = {}
            with suppress(SessionNotFound):
                metadata = (await self._agent.session(call.prefix + session)).metadata
            await call.prepare(metadata)
        while True:
            try:
                async with self._agent.stream(
                    message,
                    session=call.prefix + session,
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
                if not (decisions := await call.ask(asked, session)):
                    raise


class InputNeeded(Exception):
    """Ends a call with questions, which the client answers by making the call again."""

    def __init__(self, questions: Mapping[str, UserRequest], state: str | None) -> None:
        self.questions, self.state = questions, state


def _invalid(error: ValidationError) -> ToolError:
    return ToolError(f"The arguments are invalid, so the tool was not run. {error}")
