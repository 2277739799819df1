"""Say, ask and exit."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from koog import (
    ConfigError,
    PluginHost,
    RunContext,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolParameterType,
)
from koog.run import UserRequestFinished, UserRequestStarted
from koog.tools import ToolParameterDescriptor, UserRequest

_QUESTION = "question"
_floors: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class ExitTool(Tool):
    """Ends a run of the chat strategy. Its `result` is the answer, or else "Chat finished" is."""

    def __init__(self) -> None:
        result = _text("result", "The final answer, or a farewell.")
        description = "End the conversation, when the task is done or the user wants to stop."
        super().__init__(
            ToolDescriptor.from_parameters("__exit__", description, optional=[result]),
            idempotent=True,
        )

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Return the answer."""
        result: str = arguments.get("result", "")
        return result if result.strip() else "Chat finished"


class SayToUser(Tool):
    """Shows the user a message, as a `Custom` event with the label `"say"`.

    Args:
        sink: Also gets each message. It may be async; a plain function runs in a thread.
    """

    def __init__(self, sink: Callable[[str], object] | None = None) -> None:
        description = "Tell the user something that needs no reply."
        message = _text("message", "What to say.")
        super().__init__(ToolDescriptor.from_parameters("say_to_user", description, [message]))
        self._sink = _function("sink", sink)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Deliver the message."""
        if self._sink:
            async with _floor(context):
                await _call(self._sink, arguments["message"])
        context.emit("say", arguments["message"])
        return "The message was sent."


class AskUser(Tool):
    """Asks the user a question, and returns the reply.

    Args:
        responder: Takes the question and returns the reply. It may be async; a plain function runs
            in a thread. Without one, the run pauses until it is resumed with an `Answer`.
    """

    def __init__(self, responder: Callable[[str], object] | None = None) -> None:
        description = "Ask the user a question, and wait for the reply."
        question = _text(_QUESTION, "What to ask.")
        super().__init__(
            ToolDescriptor.from_parameters("ask_user", description, [question]), idempotent=True
        )
        self._responder = _function("responder", responder)

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """Pause the run if there is no responder."""
        if not arguments[_QUESTION].strip():
            raise ToolError("The question is empty. Say what you want to know.")
        if self._responder is None:
            return UserRequest(_QUESTION, arguments[_QUESTION])
        return await super().ask(arguments, context)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> object:
        """Get the reply from the responder."""
        if self._responder is None:  # the run was resumed with True, not with an Answer
            raise ToolError("The user saw the question, but gave no answer.")
        publish = context.publish if isinstance(context, RunContext) else lambda _: None
        async with _floor(context):
            publish(UserRequestStarted(_QUESTION, arguments[_QUESTION]))
            outcome = "failed"
            try:
                if (reply := await _call(self._responder, arguments[_QUESTION])) is None:
                    raise ToolError("The user gave no answer.")
                outcome = "answered"
                return reply
            except asyncio.CancelledError:
                outcome = "cancelled"
                raise
            finally:
                publish(UserRequestFinished(_QUESTION, outcome))


def create(
    host: PluginHost,
    sink: str | Callable[[str], object] | None = None,
    responder: str | Callable[[str], object] | None = None,
) -> list[Tool]:
    def find(reference: Any) -> Any:
        is_reference = isinstance(reference, str) and ":" in reference
        return host.resolve("tools", reference) if is_reference else reference

    return [ExitTool(), SayToUser(find(sink)), AskUser(find(responder))]


def _floor(context: ToolContext) -> asyncio.Lock:
    """The calls in a reply run at once, but a person is spoken to one thing at a time."""
    run = context.run_id if isinstance(context, RunContext) else ""
    return _floors.setdefault((context.session_id, run), asyncio.Lock())


def _text(name: str, description: str) -> ToolParameterDescriptor:
    return ToolParameterDescriptor(name, description, ToolParameterType.STRING)


def _function(name: str, value: Callable[[str], object] | None) -> Callable[[str], object] | None:
    if value is not None and not callable(value):
        raise ConfigError(
            f'{name} must be a function, or "module:attribute" in an agent file, not {value!r}.'
        )
    return value


async def _call(function: Callable[[str], object], text: str) -> object:
    is_async = inspect.iscoroutinefunction(function)
    value = function(text) if is_async else await asyncio.to_thread(function, text)
    return await value if inspect.isawaitable(value) else value
