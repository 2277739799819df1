"""Reading verdicts, lists and numbers: as JSON, or as a model without schemas writes them."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import attrs

from koog import StructuredSchema
from koog.graph import value_text

T = TypeVar("T")

_HEAD = 200
"""A verdict in words stands within this many characters of the start."""
_NUMBERED = re.compile(r"[*#_ ]{0,6}(?:step )?\d{1,3}[.):][*_]{0,2}\s+(\S.*)", re.IGNORECASE)
_NEGATION = re.compile(r"\W{1,9}(?:no|false)\b(?! \w)", re.IGNORECASE)
"""As in "Correct: no", but not in "Correct: no mistakes"."""
_BULLET = re.compile(r"[-*•]\s+(\S.*)")


@attrs.frozen
class _Tolerant(StructuredSchema[T]):
    """Asks for `schema`, but accepts keys in any case, and whatever `from_words` can read."""

    from_words: Callable[[str], Mapping[str, Any] | None] = attrs.field(kw_only=True)

    def read(self, text: str) -> T:
        def parse(fields: Mapping[str, Any]) -> T:
            return self.parse({key.lower(): value for key, value in fields.items()})

        as_json = StructuredSchema(self.name, {"type": "object"}, parse)
        fields = self.from_words(text.rstrip())
        return as_json.read(text if fields is None else value_text(fields))


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    rules = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **rules}


def verdict(yes: str, no: str) -> StructuredSchema[tuple[bool, str]]:
    """One of two words, and the reason for it."""
    meanings = {yes: True, no: False, f"not {yes}": False}
    # The word must stand apart: "Correct answer: 5" and "Correct? No" are no approvals.
    opening = re.compile(
        rf"[\W_]*(?:verdict[\W_]+)?({'|'.join(meanings)})[*_`'\"\])]*[ \t]*"
        r"(?:[–—:.,;!\r\n]|-(?!\w)|$)",
        re.IGNORECASE,
    )

    def from_words(text: str) -> dict[str, str] | None:
        found = opening.match(text[:_HEAD])
        if not found or "{" in found[0] or _NEGATION.match(text, found.end(1)):
            return None
        return {"verdict": found[1], "reason": text[found.end() :].lstrip("*_:-–— \t\r\n")}

    def parse(fields: Mapping[str, Any]) -> tuple[bool, str]:
        word = " ".join(re.findall(r"[a-z]+", str(fields.get("verdict")).lower()))
        if word not in meanings:
            raise ValueError(f'The verdict must be "{yes}" or "{no}".')
        return meanings[word], value_text(fields.get("reason")).strip()

    schema = _object(reason={"type": "string"}, verdict={"type": "string", "enum": [yes, no]})
    return _Tolerant("verdict", schema, parse, from_words=from_words)


def listing(name: str, key: str, most: int | None = None) -> StructuredSchema[list[str]]:
    """At least one piece of text, under `key`."""

    def parse(fields: Mapping[str, Any]) -> list[str]:
        items = fields.get(key)
        if not isinstance(items, list) or not items:
            raise ValueError(f'"{key}" must be a list that is not empty.')
        if not all(isinstance(item, str) and item.strip() for item in items):
            raise ValueError(f'Each of the "{key}" must be a string that is not empty.')
        if most is not None and len(items) > most:
            raise ValueError(f"There may be at most {most} {key}.")
        return [item.strip() for item in items]

    def from_words(text: str) -> dict[str, list[str]] | None:
        return {key: items} if f'"{key}"' not in text.lower() and (items := _items(text)) else None

    schema = _object(**{key: {"type": "array", "items": {"type": "string"}}})
    return _Tolerant(name, schema, parse, from_words=from_words)


def _items(text: str) -> list[str]:
    """Read a numbered list, or a text that is all bullets. Indented lines belong to their item."""
    lines = [line for line in text.splitlines() if line.strip()]
    marker = _BULLET if all(_BULLET.match(line.lstrip()) for line in lines) else _NUMBERED
    items: list[list[str]] = []
    margin = 0
    for line in lines:
        indent = len(line) - len(bare := line.lstrip())
        # One more space is no nesting: " 9." may stand above "10.", or below it.
        if items and (indent > margin + 1 or (marker is _NUMBERED and _BULLET.match(bare))):
            items[-1].append(line)
        elif found := marker.match(bare):
            items.append([found[1]])
            margin = indent
    return ["\n".join(item) for item in items]


def number(count: int) -> StructuredSchema[int]:
    """The number of one of `count` candidates, from 1."""
    alone = re.compile(r"[\s*_`(\[]*(?:candidate|choice)?[\s:#*]*(\d{1,6})[\W_]*", re.IGNORECASE)

    def from_words(text: str) -> dict[str, str] | None:
        found = alone.fullmatch(text) if len(text) <= _HEAD else None
        return {"best": found[1]} if found else None

    def parse(fields: Mapping[str, Any]) -> int:
        if (best := str(fields.get("best")).strip()) not in map(str, range(1, count + 1)):
            raise ValueError(f'"best" must be a number from 1 to {count}.')
        return int(best)

    schema = _object(best={"type": "integer", "enum": list(range(1, count + 1))})
    return _Tolerant("choice", schema, parse, from_words=from_words)
