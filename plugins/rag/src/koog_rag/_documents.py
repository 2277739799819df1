"""Documents, and the labels by which every store filters them.

Stores never see a query or a filter, only the words and labels made of them. So they agree on
what matches, and nothing that a user types can be read as syntax.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs

from koog.errors import ValidationError
from koog_rag._words import check_language

Where: TypeAlias = Mapping[str, Any]
"""A filter on metadata. Every key must match, and a list of values matches any of them."""

MAX_FILTER_VALUES = 10_000
_MAX_ID = 600  # at four bytes each, it still fits a PostgreSQL index entry

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def check_id(id: object) -> None:
    if not isinstance(id, str) or len(id) > _MAX_ID or not is_storable(id):
        raise ValidationError(f"An id is text of at most {_MAX_ID} characters, without NUL.")


@attrs.frozen
class Document:
    """A text to search, with JSON metadata to filter by. A store gives it an id if it has none."""

    text: str
    metadata: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    id: str = ""
    language: str | None = attrs.field(default=None, eq=False, kw_only=True)
    """With one, it is also found by its words' stems, its codes and its `heading`.

    `EmbeddingStorage` gives its own to a document that has none.
    """

    def __attrs_post_init__(self) -> None:
        check_id(self.id)
        if self.language is not None:
            check_language(self.language)
        if not isinstance(self.text, str) or not is_storable(self.text):
            raise ValidationError("A document is text, without NUL or lone surrogates.")


def dump_metadata(metadata: Mapping[str, Any], /, **more: str) -> str:
    try:
        return json.dumps({**metadata, **more}, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValidationError(f"Metadata must be a mapping of JSON values: {error}.") from error


def labels_of(metadata: Mapping[str, Any]) -> set[str]:
    return {
        _label(key, each)
        for key, value in metadata.items()
        for each in (value if isinstance(value, list) else [value])
        if not isinstance(each, list | dict)
    }


def filter_labels(where: Where | None) -> list[list[str]]:
    """Return groups of labels. A document matches if it has a label from every group."""
    if where is None:
        return []
    if not isinstance(where, Mapping):
        raise ValidationError("A filter is a mapping, such as {'team': 'billing'}.")
    groups = []
    for key, wanted in where.items():
        values = wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        if not all(isinstance(each, str | int | float | None) for each in values):
            raise ValidationError(
                f"The filter on {key!r} takes text, a number, a boolean, None or a list of those. "
                "It has no operators."
            )
        groups.append([_label(str(key), each) for each in values])
    if len(groups) > 50 or sum(map(len, groups)) > MAX_FILTER_VALUES:
        raise ValidationError(f"A filter has at most 50 keys and {MAX_FILTER_VALUES:,} values.")
    return groups


def _label(key: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return hashlib.blake2b(json.dumps([key, value]).encode(), digest_size=16).hexdigest()
