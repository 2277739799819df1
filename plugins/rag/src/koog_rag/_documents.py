"""Documents, and the words and labels by which every store finds them.

Stores never see a query or a filter, only what this module makes of them. So they agree on what
matches, and nothing that a user types can be read as syntax.
"""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs

from koog.errors import ValidationError

Where: TypeAlias = Mapping[str, Any]
"""A filter on metadata. Every key must match, and a list of values matches any of them."""

MAX_QUERY_WORDS = 64
MAX_FILTER_VALUES = 10_000
_MAX_ID = 600  # at four bytes each, it still fits a PostgreSQL index entry

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Han, Korean
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` would split their words at each vowel sign
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+)")
_COMMON = """a about an and are as at be but by can do does for from had has have how i if in is it
    its me my of on or our s so t that the their there they this to was we were what when where
    which who why will with you your"""
_STOP_WORDS = frozenset(_COMMON.split())


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def check_id(id: object) -> None:
    if not isinstance(id, str) or len(id) > _MAX_ID or not is_storable(id):
        raise ValidationError(f"An id is text of at most {_MAX_ID} characters, without NUL.")


@attrs.frozen
class Document:
    """A text to search, with JSON metadata to filter by. A store gives it an id if it has none."""

    text: str
    metadata: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    id: str = ""

    def __attrs_post_init__(self) -> None:
        check_id(self.id)
        if not isinstance(self.text, str) or not is_storable(self.text):
            raise ValidationError("A document is text, without NUL or lone surrogates.")


def dump_metadata(metadata: Mapping[str, Any]) -> str:
    try:
        return json.dumps({**metadata}, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValidationError(f"Metadata must be a mapping of JSON values: {error}.") from error


def words_of(text: str) -> list[str]:
    """Split text into words, without case or accents. Unspaced scripts give pairs of letters."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    words: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFC", plain)):
        if run:
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        else:
            words.append(word[:64])
    return words


def query_words(text: str) -> list[str]:
    words = [*dict.fromkeys(words_of(text))]
    return ([word for word in words if word not in _STOP_WORDS] or words)[:MAX_QUERY_WORDS]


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
