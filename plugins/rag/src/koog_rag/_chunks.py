"""Cutting a text into passages that know their lines, their headings and their table's header."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from koog_rag._tables import Table, find_tables

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"---[ \t]*\n\w[^\n]{0,99}:.{0,10000}?\n---[ \t]*\n", re.DOTALL)
_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # where a passage may end, the best first
_VISIBLE = re.compile(r"\S")


class Chunk(NamedTuple):
    text: str
    first_line: int
    last_line: int
    """The lines are those of its own text, without a header that was repeated."""
    heading: str
    """The headings above it, outermost first."""


def split(
    text: str, size: int, *, markdown: bool, headings: dict[str, str] | None = None
) -> Iterator[Chunk]:
    """Yield passages of at most `size` characters, none of which crosses into a new section.

    One that starts inside a table gets the table's header first. It is longer than `size` only if
    that header takes more than half of it.

    `headings` are those in force at the top, by tag. They are kept up to date for the next page.
    """
    trail = {} if headings is None else headings
    sections = _sections(text, trail) if markdown else [(0, len(text), _joined(trail))]
    tables = find_tables(text)
    line = 1
    counted = 0
    for start, stop, heading in sections:
        while visible := _VISIBLE.search(text, start, stop):
            line_start = max(start, text.rfind("\n", start, visible.start()) + 1)
            start = max(line_start, visible.start() - size // 4)  # with its indentation
            table = _table_at(tables, start)
            header = table.header if table and start >= table.body else ""
            room = max(size - len(header), size // 2)
            end = stop if stop - start <= room else _cut(text, start, room, tables)
            passage = text[start:end].rstrip()
            line += text.count("\n", counted, start)
            counted = start
            if passage:
                yield Chunk(header + passage, line, line + passage.count("\n"), heading)
            start = end


def _cut(text: str, start: int, size: int, tables: Sequence[Table]) -> int:
    end = start + size
    for mark in _BREAKS:
        at = text.rfind(mark, start + size // 3, start + size)
        if at >= 0:
            end = at + len(mark)
            break
    table = _table_at(tables, end)
    if table is None:
        return end
    # A row stays whole if it can, and a header stays with the first row.
    row_start = text.rfind("\n", start, end) + 1
    earlier = row_start if row_start > table.body else table.start
    return earlier if earlier > start else end


def _table_at(tables: Sequence[Table], offset: int) -> Table | None:
    before = bisect_right(tables, offset, key=lambda table: table.start)
    return tables[before - 1] if before and offset < tables[before - 1].end else None


def _sections(text: str, trail: dict[str, str]) -> Iterator[tuple[int, int, str]]:
    """Yield each section's start, end and headings. A heading with no text joins the next."""
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    offsets = [0, *[found.end() for found in re.finditer("\n", text)], len(text)]
    tokens = _parser().parse(body)
    start = content = 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            begin = offsets[token.map[0]]
            if _VISIBLE.search(text, content, begin):
                yield start, begin, _joined(trail)
                start = begin
            for ended in [tag for tag in trail if tag >= token.tag]:
                del trail[ended]
            trail[token.tag] = " ".join(tokens[at + 1].content.split())[:100]
            content = offsets[token.map[1]]
    yield start, len(text), _joined(trail)


def _joined(trail: dict[str, str]) -> str:
    return " > ".join(trail.values())


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")
