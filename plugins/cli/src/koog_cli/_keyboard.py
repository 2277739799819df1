"""Reading what a person types. prompt_toolkit loads slowly, so import this only if there is one."""

import asyncio
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from koog_cli._quoting import is_open


class Keyboard:
    """A terminal's keys. Ctrl-C raises `KeyboardInterrupt`, and Ctrl-D raises `EOFError`.

    It waits on the agent's event loop, so that servers' connections are served meanwhile.
    """

    def __init__(self, terminal: TextIO, runner: asyncio.Runner) -> None:
        self._runner = runner
        self._input = create_input(terminal)
        self._output = create_output(sys.stderr)  # stdout is for answers
        self._history = InMemoryHistory()

    def remember(self, messages: Iterable[str]) -> None:
        """Let the arrow keys and Ctrl-R reach these, which are in order of age."""
        self._history = InMemoryHistory(list(messages))

    def drop_typeahead(self) -> None:
        """Forget what was typed or pasted before a question was on the screen."""
        clear_typeahead(self._input)
        if sys.platform != "win32":
            import termios

            termios.tcflush(self._input.fileno(), termios.TCIFLUSH)

    def read_line(self, prompt: str, default: str = "") -> str:
        return self._runner.run(self._read(prompt, default))

    def read_message(self, commands: Mapping[str, str]) -> str:
        """Read one or more lines. Tab completes `commands`, each shown with what it does."""
        reading = self._read(
            "> ",
            history=self._history,
            multiline=True,
            prompt_continuation="… ",
            key_bindings=_message_keys(),
            completer=WordCompleter(list(commands), meta_dict=commands, sentence=True),
            complete_while_typing=False,
            reserve_space_for_menu=4,
        )
        return self._runner.run(reading)

    async def _read(self, prompt: str, default: str = "", **settings: Any) -> str:
        with create_app_session(self._input, self._output):
            session = PromptSession[str](prompt, enable_suspend=True, **settings)
            return await session.prompt_async(
                default=default, handle_sigint=False, set_exception_handler=False
            )


def _message_keys() -> KeyBindings:
    keys = KeyBindings()
    is_typing = has_focus(DEFAULT_BUFFER)  # and not searching the history

    @keys.add("enter", filter=is_typing)
    def send(event: KeyPressEvent) -> None:
        if is_open(event.current_buffer.text):
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    @keys.add("escape", "enter", filter=is_typing)
    def break_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
