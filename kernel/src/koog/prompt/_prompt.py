"""A request to a model: its messages and parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

import attrs

from koog._errors import ConfigError
from koog._frozen import frozen
from koog.prompt._message import Message
from koog.prompt._parts import Attachment


@frozen
class ToolChoice:
    """How the model may use tools: `AUTO`, `NONE`, `REQUIRED`, or `named("tool")`."""

    AUTO: ClassVar[ToolChoice]
    NONE: ClassVar[ToolChoice]
    REQUIRED: ClassVar[ToolChoice]

    mode: Literal["auto", "none", "required", "named"]
    tool: str | None = None

    @classmethod
    def named(cls, tool: str) -> ToolChoice:
        """The model must call this tool."""
        return cls("named", tool)


ToolChoice.AUTO = ToolChoice("auto")
ToolChoice.NONE = ToolChoice("none")
ToolChoice.REQUIRED = ToolChoice("required")


@frozen
class Schema:
    """A named JSON Schema that the reply must match."""

    name: str
    schema: Mapping[str, Any]


def _as_choice(choice: ToolChoice | str | None) -> ToolChoice | None:
    if not isinstance(choice, str):
        return choice
    modes = {"auto": ToolChoice.AUTO, "none": ToolChoice.NONE, "required": ToolChoice.REQUIRED}
    return modes.get(choice) or ToolChoice.named(choice)


def _as_strings(strings: str | Iterable[str]) -> tuple[str, ...]:
    return (strings,) if isinstance(strings, str) else tuple(strings)


def _positive(_params: object, attribute: Any, value: int | None) -> None:
    if value is not None and (type(value) is not int or value < 1):
        raise ConfigError(f"{attribute.name} must be a whole number above zero, not {value!r}.")


@frozen(kw_only=True)
class LLMParams:
    """Parameters of a request. `None` leaves the provider's default.

    A provider's own tuning is a subclass in its plugin. Other providers read only these fields.
    """

    temperature: float | None = None
    max_tokens: int | None = attrs.field(default=None, validator=_positive)
    number_of_choices: int | None = attrs.field(default=None, validator=_positive)
    stop: tuple[str, ...] = attrs.field(default=(), converter=_as_strings)
    speculation: str | None = None
    """Text that much of the reply is expected to repeat."""
    schema: Schema | None = None
    tool_choice: ToolChoice | None = attrs.field(default=None, converter=_as_choice)
    user: str | None = None
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How hard the model should think. Each provider sends the nearest that the model takes."""
    cache: Literal["5m", "1h"] | None = None
    """Have the provider keep the prompt for about this long, where that must be asked for."""
    provider_tools: tuple[str, ...] = attrs.field(default=(), converter=_as_strings)
    """The provider's own tools that the model may use: `"web_search"`, `"code_execution"`."""
    additional_properties: Mapping[str, Any] = attrs.field(factory=dict)
    """Fields added to the request body as they are."""


@frozen
class Prompt:
    """Ordered messages with their parameters."""

    messages: tuple[Message, ...] = attrs.field(converter=tuple[Message, ...])
    params: LLMParams = attrs.field(factory=LLMParams)
    id: str = "prompt"

    def append(self, message: Message) -> Prompt:
        """Return a copy that ends with `message`."""
        return Prompt((*self.messages, message), self.params, self.id)


class PromptBuilder:
    """Builds a prompt in a chain: `PromptBuilder().system("…").user("…").build()`."""

    def __init__(self, id: str = "prompt", params: LLMParams | None = None) -> None:
        self._id, self._params = id, params or LLMParams()
        self._messages: list[Message] = []

    def message(self, message: Message) -> Self:
        """Add a finished message."""
        self._messages.append(message)
        return self

    def system(self, text: str) -> Self:
        """Add a system message."""
        return self.message(Message.system(text))

    def user(self, *parts: str | Attachment) -> Self:
        """Add a user message."""
        return self.message(Message.user(*parts))

    def assistant(self, text: str) -> Self:
        """Add an assistant message."""
        return self.message(Message.assistant(text))

    def tool_result(self, *, tool: str, output: str, id: str = "", is_error: bool = False) -> Self:
        """Add a tool's result."""
        return self.message(Message.tool_result(tool=tool, output=output, id=id, is_error=is_error))

    def params(self, params: LLMParams) -> Self:
        """Set the parameters."""
        self._params = params
        return self

    def build(self) -> Prompt:
        """Return the prompt."""
        return Prompt(self._messages, self._params, self._id)
