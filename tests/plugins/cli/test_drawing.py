"""Markdown as it streams, and the calls that a person is asked about."""

import asyncio
import io
import re

import click
import pyte
import pytest

from koog import PendingCall
from koog_cli import _markdown
from koog_cli._pending import describe_call
from support.terminal import Screen

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\rover"
REPLY = """\
## Plan

Use **bold** and `code`,
on two lines.

1. First
2. Second

   more of it

```python
def f():

    return 1
```

| a | b |
|---|---|
| 1 | 2 |

Done."""


class Drawn(io.StringIO):
    """A terminal of 40 columns and 8 rows."""

    def __init__(self):
        super().__init__()
        self.screen = Screen(40, 8)
        self._stream = pyte.Stream(self.screen)

    def isatty(self):
        return True

    def write(self, text):
        self._stream.feed(text.replace("\n", "\r\n"))
        return super().write(text)


@pytest.fixture(autouse=True)
def _small_terminal(monkeypatch):
    for name, value in {"COLUMNS": "40", "LINES": "8", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(_markdown, "_SHORTEST_PAUSE", 0)
    monkeypatch.setattr(_markdown, "_PAUSE_PER_SECOND_OF_DRAWING", 0)


async def draw(*chunks, end=True):
    out = Drawn()
    text = _markdown.MarkdownText(out)
    for chunk in chunks:
        text.write(chunk)
        await asyncio.sleep(0.001)
    if end:
        text.end()
    return out


async def test_a_reply_looks_the_same_however_it_is_cut_into_chunks():
    whole = Drawn()
    text = _markdown.MarkdownText(whole)
    text.write(REPLY)
    text.end()
    streamed = await draw(*re.findall("(?s).{1,3}", REPLY.replace("\n", "\r\n")))
    words = [line for line in streamed.screen.text().split("\n") if line]
    assert words == [line for line in whole.screen.text().split("\n") if line]
    assert "Use bold and code,\non two lines.\n" in streamed.screen.text()
    assert "\ndef f():\n\n    return 1\n" in streamed.screen.text()
    assert streamed.screen.style_of("bold").bold
    assert not streamed.screen.cursor.hidden


async def test_a_block_taller_than_the_screen_shows_its_end_and_is_printed_once():
    lines = [f"line {number}\n" for number in range(20)]
    unfinished = await draw("```\n", *lines, end=False)
    assert unfinished.screen.text() == "".join(lines[-6:]).strip()
    assert (await draw("```\n", *lines)).screen.text() == "".join(lines).strip()


@pytest.mark.parametrize(
    "text", ["a List<int> <b>", "<script>\nx\n</script>", "[red]a[/red] :smile:", "[a]: b"]
)
async def test_what_looks_like_markup_is_shown(text):
    assert (await draw(text)).screen.text() == text


@pytest.mark.parametrize("form", ["{}", "```{0}\n{0}\n```", "[a](<http://b/{}>)", "|{}|\n|-|"])
@pytest.mark.parametrize("text", [ESCAPES, "&#27;[2J&#13;&#x9b;&#7;"])
async def test_no_control_character_of_a_reply_reaches_the_terminal(form, text):
    out = Drawn()
    drawn = _markdown.MarkdownText(out)
    drawn.write(form.format(text))
    drawn.end()
    assert out.screen.text()
    assert not re.search("[\x1b\x07\x9b\r]", re.sub("\x1b\\[[0-9;]*m", "", out.getvalue()))


async def test_a_link_shows_where_it_leads_and_a_table_keeps_long_words():
    assert (await draw("[home](http://b.test)")).screen.text() == "home (http://b.test)"
    assert (await draw(f"|a|\n|-|\n|{'x' * 90}|")).screen.text().count("x") == 90


def test_a_diff_is_coloured_and_stands_for_the_arguments():
    prompt = f"Edit a.py?\n--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n \tsame\n-old\n+new{ESCAPES}\n"
    shown = describe_call(PendingCall("1", "edit", {"path": "a.py", "new": "x"}, prompt=prompt))
    assert shown.split("\n")[-3:] == [
        "   \tsame",
        "  " + click.style("-old", fg="red"),
        "  " + click.style(r"+new\x1b]0;title\x07\x1b[2J\x9b31m\rover", fg="green"),
    ]


def test_long_arguments_are_shown_whole_and_as_lines():
    arguments = {"to": "ann\u202e", "body": "Hello,\n" + "long " * 30 + "\nAllow it?", "cc": [1]}
    shown = describe_call(PendingCall("1", "mail", arguments, prompt="Run mail with {…}?"))
    assert click.unstyle(shown).split("\n") == [
        "Needs approval: mail",
        '  to: "ann\\u202e"',
        "  body:",
        "    │ Hello,",
        "    │ " + "long " * 30,
        "    │ Allow it?",
        "  cc: [1]",
    ]


def test_a_tools_own_question_hides_no_argument():
    shown = describe_call(PendingCall("1", "pay", {"to": "ann", "cents": 5}, prompt="Pay ann?"))
    assert click.unstyle(shown) == 'Needs approval: Pay ann?\n  to: "ann"\n  cents: 5'
