"""What a server offers, and how one call to it runs. This knows nothing of the wire."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol

from koog import (
    AIAgent,
    Answer,
    ConfigError,
    KoogError,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolRegistry,
    ToolSource,
)
from koog.errors import ValidationError
from koog.journal import Decision
from koog.tools import UserRequest
from koog_mcp._request_state import ToolStates, call_digest


class UnknownTool(KoogError):
    pass


class Call(ToolContext, Protocol):
    """One request, as the tool or the agent sees it."""

    prefix: str
    """What the caller's session ids start with."""
    state: str | None
    """What the client sent as `requestState`, when it repeats a call to bring answers."""

    async def prepare(self) -> None:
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

        await call.prepare()
        try:
            arguments = tool.parse(given)
            question = await tool.ask(arguments, call)
        except ValidationError as error:
            raise invalid(error) from error
        if question and tool.approver:
            raise ToolError(
                f"{name} was not run. It is for someone with the role {tool.approver!r} to decide. "
                "Only an agent's run can wait for that, so the server must serve the agent."
            )
        if question:
            decision = await self._ask(tool, question, key, call)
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

    async def _ask(
        self, tool: Tool, question: UserRequest, key: str, call: Call
    ) -> Decision | None:
        limit = tool.approval_timeout
        seconds = limit.total_seconds() if isinstance(limit, timedelta) else limit

        async def issue_state() -> str:
            return self._states.issue(key, seconds)

        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return (await call.ask({key: question}, issue_state)).get(key)
        raise ToolError(f"{tool.name} was not run, because nobody decided in time.")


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


class InputNeeded(Exception):
    """Ends a call with questions, which the client answers by making the call again."""

    def __init__(self, questions: Mapping[str, UserRequest], state: str) -> None:
        self.questions = questions
        self.state = state


def invalid(error: ValidationError) -> ToolError:
    return ToolError(f"The arguments are invalid, so the tool was not run. {error}")
