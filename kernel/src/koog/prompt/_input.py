"""What a person gives an agent."""

from collections.abc import Sequence
from typing import TypeAlias

from koog._errors import ConfigError
from koog.prompt._message import Message
from koog.prompt._parts import Attachment

Input: TypeAlias = str | Message | Sequence[str | Attachment]


def as_input(input: Input) -> str | Message:
    if isinstance(input, str | Message):
        return input
    if isinstance(input, list | tuple):
        return Message.user(*input)
    raise ConfigError(
        f"Input is text, a Message, or a list of text and attachments, not {type(input).__name__}."
    )
