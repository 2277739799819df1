"""What leaves the sandbox: arguments, the last value and what is printed. All of it is bounded."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic_monty import MontyClassProxy

from koog.errors import ValidationError
from koog.tools import to_json

MAX_CHARACTERS = 10_000_000

_CHARACTERS_OF_AN_ITEM = 10


class Printed:
    """Takes a script's output. Raising here would not stop the script, so excess is dropped."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._count = 0

    def __call__(self, stream: str, text: str) -> None:
        if self._count < MAX_CHARACTERS:
            self._pieces.append(text[: MAX_CHARACTERS - self._count])
        self._count += len(text)

    def __str__(self) -> str:
        text = "".join(self._pieces)
        if self._count > MAX_CHARACTERS:
            return f"[The first {MAX_CHARACTERS:,} of {self._count:,} printed characters.]\n{text}"
        return text


def as_arguments(keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords as JSON, or raise `ValidationError`."""
    _check_size(keywords)
    plain: dict[str, Any] = to_json(keywords)
    return plain


def as_text(value: Any) -> str | None:
    """Return a value as a Python prompt would show it, or raise `ValidationError`."""
    _check_size(value)
    try:
        return value if value is None or isinstance(value, str) else repr(value)
    except (ValueError, RecursionError) as error:  # a number with thousands of digits, say
        raise ValidationError(str(error)) from None


def _check_size(value: Any) -> None:
    # A list that holds another twice is small in the sandbox, and doubles with each level as text.
    # So each object is measured once. It is kept here too, or another could be given its id.
    known: dict[int, tuple[int, object]] = {}

    def measure(item: Any) -> int:
        if isinstance(item, str | bytes):
            return _allowed(len(item))
        if id(item) in known:
            return known[id(item)][0]
        members = item.attributes if isinstance(item, MontyClassProxy) else item
        if not isinstance(members, Collection):
            return 0
        size = _allowed(_CHARACTERS_OF_AN_ITEM * len(members))
        for member in [*members, *members.values()] if isinstance(members, Mapping) else members:
            size = _allowed(size + measure(member))
        known[id(item)] = size, item
        return size

    try:
        measure(value)
    except RecursionError:
        raise ValidationError("It is nested too deeply.") from None


def _allowed(size: int) -> int:
    if size > MAX_CHARACTERS:
        raise ValidationError(f"The limit is about {MAX_CHARACTERS:,} characters. Use less.")
    return size
