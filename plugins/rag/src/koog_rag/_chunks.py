"""Cutting a text into passages that know their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"---[ \t]*\n\w[^\n]{0,99}:.{0,10000}?\n---[ \t]*\n", re.DOTALL)
_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # where a passage may end, the best first
_VISIBLE = re.compile(r"\S")


class Chunk(NamedTuple):
    text: str
    first_line: int
    last_line: int
    heading: str
    """The headings above it, outermost first."""


def split(text: str, size: int, *, markdown: bool) -> Iterator[Chunk]:
    """Yield passages of at most `size` characters, none of which crosses into a new section."""
    line, counted = 1, 0
    for start, stop, heading in _sections(text) if markdown else [(0, len(text), "")]:
        while visible := _VISIBLE.search(text, start, stop):
            line_start = max(start, text.rfind("\n", start, visible.start()) + 1)
            start = max(line_start, visible.start() - size // 4)  # with its indentation
            end = stop if stop - start <= size else _cut(text, start, size)
            passage = text[start:end].rstrip()
            line, counted = line + text.count("\n", counted, start), start
            yield Chunk(passage, line, line + passage.count("\n"), heading)
            start = end


def _cut(text: str, start: int, size: int) -> int:
    for mark in _BREAKS:
        if (at := text.rfind(mark, start + size // 3, start + size)) >= 0:
            return at + len(mark)
    return start + size


def _sections(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each section's start, end and headings. A heading with no text joins the next."""
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    offsets = [0, *[found.end() for found in re.finditer("\n", text)], len(text)]
    tokens = _parser().parse(body)
    trail: dict[str, str] = {}
    start = content = 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            if _VISIBLE.search(text, content, begin := offsets[token.map[0]]):
                yield start, begin, " > ".join(trail.values())
                start = begin
            trail = {tag: title for tag, title in trail.items() if tag < token.tag}
            trail[token.tag] = " ".join(tokens[at + 1].content.split())[:100]
            content = offsets[token.map[1]]
    yield start, len(text), " > ".join(trail.values())


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")
