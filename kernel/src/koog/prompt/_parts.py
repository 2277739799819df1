"""The pieces that a message is made of."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any, Literal, TypeAlias

import attrs

from koog._errors import ConfigError
from koog._frozen import frozen
from koog._support import require, shorten, typed

MAX_NESTING = 100


def _portable(value: Any) -> Any:
    """Python reads NaN and Infinity in a reply, but they are not JSON, so none may be sent back."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@frozen
class ProviderData:
    """JSON that only its issuer understands, such as a thinking signature."""

    provider: str = attrs.field(validator=typed(str))
    data: Mapping[str, Any] = attrs.field(converter=_portable, validator=typed(dict))


@frozen
class _Part:
    provider_data: ProviderData | None = attrs.field(default=None, kw_only=True, repr=False)

    def data_for(self, provider: str) -> Mapping[str, Any] | None:
        """Return this part's opaque data if `provider` issued it."""
        held = self.provider_data
        return held.data if held and held.provider == provider else None


@frozen
class Text(_Part):
    """Plain text."""

    text: str = attrs.field(validator=typed(str))


@frozen
class Reasoning(_Part):
    """What a model thought before it answered. The text may be empty."""

    text: str = attrs.field(validator=typed(str))


@frozen
class Opaque(_Part):
    """A block that Koog does not interpret. Only the provider that sent it sees it again."""


@frozen
class Citation(Opaque):
    """A source for the reply's text. To a client that does not know citations, it is opaque."""

    url: str | None = attrs.field(default=None, validator=typed(str | None))
    title: str | None = attrs.field(default=None, validator=typed(str | None))
    quote: str | None = attrs.field(default=None, validator=typed(str | None))
    """The source's own words."""
    start: int | None = attrs.field(default=None, validator=typed(int | None))
    end: int | None = attrs.field(default=None, validator=typed(int | None))
    """`message.text[start:end]` is what the source supports."""


def _lower(text: str) -> str:
    return text.lower()


@frozen
class Attachment(_Part):
    """An image, a sound, a video or a document, as bytes or as a URL that the provider fetches."""

    media_type: str = attrs.field(converter=_lower)
    data: bytes | None = attrs.field(default=None, repr=False, validator=typed(bytes | None))
    url: str | None = attrs.field(default=None, validator=typed(str | None))
    name: str | None = attrs.field(default=None, validator=typed(str | None))

    def __attrs_post_init__(self) -> None:
        if (self.data is None) == (self.url is None):
            raise ConfigError("An attachment needs either data= or url=, and not both.")

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], media_type: str | None = None) -> Attachment:
        """Read a file. The media type comes from its extension unless you give one."""
        import mimetypes
        from pathlib import Path

        file = Path(path)
        media_type = media_type or mimetypes.guess_type(file.name)[0]
        if media_type is None:
            raise ConfigError(f"Cannot tell what kind of file {file} is. Pass media_type=.")
        try:
            return cls(media_type, file.read_bytes(), name=file.name)
        except OSError as error:
            raise ConfigError(f"Cannot read {file}: {error.strerror}.") from error

    @property
    def kind(self) -> Literal["image", "audio", "video", "document"]:
        """The broad kind, from the media type."""
        kinds: tuple[Literal["image", "audio", "video"], ...] = ("image", "audio", "video")
        return next((k for k in kinds if self.media_type.startswith(f"{k}/")), "document")


@frozen
class ToolCall(_Part):
    """A model's request to run a tool."""

    id: str = attrs.field(validator=typed(str))
    tool: str = attrs.field(validator=typed(str))
    arguments: Mapping[str, Any] = attrs.field(factory=dict, validator=typed(dict))
    problem: str | None = attrs.field(default=None, validator=typed(str | None))
    """Why the call cannot run, if it is malformed. The model is told this instead."""

    @classmethod
    def parse(
        cls, id: str, tool: str, arguments: object, *, provider_data: ProviderData | None = None
    ) -> ToolCall:
        """Build a call from arguments as servers send them: JSON text, an object, or nothing.

        Anything else gives a call with a `problem` and no arguments.
        """
        try:
            value = arguments
            if isinstance(value, str):
                value = json.loads(value) if value.strip() else None
            if isinstance(value, str) and value.lstrip().startswith("{"):  # encoded twice
                value = json.loads(value)
            if value is None:
                value = {}
            if not isinstance(value, dict):
                raise ValueError("expected an object")
            _check_portable(value, MAX_NESTING)
        except (ValueError, RecursionError) as error:
            shown = shorten(arguments) if isinstance(arguments, str) else type(arguments).__name__
            problem = f"The arguments are not a valid JSON object ({error}): {shown}"
            return cls(id, tool, {}, problem, provider_data=provider_data)
        return cls(id, tool, value, provider_data=provider_data)


def _check_portable(value: object, depth: int) -> None:
    """Refuse what Python's parser accepts but could not be stored or sent back."""
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError(f"nested more than {MAX_NESTING} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_portable(item, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a JSON number")


def as_attachments(given: Iterable[Attachment]) -> tuple[Attachment, ...]:
    for each in (found := tuple(given)):
        require(each, Attachment, "An attachment")
    return found


class ToolOutcome(StrEnum):
    """How a tool call ended."""

    OK = "ok"
    ERROR = "error"
    DENIED = "denied"
    NOT_RUN = "not_run"
    UNKNOWN = "unknown"
    """It started, and a crash, a cancellation or a timeout hid what it did."""


@frozen
class ToolResult(_Part):
    """What the model is shown for the call with the same `id`."""

    id: str = attrs.field(validator=typed(str))
    tool: str = attrs.field(validator=typed(str))
    output: str = attrs.field(validator=typed(str))
    outcome: ToolOutcome = attrs.field(default=ToolOutcome.OK, converter=ToolOutcome)
    attachments: tuple[Attachment, ...] = attrs.field(default=(), converter=as_attachments)

    @property
    def is_error(self) -> bool:
        """Whether the call did anything but succeed."""
        return self.outcome is not ToolOutcome.OK


MessagePart: TypeAlias = Text | Reasoning | Attachment | ToolCall | ToolResult | Opaque
