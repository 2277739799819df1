"""From a file's bytes to its passages, for each kind of file."""

from __future__ import annotations

import codecs
import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import charset_normalizer

from koog_rag._chunks import Chunk, split
from koog_rag._convert import Converter
from koog_rag._documents import storable
from koog_rag._folder import MAX_TEXT_BYTES, NotText
from koog_rag._tables import Row, continue_table, read_csv, running_lines, to_markdown

MARKDOWN = (".md", ".markdown", ".mdx")
CSV = (".csv", ".tsv")
HTML = (".html", ".htm")
BINARY = (".pdf", ".docx", ".doc", ".odt", ".rtf", ".xlsx", ".xlsm", ".xls", ".ods", ".pptx")
# Not JSON, YAML, TOML or INI: settings are where people keep passwords.
_CODE = """.c .cc .cpp .cs .dart .ex .go .h .hpp .java .js .jsx .kt .lua .php .pl .ps1 .py .r .rb
    .rs .scala .sh .sql .swift .ts .tsx .vue"""
_KINDS = (*MARKDOWN, ".txt", ".text", ".rst", *CSV, *HTML, *BINARY, *_CODE.split())
PATTERNS = (*[f"*{suffix}" for suffix in _KINDS], "!*.min.js")

_ESCAPED = re.compile(r"\\([#<>.\\])")  # xberg escapes these in a PDF, whatever it is told
_SCANNED = "if it is scanned, run OCR on it first"


class Passage(NamedTuple):
    text: str
    place: Mapping[str, Any]
    """Its metadata: the heading, the lines, and any page, sheet or slide."""


class Content(NamedTuple):
    passages: Sequence[Passage]
    warning: str = ""


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """Return text with line feeds alone, and any warning. `encoding` is for what is not Unicode."""
    legacy = codecs.lookup(encoding or "cp1252").name  # the library knows fewer spellings
    # A sample of one character and no threshold turn off the library's guesses at what looks
    # natural, which misread short texts.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", legacy],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
    ).best()
    if match is None or "\0" in str(match):  # most bytes fit a legacy encoding
        raise NotText("binary, or in an unknown encoding; save it as UTF-8, or give --encoding")

    text = str(match).replace("\r\n", "\n").replace("\r", "\n")
    if encoding is None and not match.encoding.startswith("utf_"):
        return text, "not Unicode, and read as cp1252; if that is wrong, give --encoding"
    return text, ""


def read_passages(suffix: str, content: str | bytes, size: int, converter: Converter) -> Content:
    """`content` is bytes for the `BINARY` kinds, and decoded for the others."""
    if isinstance(content, bytes):
        return _from_converted(suffix, converter.convert(suffix, content), size)
    if suffix in HTML:
        return _from_converted(suffix, converter.convert(suffix, content.encode()), size)
    if suffix in CSV:
        return Content(list(_from_csv(content, size)))
    chunks = split(content, size, markdown=suffix in MARKDOWN)
    return Content([_with_lines(chunk, chunk.first_line, chunk.last_line) for chunk in chunks])


def _from_csv(text: str, size: int) -> Iterator[Passage]:
    try:
        table, rows = to_markdown(read_csv(text))
    except csv.Error as error:
        raise NotText(f"damaged; look for a quote that is not closed ({error})") from error
    for chunk in split(table, size, markdown=False):
        first = rows[chunk.first_line - 1]
        last = rows[chunk.last_line - 1]
        yield _with_lines(chunk, first.first_line, last.last_line)


def _from_converted(suffix: str, document: Mapping[str, Any], size: int) -> Content:
    if len(document["text"]) > MAX_TEXT_BYTES:
        raise NotText("more than 20 MB of text; split it")
    pages = document["pages"]
    warning = ""
    if suffix == ".pdf" and pages:
        passages = list(_from_pages(pages, size))
        blank = [str(page["number"]) for page in pages if not page["text"].strip()]
        if blank:
            numbers = ", ".join(blank[:20]) + ", ..." * (len(blank) > 20)
            warning = f"no text on page {numbers}; {_SCANNED}"
    elif suffix == ".pptx" and pages:
        passages = list(_from_slides(pages, size))
    elif any(page["sheet"] for page in pages):
        passages = list(_from_sheets(pages, size))
    else:  # a Word file has no pages until a word processor lays it out
        passages = [_placed(chunk) for chunk in split(document["text"], size, markdown=True)]
    if not passages:
        raise NotText(f"no text; {_SCANNED}")
    return Content(passages, warning)


def _from_pages(pages: Sequence[Mapping[str, Any]], size: int) -> Iterator[Passage]:
    headings: dict[str, str] = {}
    running = running_lines([page["text"] for page in pages])
    text = ""
    for page in pages:
        text = continue_table(text, page["text"], running)
        for chunk in split(text, size, markdown=True, headings=headings):
            plain = chunk._replace(
                text=_ESCAPED.sub(r"\1", chunk.text), heading=_ESCAPED.sub(r"\1", chunk.heading)
            )
            yield _placed(plain, page=page["number"])


def _from_slides(slides: Sequence[Mapping[str, Any]], size: int) -> Iterator[Passage]:
    for slide in slides:
        for chunk in split(slide["text"], size, markdown=True):
            yield _placed(chunk, slide=slide["number"])


def _from_sheets(sheets: Sequence[Mapping[str, Any]], size: int) -> Iterator[Passage]:
    for sheet in sheets:
        table, _ = to_markdown([Row(cells) for cells in sheet["rows"]])
        for chunk in split(table, size, markdown=False, headings={"h1": sheet["sheet"]}):
            yield _placed(chunk, sheet=sheet["sheet"])


def _with_lines(chunk: Chunk, first: int, last: int) -> Passage:
    return Passage(chunk.text, {"first_line": first, "last_line": last, "heading": chunk.heading})


def _placed(chunk: Chunk, **place: object) -> Passage:
    """The lines of converted text would mean nothing to someone who opens the file."""
    about = {"first_line": None, "last_line": None, "heading": storable(chunk.heading), **place}
    return Passage(storable(chunk.text), about)
