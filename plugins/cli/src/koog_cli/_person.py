"""Asking the person at the terminal about the calls that wait."""

import asyncio
import functools
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO

import click

from koog import Answer, Approve, Deny, KoogError, PendingCall, Tool
from koog.journal import Decision
from koog_cli._pending import describe_arguments, describe_call, has_diff
from koog_cli._reading import parse_arguments
from koog_cli._terminal import is_piped, note, one_line

if TYPE_CHECKING:
    from koog_cli._keyboard import Keyboard


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # in a container, the user may have no name
        return ""


by_option = click.option(
    "--by",
    default=_login_name,
    metavar="NAME",
    help="Who decides. It is stored with each decision. The default is your login name.",
)


class Person:
    """Someone who can see a question and type an answer."""

    def __init__(self, terminal: TextIO, runner: asyncio.Runner, name: str) -> None:
        self._name = name
        self._terminal = terminal
        self._runner = runner
        self.always_allowed: set[tuple[str, str]] = set()
        """A tool's name, and the only arguments that it may have, or `""` for any."""

    @functools.cached_property
    def keyboard(self) -> "Keyboard":
        from koog_cli._keyboard import Keyboard

        return Keyboard(self._terminal, self._runner)

    def decide(self, call: PendingCall, tool: Tool | None) -> Decision:
        """Ask about a call. With its `tool`, an edit that does not fit can be mended at once."""
        if call.kind == "approval" and _permission(call) in self.always_allowed:
            click.echo(describe_call(call, "Always allowed"), err=True)
            return Approve(by=self._name)
        self.keyboard.drop_typeahead()
        click.echo(describe_call(call), err=True)
        return self._approve(call, tool) if call.kind == "approval" else self._answer()

    def _answer(self) -> Answer:
        while True:
            answer = self.keyboard.read_line("Answer: ").strip()
            if answer:
                return Answer(answer, by=self._name)

    def _approve(self, call: PendingCall, tool: Tool | None) -> Decision:
        permission = _permission(call)
        scope = "command" if permission[1] else "tool"
        choices = ["[y]es", "[n]o", "no REASON", f"[a]lways for this {scope}", "[e]dit"]
        if has_diff(call):
            choices.append("[s]how")
        while True:
            typed = self.keyboard.read_line(f"Allow it? {', '.join(choices)}: ")
            word, _, rest = typed.strip().partition(" ")
            match word.lower().rstrip(",:"), rest.strip():
                case "n" | "no", reason:
                    return Deny(reason, by=self._name)
                case "y" | "yes", "":
                    return Approve(by=self._name)
                case "a" | "always", "":
                    self.always_allowed.add(permission)
                    return Approve(by=self._name)
                case "e" | "edit", "":
                    with suppress(EOFError):  # Ctrl-D goes back to the question
                        return Approve(arguments=self._edit(call, tool), by=self._name)
                case "s" | "show", "":
                    click.echo(describe_arguments(call), err=True)

    def _edit(self, call: PendingCall, tool: Tool | None) -> dict[str, Any]:
        # JSON's own escapes spell out what cannot be seen, and are read back as the same text.
        written = json.dumps(call.arguments, ensure_ascii=False)
        text = "".join([each if each.isprintable() else json.dumps(each)[1:-1] for each in written])
        while True:
            text = self.keyboard.read_line("Run it with: ", text)
            try:
                arguments = parse_arguments(text)
                if tool is not None:
                    tool.parse(arguments)
                return arguments
            except KoogError as error:
                note(one_line(str(error)), "red")


def _permission(call: PendingCall) -> tuple[str, str]:
    """What "always" allows. A tool that runs commands can do anything, so it is this call alone."""
    if "command" in call.arguments:
        return call.tool, json.dumps(call.arguments, sort_keys=True, ensure_ascii=False)
    return call.tool, ""


@contextmanager
def find_person(runner: asyncio.Runner, name: str) -> Iterator[Person | None]:
    """Give whoever is at the terminal, also when stdin is taken by text from a pipe or a file."""
    with ExitStack() as stack:
        terminal = _open_terminal(stack)
        yield None if terminal is None else Person(terminal, runner, name)


def _open_terminal(stack: ExitStack) -> TextIO | None:
    if sys.stdin is None or not sys.stderr.isatty():
        return None
    if sys.stdin.isatty():
        return sys.stdin
    try:
        if not is_piped():  # `< /dev/null` is how a script says that nobody is there
            return None
        terminal = stack.enter_context(open("/dev/tty", encoding=sys.stderr.encoding))  # noqa: SIM115
        # A job in the background would be stopped as soon as it read a key.
        return terminal if os.tcgetpgrp(terminal.fileno()) == os.getpgrp() else None
    except OSError:  # there is no terminal of its own, or this is Windows
        return None
