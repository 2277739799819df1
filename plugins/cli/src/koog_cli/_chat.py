"""`koog chat`."""

import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import click

from koog import PluginHost, RunPaused
from koog.errors import JournalMismatch
from koog_cli._agent import AgentOptions, agent_options, running
from koog_cli._conversation import Conversation, explain_wait
from koog_cli._pauses import explain_pause, holding_up
from koog_cli._person import by_option, find_person
from koog_cli._quoting import is_open, unquote
from koog_cli._terminal import describe, note, one_line, visible
from koog_cli._turn import Turns, here_option, when_busy_option

_COMMANDS = {
    "/undo": "drop the last turn, and take back what its tools did",
    "/resume": "go on with a turn that was stopped, or that failed",
    "/compact": "replace the conversation with a summary",
    "/model": "show the model, or switch to another: /model PROVIDER:ID",
    "/cost": "show the conversation's tokens, and their price",
    "/ask": 'ask again about what you allowed "always"',
    "/new": "begin another conversation",
    "/help": "show this list",
    "/exit": "leave, as Ctrl-D does",
}
_KEYS = '''\
Alt-Enter breaks a line, and """ begins and ends a message of several.
Up and Ctrl-R find earlier messages. Ctrl-C stops a turn.'''
_UNDECIDED = "Undecided. /resume asks again, and a new message gives the calls up."
_OTHER_AGENT = "To go on with the right agent, leave now. A new message gives this turn up."


def chat(host: PluginHost) -> click.Command:
    @click.command("chat")
    @agent_options
    @click.option("--session", "-s", metavar="ID", help="The conversation to begin or continue.")
    @here_option
    @when_busy_option
    @by_option
    @click.option(
        "--keep-requests/--no-keep-requests",
        default=None,
        help="Store what the model is sent. On, unless the agent file turns it off.",
    )
    def command(
        options: AgentOptions,
        session: str | None,
        here: bool,
        when_busy: str,
        by: str,
        keep_requests: bool | None,
    ) -> None:
        """Talk to an agent.

        Ctrl-C stops a turn, Ctrl-D leaves, and /help lists the commands.
        """
        if keep_requests is None:
            keep_requests = not _file_keeps_no_requests(options.agent)
        agent = options.load(host, keep_requests=keep_requests)
        with running(agent) as runner, find_person(runner, by) as person:
            turns = Turns(agent, runner, person, options.load_deps(host), markdown=True, here=here)
            _Chat(Conversation(turns, options, session, when_busy)).converse()

    return command


def _file_keeps_no_requests(source: str | None) -> bool:
    """Whether the agent file sets `keep_requests = false`, which a loaded agent does not tell."""
    import tomllib

    if source is None or not os.path.isfile(source):
        return False
    try:
        settings = tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return False  # loading the agent reports it
    return settings.get("keep_requests") is False


class _Chat:
    """The loop. A person at the keyboard goes on after a failure, and piped lines end there."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._person = conversation.turns.person
        self._keyboard = self._person.keyboard if self._person and sys.stdin.isatty() else None

    def converse(self) -> None:
        self._open()
        while True:
            try:
                typed = self._read().strip()
                if typed.lower() in ("/exit", "/quit"):
                    return
                self._attempt(functools.partial(self._handle, typed))
            except EOFError:
                return
            except KeyboardInterrupt:
                if self._keyboard is None:
                    raise
                note("Ctrl-D or /exit leaves.")

    def _open(self) -> None:
        conversation = self._conversation
        note(visible(f"Chatting with {conversation.turns.agent.model}. /help lists the commands."))
        conversation.announce()
        said = conversation.recall()
        if self._keyboard is not None:
            self._keyboard.remember(said)
        # A refusal to resume ends the chat, since the next message would give the calls up.
        if conversation.check_last_turn():
            self._attempt(conversation.resume)

    def _read(self) -> str:
        if self._keyboard is not None:
            return self._keyboard.read_message(_COMMANDS)
        text = input().removeprefix("\N{BYTE ORDER MARK}")
        while is_open(text):
            text += "\n" + input()
        return text.replace("\r\n", "\n")

    def _handle(self, typed: str) -> None:
        conversation = self._conversation
        match typed.split(maxsplit=2):
            case []:
                pass
            case [word, model] if word.lower() == "/model":
                conversation.switch_model(model)
            case [word] if re.fullmatch(r"/\w*", word):
                self._obey(word.lower())
            case _ if text := unquote(typed):
                conversation.say(text)

    def _obey(self, command: str) -> None:
        conversation = self._conversation
        match command:
            case "/undo":
                conversation.undo()
            case "/resume":
                conversation.resume()
            case "/compact":
                conversation.compact()
            case "/model":
                conversation.switch_model("")
            case "/cost":
                conversation.show_cost()
            case "/ask":
                if self._person is not None:
                    self._person.always_allowed.clear()
                note("You will be asked about every call that needs approval.")
            case "/new":
                conversation.begin_anew()
            case _:
                note("\n".join([*[f"{name:10}{does}" for name, does in _COMMANDS.items()], _KEYS]))

    def _attempt(self, action: Callable[[], None]) -> None:
        conversation = self._conversation
        try:
            action()
        except RunPaused as paused:
            if self._keyboard is None:
                raise explain_pause(
                    paused, conversation.turns.agent, conversation.options
                ) from None
            if holding_up(paused.pending):
                note(_UNDECIDED, "yellow")
            else:
                explain_wait(paused)
        except KeyboardInterrupt:
            if self._keyboard is None:
                raise
            note("\nStopped. The conversation is kept.", "yellow")
        except Exception as error:
            if self._keyboard is None:
                raise
            note(f"Error: {one_line(describe(error))}", "red")
            if isinstance(error, JournalMismatch):
                note(_OTHER_AGENT, "yellow")
