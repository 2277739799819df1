"""Ordering tools by how well they fit a query: BM25 over stemmed words, from SQLite's FTS5."""

import re
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import lru_cache

from koog import ToolDescriptor

_MAX_QUERY_WORDS = 64
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese are searched by character
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_CREATE = "CREATE VIRTUAL TABLE tools USING fts5 (name, description, parameters, tokenize = porter)"
_SELECT = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 3, 1, 0.5), rowid"


def rank(query: str, tools: Sequence[ToolDescriptor]) -> list[ToolDescriptor]:
    """Return the tools that share a word with `query`, best first. One that it names leads."""
    words = list(dict.fromkeys(_words(query)))[:_MAX_QUERY_WORDS]
    if not words:
        return []
    rows = [(at, *_columns(tool)) for at, tool in enumerate(tools)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_CREATE)
        database.executemany(
            "INSERT INTO tools (rowid, name, description, parameters) VALUES (?, ?, ?, ?)", rows
        )
        any_word = " OR ".join(f'"{word}"' for word in words)
        found = [tools[at] for (at,) in database.execute(_SELECT, [any_word])]
    named = {name.strip() for name in query.split(",")}
    return sorted(found, key=lambda tool: tool.name not in named)


def common_words(tools: Sequence[ToolDescriptor], count: int) -> list[str]:
    """Return the words that the tools' names use most, which say what there is to look for."""
    uses = Counter(word for tool in tools for word in _words(tool.name) if len(word) > 2)
    return [word for word, _ in uses.most_common(count)]


def _columns(tool: ToolDescriptor) -> list[str]:
    parameters = []
    for name, schema in tool.schema.get("properties", {}).items():
        description = schema.get("description", "") if isinstance(schema, Mapping) else ""
        parameters.append(f"{name} {description}")
    return [_spaced(text) for text in (tool.name, tool.description, " ".join(parameters))]


@lru_cache(maxsize=2**14)  # most of a search's time, and the tools seldom change
def _spaced(text: str) -> str:
    return " ".join(_words(text))


def _words(text: str) -> list[str]:
    """Split text into words. `GitHub` gives `git` and `hub`, and also `github`."""
    words: list[str] = []
    for word in _WORD.findall(text):
        words += dict.fromkeys([word.lower(), *_CAMEL_HUMP.sub(" ", word).lower().split()])
    return words
