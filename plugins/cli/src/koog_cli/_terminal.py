"""Writing to a terminal, and reading from one. Text from elsewhere is shown, never obeyed."""

import json
import logging
import os
import re
import stat
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from koog import KoogError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _spelt(character: str) -> str:
    return ascii(character)[1:-1]


def plain(text: str) -> str:
    """Spell out every control character but the line break and the tab."""
    return _CONTROLS.sub(lambda found: _spelt(found[0]), text.replace("\r\n", "\n"))


def visible(text: str) -> str:
    """Spell out whatever cannot be seen, such as a line break or a change of direction."""
    return "".join(each if each.isprintable() else _spelt(each) for each in text)


def one_line(text: str, limit: int = 4000) -> str:
    return visible(" ".join(text[:limit].split())) + ("…" if len(text) > limit else "")


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, KoogError) else f"{type(error).__name__}: {error}"


def note(text: str, colour: str | None = None) -> None:
    """Write progress to stderr."""
    click.secho(plain(text), err=True, fg=colour, dim=None if colour else True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*[Column(each, overflow="fold") for each in headings], box=None, pad_edge=False)
    for row in rows:
        table.add_row(*[Text("" if cell is None else visible(str(cell))) for cell in row])
    console = Console(width=None if sys.stdout.isatty() else 100_000)  # a pipe gets whole lines
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def is_piped() -> bool:
    """Whether stdin is a pipe or a file. It raises `OSError` if stdin has no descriptor."""
    mode = os.fstat(sys.stdin.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


class _PlainHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(plain(self.format(record)), err=True)


_LOG = _PlainHandler()
_LOG.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))


def _is_not_logged_anyway(_record: logging.LogRecord) -> bool:
    handlers = [*logging.getLogger("koog").handlers, *logging.getLogger().handlers]
    return _LOG not in handlers and logging.StreamHandler not in map(type, handlers)


_JOURNAL_LOG = _PlainHandler(logging.WARNING)
_JOURNAL_LOG.addFilter(_is_not_logged_anyway)


def log_to_stderr(level: int) -> None:
    logger = logging.getLogger("koog")
    logger.addHandler(_LOG)
    logger.setLevel(min(level, logger.level or level))
    logger.propagate = False


def show_journal_warnings() -> None:
    """Let a person see why a command is slow while a store is indexed."""
    logging.getLogger("koog.journal").addHandler(_JOURNAL_LOG)
