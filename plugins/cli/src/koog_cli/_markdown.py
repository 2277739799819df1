"""Drawing a reply as Markdown while it arrives. rich loads slowly, so import this only then.

A terminal can redraw only what is on its screen. So each block that is finished is printed for
good, and only the end of the last block is drawn again as it grows.
"""

import asyncio
import time
from typing import ClassVar, TextIO

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.segment import Segment, SegmentLines
from rich.syntax import Syntax
from rich.table import Table

from koog_cli._terminal import plain

_SHORTEST_PAUSE = 0.05
_PAUSE_PER_SECOND_OF_DRAWING = 5  # so a huge block cannot take all the processor's time

# rich leaves HTML and link definitions out, which would lose the `<int>` of `List<int>`.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
_PARSER.enable(["strikethrough", "table"]).disable("reference")


class MarkdownText:
    """Where the text of replies goes in a chat."""

    def __init__(self, out: TextIO) -> None:
        self._console = Console(file=out)
        self._live: Live | None = None
        self._unprinted = ""
        self._has_printed = False
        self._redraw: asyncio.TimerHandle | None = None
        self._pause = _SHORTEST_PAUSE

    def write(self, text: str) -> None:
        self._unprinted += text
        if self._redraw is None:
            self._redraw = asyncio.get_running_loop().call_later(self._pause, self._draw)

    def end(self) -> None:
        """Print the rest for good, and leave the cursor at the start of a line."""
        if self._redraw is not None:
            self._redraw.cancel()
            self._redraw = None
        if self._live is not None:
            self._live.update("")
            self._live.stop()
            self._live = None
        self._print(self._unprinted)
        self._unprinted = ""
        self._has_printed = False
        self._pause = _SHORTEST_PAUSE

    def _draw(self) -> None:
        began = time.monotonic()
        self._redraw = None
        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

        finished, self._unprinted = _split_before_last_block(self._unprinted)
        if finished:
            self._live.update("")
            self._print(finished)
        lines = self._lines(self._unprinted.removesuffix("\r"))  # its line feed may come next
        room = max(self._console.height - 2, 1)
        self._live.update(SegmentLines(lines[-room:], new_lines=True), refresh=True)

        took = time.monotonic() - began
        self._pause = max(_SHORTEST_PAUSE, took * _PAUSE_PER_SECOND_OF_DRAWING)

    def _print(self, source: str) -> None:
        lines = self._lines(source)
        if lines:
            self._console.print(SegmentLines(lines, new_lines=True), end="")
            self._has_printed = True

    def _lines(self, source: str) -> list[list[Segment]]:
        if not source.strip():
            return []
        drawn = self._console.render_lines(_Markdown(plain(source)), pad=False)
        lines = [_without_padding(line) for line in drawn]
        while lines and not lines[0]:
            del lines[0]
        while lines and not lines[-1]:
            del lines[-1]
        return [[], *lines] if lines and self._has_printed else lines


def _split_before_last_block(source: str) -> tuple[str, str]:
    """Only whole lines count, since a `1` that begins a paragraph may yet become a list's `1.`."""
    whole_lines = plain(source[: source.rfind("\n") + 1])
    blocks = [each.map for each in _PARSER.parse(whole_lines) if each.level == 0 and each.map]
    if len(blocks) < 2:
        return "", source
    last_start = blocks[-1][0]
    rest = source.split("\n", last_start)[-1]
    return source.removesuffix(rest), rest


def _without_padding(line: list[Segment]) -> list[Segment]:
    """rich fills lines up with spaces, which would be copied along, and wrap on a resize."""
    while line and not line[-1].text.strip():
        line.pop()
    if line:
        line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
    return line


class _Code(markdown.CodeBlock):
    """Code in the terminal's own colours and without a margin, so that it can be copied."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(self.text.plain.rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Table(markdown.TableElement):
    """A table that folds a long word, where rich's own cuts it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)  # a link shows where it leads
        self.parsed = _PARSER.parse(source)
        for block in self.parsed:
            for token in block.children or ():
                token.content = plain(token.content)  # an entity such as &#13; is a character now
                if token.type == "softbreak":  # a model means its line breaks
                    token.type = "hardbreak"
