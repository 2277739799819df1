"""Tables. Whatever they come from, they are written and cut as Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

_MAX_HEADER = 2000  # characters that are repeated on each passage
_MAX_TITLE_ROWS = 20
_SAMPLE_ROWS = 50
_DELIMITERS = "\t;,|"  # if two fit, the first: a semicolon's file has commas in its numbers

_RULE = re.compile(r"^(?=[^\n]*\|)(?=[^\n]*-)[ \t|:-]+\n", re.MULTILINE)
_ROWS = re.compile(r"(?:[^\n|]*\|[^\n]*\n?)*")
_DECLARED_DELIMITER = re.compile(r"sep=(.)\n", re.IGNORECASE)  # Excel's first line


class Table(NamedTuple):
    """Where a table lies in a text."""

    start: int
    body: int
    end: int
    header: str
    """Its first two lines, without padding."""


class Row(NamedTuple):
    cells: Sequence[str]
    first_line: int = 0
    last_line: int = 0


def find_tables(text: str) -> list[Table]:
    tables: list[Table] = []
    end = 0
    while rule := _RULE.search(text, end):
        start = max(end, text.rfind("\n", 0, max(rule.start() - 1, 0)) + 1)
        names = text[start : rule.start()]
        end = rule.end()
        if "|" in names:
            rows = _ROWS.match(text, end)
            end = rows.end() if rows else end
            lines = [" ".join(names.split()), re.sub("-+", "---", rule[0].strip())]
            header = "".join(f"{line[:_MAX_HEADER]}\n" for line in lines)
            tables.append(Table(start, rule.end(), end, header))
    return tables


def running_lines(pages: Sequence[str]) -> set[str]:
    """Return the lines that are on most of the pages, such as headers and footers."""
    counts = Counter(line for page in pages for line in _without_numbers(page))
    return {line for line, count in counts.items() if count > max(1, len(pages) / 2)}


def continue_table(previous_page: str, page: str, running: set[str]) -> str:
    """Give a table that runs on to this page its header, in place of the row taken for one."""
    before = find_tables(previous_page)
    after = find_tables(page)
    if not before or not after:
        return page
    old = before[-1]
    new = after[0]
    top = page[: new.start]
    between = f"{previous_page[old.end :]}\n{top}"
    if not _without_numbers(between) <= running:
        return page
    old_names, old_rule = old.header.splitlines()[:2]
    new_names, new_rule = new.header.splitlines()[:2]
    if old_names == new_names or old_rule.count("|") != new_rule.count("|"):
        return page
    first_row = page[new.start :].partition("\n")[0]
    return f"{top}{old.header}{first_row}\n{page[new.body :]}"


def to_markdown(rows: Sequence[Row]) -> tuple[str, list[Row]]:
    """Return the text, and the row that each of its lines comes from."""
    lines: list[str] = []
    origins: list[Row] = []
    for table in _tables_in(rows):
        if lines:
            lines.append("")
            origins.append(table[0])
        header = _find_header(table)
        for at, row in enumerate(table):
            cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row.cells]
            while not cells[-1]:
                cells.pop()
            if at > header:
                written = [_line(cells)]
            elif at == header:
                written = [_line(cells), _line(["---"] * len(cells))]
            else:
                written = [" ".join(filter(None, cells))]
            lines += written
            origins += [row] * len(written)
    return "\n".join(lines), origins


def read_csv(text: str) -> list[Row]:
    """Return the rows with their lines, or raise `csv.Error`."""
    declared = _DECLARED_DELIMITER.match(text)
    if declared:
        text = text[declared.end() - 1 :]
        delimiter = declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text, each))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = []
    last_line = 0
    for cells in reader:
        rows.append(Row(cells, last_line + 1, reader.line_num))
        last_line = reader.line_num
    return rows


def _tables_in(rows: Sequence[Row]) -> list[list[Row]]:
    """Leave out the empty rows. They may part two tables, or only two groups of rows in one."""
    tables: list[list[Row]] = []
    for is_filled, run in groupby(rows, key=lambda row: _filled(row) > 0):
        block = list(run)
        if not is_filled:
            continue
        if not tables or _starts_table(block, above=tables[-1][-1]):
            tables.append(block)
        else:
            tables[-1] += block
    return tables


def _starts_table(block: Sequence[Row], *, above: Row) -> bool:
    """Whether these rows have a header of their own: a row of names between rows with numbers."""
    header = _find_header(block)
    names = block[header]
    body = block[header + 1 :]
    if _has_numbers(names) or _filled(names) < 2 or not body:
        return False
    return _has_numbers(above) and _has_numbers(body[0])


def _find_header(rows: Sequence[Row]) -> int:
    """People put titles and notes above the header, so it is the first row that is mostly full."""
    rows = rows[:_MAX_TITLE_ROWS]
    widest = max(map(_filled, rows), default=0)
    at = next((at for at, row in enumerate(rows) if 2 * _filled(row) > widest), 0)
    if at + 1 < len(rows):
        # A row of merged cells may name groups of columns, above the columns' own names.
        above = rows[at]
        below = rows[at + 1]
        if above.cells[0].strip() and _filled(above) < _filled(below) and not _has_numbers(below):
            return at + 1
    return at


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows agree on a number of columns. `csv.Sniffer` trips on titles."""
    rows = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)


def _filled(row: Row) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def _has_numbers(row: Row) -> bool:
    return any(cell.strip()[:1].isdigit() for cell in row.cells)


def _without_numbers(text: str) -> set[str]:
    """Return the lines that are not blank. "Page 1" and "Page 2" come out the same."""
    return {re.sub(r"\d+", "0", line.strip()) for line in text.split("\n") if line.strip()}


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
