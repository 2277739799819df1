"""The standard nodes. Each function here is a factory for `koog_node_kinds`."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any

from koog.errors import ConfigError, StrategyError
from koog.graph._compiled import replayable, value_text
from koog.graph._session import Node, NodeSession
from koog.graph._structured import StructuredSchema, request_structured
from koog.llm import LLModel
from koog.plugins import PluginHost
from koog.prompt import Message, Role, ToolResult


class NodeKind(StrEnum):
    """The kinds of node that the kernel ships."""

    LLM_REQUEST = auto()
    """Sends its input, and returns the reply. Options: `prompt`, `tools`, `model`."""
    EXECUTE_TOOLS = auto()
    """Runs the calls in a reply, and returns their results."""
    LLM_SEND_TOOL_RESULT = auto()
    """Sends the transcript as it stands, and returns the reply. Options: `tools`, `model`."""
    LLM_STRUCTURED = auto()
    """Adds its input, and returns a typed answer. Options: `output`, `prompt`, `max_fixes`."""


def llm_request(
    host: PluginHost,
    prompt: str | None = None,
    tools: Iterable[str] | str | None = None,
    model: str | LLModel | None = None,
) -> Node:
    @replayable
    async def node(session: NodeSession, value: Any) -> Message:
        _add_input(session, value, prompt)
        return await session.request_llm(tools=tools, model=model)

    return node


def execute_tools(host: PluginHost) -> Node:
    @replayable
    async def node(session: NodeSession, value: Any) -> list[ToolResult]:
        if not isinstance(value, Message):
            raise StrategyError(
                f"The node at {session.path} needs a reply, and got {type(value).__name__}. "
                "Reach it by an edge with ON_TOOL_CALLS."
            )
        return await session.execute_tools(value)

    return node


def llm_send_tool_result(
    host: PluginHost, tools: Iterable[str] | str | None = None, model: str | LLModel | None = None
) -> Node:
    @replayable
    async def node(session: NodeSession, value: Any) -> Message:
        return await session.request_llm(tools=tools, model=model)

    return node


def llm_structured(
    host: PluginHost,
    output: Any,
    prompt: str | None = None,
    max_fixes: int = 2,
) -> Node:
    schema = StructuredSchema.of(
        host.resolve("classes", output) if isinstance(output, str) else output
    )

    @replayable
    async def node(session: NodeSession, value: Any) -> Any:
        _add_input(session, value, prompt)
        return (await request_structured(session, schema, max_fixes=max_fixes)).value

    return node


def _add_input(session: NodeSession, value: Any, prompt: str | None) -> None:
    """Add the value as the user's words, or `prompt` with the value in place of `{input}`."""
    if prompt is not None:
        if isinstance(value, Message) and value.role is Role.USER:
            text = prompt.replace("{input}", value.text)
            value = Message(Role.USER, (text, *value.attachments), is_note=value.is_note)
        else:
            value = prompt.replace("{input}", value_text(value))
    if isinstance(value, Message) and value.role is not Role.ASSISTANT:
        session.append(value)
    elif value is None or _are_in_transcript(session, value):
        return
    elif (text := value_text(value)).strip():
        session.append(text)
    else:
        raise ConfigError(
            f"The input to {session.path} is empty. Give the model something to answer."
        )


def _are_in_transcript(session: NodeSession, value: Any) -> bool:
    """Whether these are the results of `execute_tools`, and not of a branch or a `call_tool`."""
    if not isinstance(value, list) or {*map(type, value)} != {ToolResult}:
        return False
    answered = {result.id for message in session.messages for result in message.tool_results}
    return all(result.id in answered for result in value)
