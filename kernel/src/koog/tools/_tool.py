"""The contract of a tool."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, Self, TypeAlias

import attrs

from koog._annotations import signature_of
from koog._support import redact, suggest, typed
from koog._threads import call_off_loop
from koog.errors import ConfigError
from koog.prompt import Attachment
from koog.prompt._parts import as_attachments
from koog.tools._descriptor import ToolDescriptor
from koog.tools._plain import to_text
from koog.tools._validate import check_json, judge_for

Approval: TypeAlias = bool | Callable[..., bool | Awaitable[bool]]
"""Whether a call waits for a person: always, never, or when a predicate says so.

The predicate's parameters name the arguments that it wants, as in `lambda amount: amount > 100`.
A parameter called `arguments` or `args` gets them all, and one called `context` the `ToolContext`.
"""


class ToolContext(Protocol):
    """What a tool may know about its run. Annotate a parameter with it; the model never sees it."""

    @property
    def deps(self) -> Any:
        """The object that the caller passed as `deps`."""

    @property
    def session_id(self) -> str:
        """The session that this run belongs to."""

    @property
    def idempotency_key(self) -> str:
        """A key that is the same each time this call is attempted, and for no other call."""

    def emit(self, label: str, data: Any = None, *, source: str | None = None) -> None:
        """Send a `Custom` event, such as progress, to whoever listens. Safe from a thread."""


@attrs.frozen
class ToolOutput:
    """What the model is shown. A tool returns one itself to attach files or report a failure."""

    text: str = attrs.field(validator=typed(str))
    attachments: tuple[Attachment, ...] = attrs.field(default=(), converter=as_attachments)
    is_error: bool = False

    @classmethod
    def of(cls, value: Any) -> ToolOutput:
        """Read a tool's return value: text stays, attachments are attached, the rest is JSON."""
        if isinstance(value, ToolOutput):
            return value
        if isinstance(value, Attachment):
            return cls("", (value,))
        if isinstance(value, list | tuple) and any(isinstance(v, Attachment) for v in value):
            text = "\n".join(
                to_text(each, for_reader=True) for each in value if not isinstance(each, Attachment)
            )
            return cls(text, [each for each in value if isinstance(each, Attachment)])
        return cls(to_text(value, for_reader=True))


def read_result(value: Any) -> ToolOutput:
    """Like `ToolOutput.of`, for a tool that has run: the model must not think that it has not."""
    try:
        return ToolOutput.of(value)
    except Exception as error:
        text = f"The tool ran, but its result cannot be shown. {error}"
        return ToolOutput(redact(text), is_error=True)


@attrs.frozen
class UserRequest:
    """What a person is asked before a call can go on."""

    kind: str = attrs.field(validator=typed(str))
    """`"approval"`, or a tool's own word, such as `"question"`."""
    prompt: str = attrs.field(validator=typed(str))


class Tool(ABC):
    """Something that a model can call. Use `@tool`, or subclass this and write `execute`.

    Args:
        descriptor: What the model is told.
        needs_approval: Whether a call pauses the run until a person decides.
        idempotent: Whether a call may run again when a crash hid its outcome.
        timeout: Seconds after which the model is told that the outcome is unknown.
        sequential: Whether a call starts only after the earlier calls of its reply have ended,
            and ends before the later ones start.
    """

    sequential: bool = False  # for a subclass that never calls `__init__`

    def __init__(
        self,
        descriptor: ToolDescriptor,
        *,
        needs_approval: Approval = False,
        idempotent: bool = False,
        timeout: float | None = None,
        sequential: bool = False,
    ) -> None:
        self.descriptor = descriptor
        self.needs_approval = needs_approval
        self.idempotent = idempotent
        self.timeout = timeout
        self.sequential = sequential
        self._check_settings()
        if type(self).parse is Tool.parse:  # a subclass with its own `parse` is its own judge
            try:
                judge_for(descriptor.schema)
            except ConfigError as error:
                raise ConfigError(f"Tool {self.name!r}: {error}") from error

    @property
    def name(self) -> str:
        """The name that the model calls."""
        return self.descriptor.name

    def parse(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """Turn the model's JSON into what `execute` takes, or raise `ValidationError`."""
        check_json(arguments, self.descriptor.schema)
        return arguments

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """Return what a person must be asked before this call, or `None` to go ahead."""
        needed = self.needs_approval
        if callable(needed):
            whole = {"arguments": arguments, "args": arguments, "context": context}
            # Only declared names, or the model could send a "context" of its own to the predicate.
            known = whole | {name: arguments.get(name) for name in self._parameters()}
            wanted: dict[str, Any] = {}
            for name, parameter in signature_of(needed).parameters.items():
                if parameter.kind is parameter.VAR_KEYWORD:
                    wanted |= arguments
                elif name in known:
                    wanted[name] = known[name]
            needed = await call_off_loop(needed, **wanted)
        if not needed:
            return None
        shown = to_text(arguments, for_reader=True)
        return UserRequest("approval", f"Run {self.name} with {shown}?")

    @abstractmethod
    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        """Do the work, on arguments that `parse` returned. `ToolOutput.of` reads the result."""

    def replace(
        self,
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval | None = None,
        idempotent: bool | None = None,
        timeout: float | None = None,
        sequential: bool | None = None,
    ) -> Self:
        """Return a copy with some settings changed."""
        other = copy.copy(self)
        other.descriptor = ToolDescriptor(
            self.name if name is None else name,
            self.descriptor.description if description is None else description,
            self.descriptor.schema,
        )
        other.needs_approval = self.needs_approval if needs_approval is None else needs_approval
        other.idempotent = self.idempotent if idempotent is None else idempotent
        other.timeout = self.timeout if timeout is None else timeout
        other.sequential = self.sequential if sequential is None else sequential
        other._check_settings()
        return other

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _parameters(self) -> list[str]:
        return list(self.descriptor.schema.get("properties", {}))

    def _check_settings(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise ConfigError(f"The timeout of {self.name!r} must be above zero.")
        if not callable(self.needs_approval):
            return
        valid = [*self._parameters(), "arguments", "args", "context"]
        for name, each in signature_of(self.needs_approval).parameters.items():
            if (
                name not in valid
                and each.default is each.empty
                and each.kind is not each.VAR_KEYWORD
            ):
                raise ConfigError(
                    f"The approval predicate of {self.name!r} takes {name!r}, which is not one of "
                    f"the tool's arguments. {suggest(name, valid)}"
                )
