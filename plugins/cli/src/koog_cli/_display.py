"""Showing a turn as it happens: the answer on stdout, and progress on stderr."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

import click

from koog import AIAgent, Attachment, Message, ToolCall, ToolResult, TurnEvent, single_run_strategy
from koog import run as events
from koog.llm import TextDelta
from koog.prompt import Text
from koog_cli._terminal import note, one_line, plain

if TYPE_CHECKING:
    from koog_cli._markdown import MarkdownText


def show_call(tool: str, arguments: Any) -> str:
    return f"{tool}({json.dumps(arguments, ensure_ascii=False)})"


def print_messages(messages: Iterable[Message], *, brief: bool = False) -> None:
    """Print a conversation. With `brief`, tool results are cut short and all goes to stderr."""
    for message in messages:
        speaker = "note" if message.is_note else message.role
        for part in message.parts:
            match part:
                case Text(text):
                    line = f"{speaker}: {text}"
                case ToolCall(_, tool, arguments):
                    line = f"→ {show_call(tool, arguments)}"
                case ToolResult(_, tool, output):
                    line = f"{'✗' if part.is_error else '←'} {tool}: {output}"
                    line = one_line(line, 100) if brief else line
                case Attachment():
                    line = f"{speaker}: [{part.name or part.media_type}]"
                case _:
                    continue
            # The indent keeps a line of someone's text from passing for another speaker.
            click.echo(plain(line).replace("\n", "\n    "), err=brief)


class PlainText:
    """Where the text of replies goes, as it was written."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._held = ""
        self._is_mid_line = False

    def write(self, text: str) -> None:
        text = self._held + text
        self._held = "\r" if text.endswith("\r") else ""  # its line feed may be in the next chunk
        if text:
            self._out.write(plain(text.removesuffix("\r")))
            self._out.flush()
            self._is_mid_line = not text.endswith("\n")

    def end(self) -> None:
        """Leave the cursor at the start of a line."""
        if self._is_mid_line:
            self.write("\n")


def _open_text(*, markdown: bool) -> "PlainText | MarkdownText":
    if not (markdown and sys.stdout.isatty()):
        return PlainText(sys.stdout)
    from koog_cli._markdown import MarkdownText

    return MarkdownText(sys.stdout)


class Display:
    """The screen for one turn.

    Until a reply ends, nobody knows whether its text is the answer or a remark beside a tool call.
    A terminal gets all text as it comes. A pipe gets the answer alone, so it has to wait, unless
    the agent is one whose only reply is its answer.
    """

    def __init__(self, agent: AIAgent, *, quiet: bool, answer: bool, markdown: bool) -> None:
        self._text = _open_text(markdown=markdown)
        self._quiet = quiet
        self._shows_answer = answer
        is_single = agent.strategy.name == single_run_strategy().name
        is_simple = is_single and not agent.tools and not agent.interceptors
        self._is_live = answer and (is_simple or (sys.stdout.isatty() and not quiet))
        self._reply: list[str] = []

    def show(self, event: TurnEvent) -> None:
        is_main = not event.scope.thread
        match event:
            case events.ModelCallStarted() if is_main:
                self.end_line()
                self._reply.clear()
            case events.StreamChunkReceived(TextDelta(token)) if is_main and self._is_live:
                self._reply.append(token)
                self._text.write(token)
            case events.ModelResponseReceived(message) if is_main and not self._is_live:
                if message.tool_calls and message.text.strip():
                    self._note(event, message.text)
            case events.ToolCallPending(call):
                self._note(event, f"→ {one_line(show_call(call.tool, call.arguments), 200)}")
            case events.ToolCallResult(call, result, is_error):
                text = one_line(f"{call.tool}: {result.output}", 300 if is_error else 100)
                self._note(event, f"✗ {text}" if is_error else f"← {text}", is_error)
            case events.Custom(_, "say", str(message)):
                self._note(event, message)
            case events.Custom(_, "cost", {"run": {"usd": usd, "unpriced": unpriced}}):
                self._note(event, one_line(f"Cost: {'at least ' if unpriced else ''}${usd}", 200))
            case events.Custom(source, label):
                self._note(event, one_line(f"{source}: {label}", 200))
            case events.ConfigWarning(field, value, reason):
                self._note(event, one_line(f"{field}={value} is ignored: {reason}"), True)
            case events.CompactFinished(messages_after=count):
                self._note(event, f"Compacted the conversation to {count} messages.")
            case events.TurnCompleted(result) if self._shows_answer:
                if "".join(self._reply) != result.text:
                    self.end_line()
                    self._text.write(result.text)

    def end_line(self) -> None:
        self._text.end()

    def _note(self, event: TurnEvent, text: str, is_trouble: bool = False) -> None:
        if not self._quiet:
            self.end_line()
            note(f"{'  ' if event.scope.thread else ''}{text}", "yellow" if is_trouble else None)
