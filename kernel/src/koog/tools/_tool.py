"""The contract of a tool."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any, Protocol, Self, TypeAlias, TypeVar, overload

import attrs

from koog._annotations import signature_of
from koog._frozen import frozen
from koog._support import as_seconds, redact, require, suggest, typed
from koog._threads import call_off_loop
from koog.errors import ConfigError, ToolError
from koog.prompt import Attachment
from koog.prompt._parts import as_attachments
from koog.tools._deps import DepsT_co
from koog.tools._descriptor import ToolDescriptor
from koog.tools._plain import to_text
from koog.tools._validate import check_json, judge_for

T = TypeVar("T")

Approval: TypeAlias = bool | Callable[..., bool | Awaitable[bool]]
"""Whether a call waits for a person: always, never, or when a predicate says so.

The predicate's parameters name the arguments that it wants, as in `lambda amount: amount > 100`.
A parameter called `arguments` or `args` gets them all, and one called `context` the `ToolContext`.
"""


class ToolContext(Protocol[DepsT_co]):
    """What a tool may know about its run. Annotate a parameter with it; the model never sees it.

    `ToolContext[Deps]` tells type checkers what `deps` is.
    """

    @property
    def deps(self) -> DepsT_co:
        """The object that the caller passed as `deps`."""

    @property
    def session_id(self) -> str:
        """The session that this run belongs to."""

    @property
    def idempotency_key(self) -> str:
        """A key that is the same each time this call is attempted, and for no other call."""

    def emit(self, label: str, data: Any = None, *, source: str | None = None) -> None:
        """Send a `Custom` event, such as progress, to whoever listens. Safe from a thread."""

    @overload
    async def step(
        self, name: str, function: Callable[[], Awaitable[T]], *, returns: Any = None
    ) -> T: ...
    @overload
    async def step(self, name: str, function: Callable[[], T], *, returns: Any = None) -> T: ...
    async def step(self, name: str, function: Callable[[], Any], *, returns: Any = None) -> Any:
        """Run `function` and store its result, which a resumed run gets without running it."""

    async def sleep(self, duration: timedelta | float) -> None:
        """Pause the run for this long, or this many seconds."""

    async def wait_for(self, signal: str, *, timeout: timedelta | float | None = None) -> Any:
        """Pause the run until this signal comes and return its value, or raise `TimeoutError`."""

    def keep_for_undo(self, value: Any) -> None:
        """Store JSON with this call's result, for its undo. The model never sees it."""

    @property
    def kept(self) -> Any:
        """In an undo, what the call gave to `keep_for_undo`."""


@frozen
class ToolOutput:
    """What the model is shown. A tool returns one itself to attach files or report a failure."""

    text: str = attrs.field(validator=typed(str))
    attachments: tuple[Attachment, ...] = attrs.field(default=(), converter=as_attachments)
    is_error: bool = False
    _is_json: bool = attrs.field(
        default=False, kw_only=True, eq=False, repr=False, alias="_is_json"
    )
    """Whether the tool returned a value that is not text, which its undo should get back."""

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
        return cls(to_text(value, for_reader=True), _is_json=not isinstance(value, str))


def read_result(value: Any) -> ToolOutput:
    """Like `ToolOutput.of`, for a tool that has run: the model must not think that it has not."""
    try:
        return ToolOutput.of(value)
    except Exception as error:
        text = f"The tool ran, but its result cannot be shown. {error}"
        return ToolOutput(redact(text), is_error=True)


@frozen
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
        approver: The role that may decide on a call. Servers let nobody else do so.
        approval_timeout: How long a call waits for a decision, before it is denied.
        background: Whether the conversation goes on while a supervisor carries a call out.
        undo: Takes back a call when it is rewound with `undo=True`. It is plain or async, and takes
            the call's arguments, its result and, if it has a third parameter, a `ToolContext`.
    """

    # For a subclass that never calls `__init__`.
    sequential: bool = False
    approver: str = ""
    approval_timeout: timedelta | float | None = None
    background: bool = False
    _undo: Callable[..., object] | None = None

    def __init__(
        self,
        descriptor: ToolDescriptor,
        *,
        needs_approval: Approval = False,
        idempotent: bool = False,
        timeout: float | None = None,
        sequential: bool = False,
        approver: str = "",
        approval_timeout: timedelta | float | None = None,
        background: bool = False,
        undo: Callable[..., object] | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.needs_approval = needs_approval
        self.idempotent = idempotent
        self.timeout = timeout
        self.sequential = sequential
        self.approver = approver
        self.approval_timeout = approval_timeout
        self.background = background
        self._undo = undo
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

    async def undo(self, arguments: Mapping[str, Any], result: Any, context: ToolContext) -> None:
        """Take back a call that succeeded. Raise `ToolError` to refuse, with the reason."""
        if self._undo is None:
            raise ToolError(f"The tool {self.name!r} has no undo.")
        takes_context = len(signature_of(self._undo).parameters) > 2
        await call_off_loop(self._undo, arguments, result, *[context] * takes_context)

    def replace(
        self,
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval | None = None,
        idempotent: bool | None = None,
        timeout: float | None = None,
        sequential: bool | None = None,
        approver: str | None = None,
        approval_timeout: timedelta | float | None = None,
        background: bool | None = None,
        undo: Callable[..., object] | None = None,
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
        other.approver = self.approver if approver is None else approver
        other.approval_timeout = approval_timeout or self.approval_timeout
        other.background = self.background if background is None else background
        other._undo = undo or self._undo
        other._check_settings()
        return other

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _parameters(self) -> list[str]:
        return list(self.descriptor.schema.get("properties", {}))

    def _check_settings(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise ConfigError(f"The timeout of {self.name!r} must be above zero.")
        require(self.approver, str, f"The approver of {self.name!r}, a role,")
        if self.approval_timeout is not None:
            as_seconds(self.approval_timeout, f"The approval_timeout of {self.name!r}")
        never_asks = not self.needs_approval and type(self).ask is Tool.ask
        if never_asks and (self.approver or self.approval_timeout is not None):
            raise ConfigError(
                f"Tool {self.name!r} has an approver or an approval_timeout, but never asks. "
                "Add needs_approval=True."
            )
        if self._undo is not None:
            if not callable(self._undo) or len(signature_of(self._undo).parameters) not in (2, 3):
                raise ConfigError(f"The undo of {self.name!r} must take (arguments, result).")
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


def has_undo(tool: Tool) -> bool:
    return tool._undo is not None or type(tool).undo is not Tool.undo
