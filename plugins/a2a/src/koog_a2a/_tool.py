"""A remote agent as a tool."""

from __future__ import annotations

import asyncio
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from a2a.types import AgentCard, Message, Task, TaskState

from koog import (
    ConfigError,
    PluginHost,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolOutput,
    ToolSource,
)
from koog.plugins import Bounds
from koog.tools import Approval, UserRequest
from koog_a2a._client import A2AClient
from koog_a2a._errors import A2AError
from koog_a2a._messages import data_under, files_of, is_settled, state_name, text_of, user_text

_MAX_DESCRIPTION = 1000
_CANCEL_SECONDS = 2
_FINE = (TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_INPUT_REQUIRED)
_SCHEMA = {
    "type": "object",
    "properties": {
        "message": {"type": "string", "minLength": 1, "description": "What to ask or tell it."},
        "context_id": {"type": "string", "description": "From an earlier result, to follow up."},
        "task_id": {"type": "string", "description": "From a result that asked for input."},
    },
    "required": ["message"],
    "additionalProperties": False,
}


class RemoteAgent(ToolSource):
    """One tool that asks a remote agent. Its card is fetched on first use.

    If a Koog agent on the other side waits for an approval, the model cannot give it alone: its
    reply needs approval here.

    Args:
        agent: The agent's URL or card, or a client, which is closed with this.
        name: The tool's name, if not the card's.
        description: What the model is told, if not what the card says.
        needs_approval: As in `@tool`.
        idempotent: Send the message again if a crash hid its outcome. It keeps its id, so this is
            safe with a server that knows a repeated message, as Koog's does.
        timeout: The seconds after which a call is given up, and its task cancelled.
    """

    def __init__(
        self,
        agent: str | AgentCard | A2AClient,
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval = False,
        idempotent: bool = False,
        timeout: float | None = 600,
    ) -> None:
        self._client = agent if isinstance(agent, A2AClient) else A2AClient(agent)
        self._name, self._description = name, description
        self._tool = _Ask(self._client, needs_approval, idempotent, timeout)
        self._tools: list[Tool] = []

    async def tools(self) -> Sequence[Tool]:
        if not self._tools:
            name, description = self._name, self._description
            if name is None or description is None:
                card = await self._client.get_agent_card()
                name, description = name or _name_of(card), description or _description_of(card)
            self._tools = [self._tool.replace(name=name, description=description)]
        return self._tools

    async def aclose(self) -> None:
        await self._client.aclose()


class _Ask(Tool):
    def __init__(
        self, client: A2AClient, needs_approval: Approval, idempotent: bool, timeout: float | None
    ) -> None:
        descriptor = ToolDescriptor("remote_agent", "", _SCHEMA)
        super().__init__(
            descriptor, needs_approval=needs_approval, idempotent=idempotent, timeout=timeout
        )
        self._client = client

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        if task_id := arguments.get("task_id"):
            task = await self._client.get_task(task_id, history_length=0)
            if not is_settled(task.status.state):  # it could ask for an approval at any moment
                raise ToolError("That task is still running, and takes no message.")
            pending = data_under("pending", task.status.message)
            calls = [c for c in pending if isinstance(c, dict)] if isinstance(pending, list) else []
            if asked := [str(c.get("prompt")) for c in calls if c.get("kind") == "approval"]:
                reply = json.dumps(arguments["message"], ensure_ascii=False)
                return UserRequest(
                    "approval", f"{self.name} asks: {' '.join(asked)} Reply {reply}?"
                )
        return await super().ask(arguments, context)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> ToolOutput:
        ids = {key: arguments.get(key, "") for key in ("context_id", "task_id")}
        message = user_text(arguments["message"], message_id=context.idempotency_key, **ids)
        try:
            result = await self._client.send_message(message, wait=False)
            if isinstance(result, Task) and not is_settled(result.status.state):
                result = await self._wait(result.id)
        except A2AError as error:
            raise ToolError(str(error)) from error
        return _output(result)

    async def _wait(self, task_id: str) -> Task:
        try:
            return await self._client.wait_for_task(task_id)
        except asyncio.CancelledError:
            with suppress(A2AError, TimeoutError):
                await asyncio.wait_for(self._client.cancel_task(task_id), _CANCEL_SECONDS)
            raise


def _output(result: Task | Message) -> ToolOutput:
    shown = {"text": text_of(result), "context_id": result.context_id}
    if isinstance(result, Task):
        shown["state"] = state_name(result)
        if result.status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            shown["task_id"] = result.id
    is_error = isinstance(result, Task) and result.status.state not in _FINE
    return ToolOutput(json.dumps(shown, ensure_ascii=False), files_of(result), is_error)


def _name_of(card: AgentCard) -> str:
    return re.sub(r"\W+", "_", card.name.lower()).strip("_")[:64] or "remote_agent"


def _description_of(card: AgentCard) -> str:
    skills = [
        f"{s.name}: {s.description}" for s in card.skills if s.description != card.description
    ]
    return "\n".join([f"Ask the agent {card.name}. {card.description}", *skills])[:_MAX_DESCRIPTION]


def create(
    host: PluginHost,
    *,
    url: object,  # text or a URL object, which the client reads and judges
    name: str | None = None,
    description: str | None = None,
    token: str | None = None,
    token_env: str | None = None,
    headers: Mapping[str, str] | None = None,
    needs_approval: bool = False,
    idempotent: bool = False,
    timeout: Annotated[float, Bounds(gt=0)] = 600,
) -> RemoteAgent:
    """Make the tool for `use = "a2a"`. `token_env` names the variable that holds the token."""
    if token_env is not None and not (token := os.environ.get(token_env)):
        raise ConfigError("The variable that token_env names is not set. Set it to the token.")
    return RemoteAgent(
        A2AClient(str(url), token=token, headers=headers, timeout=timeout),
        name=name,
        description=description,
        needs_approval=needs_approval,
        idempotent=idempotent,
        timeout=timeout,
    )
