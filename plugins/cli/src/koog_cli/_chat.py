"""`koog chat`."""

import importlib
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from koog import PluginHost, Role, RunPaused, SessionStatus
from koog.errors import JournalMismatch, SessionNotFound
from koog_cli._agent import AgentOptions, agent_options, running
from koog_cli._display import print_messages
from koog_cli._terminal import describe, has_person, note, one_line, read_line, visible
from koog_cli._turn import Turns, explain_pause, here_option, is_durable

_RECAP_MESSAGES = 10
_RECALLED_MESSAGES = 500
_HELP = '''\
/new      begin another conversation
/resume   go on with a turn that was stopped, or that failed
/exit     leave, as Ctrl-D does
"""       begin or end a message of several lines
Ctrl-C stops a turn.'''
_OTHER_AGENT = "To go on with the right agent, leave now. A new message gives this turn up."


def chat(host: PluginHost) -> click.Command:
    @click.command("chat")
    @agent_options
    @click.option("--session", "-s", metavar="ID", help="The conversation to begin or continue.")
    @here_option
    @click.option(
        "--keep-requests/--no-keep-requests",
        default=None,
        help="Store what the model is sent. On, unless the agent file turns it off.",
    )
    def command(
        options: AgentOptions, session: str | None, here: bool, keep_requests: bool | None
    ) -> None:
        """Talk to an agent.

        Ctrl-C stops a turn, Ctrl-D leaves, and /help lists the commands.
        """
        if keep_requests is None:
            keep_requests = not _file_keeps_no_requests(options.agent)
        agent = options.load(host, keep_requests=keep_requests)
        with running(agent) as runner:
            turns = Turns(agent, runner, has_person(), here=here)
            _Chat(turns, options, session or _new_id()).converse()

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
    def __init__(self, turns: Turns, options: AgentOptions, session: str) -> None:
        self._turns, self._options, self._session = turns, options, session
        self._readline: Any = None
        if turns.asks:
            with suppress(ImportError):  # Windows has none, and its console edits lines itself
                self._readline = importlib.import_module("readline")

    def converse(self) -> None:
        note(visible(f"Chatting with {self._turns.agent.model}. /help lists the commands."))
        self._announce()
        self._recall()
        while True:
            try:
                text = _read_message()
                if text.lower() in ("/exit", "/quit"):
                    return
                self._handle(text)
            except EOFError:
                note("")
                return
            except KeyboardInterrupt:
                if not self._turns.asks:
                    raise
                note("\nCtrl-D or /exit leaves.")

    def _announce(self) -> None:
        if is_durable(self._turns.agent):
            again = self._options.command("chat", "--session", self._session)
            note(f"To come back to this conversation: {visible(again)}")
        else:
            note("This conversation is kept in memory, and ends when you leave.")

    def _recall(self) -> None:
        """Show the end of an earlier conversation, and let the arrow keys reach its messages."""
        sessions = self._turns.agent.sessions
        try:
            session = self._turns.runner.run(sessions.info(self._session))
        except SessionNotFound:
            return
        messages = self._turns.runner.run(sessions.history(self._session, limit=_RECALLED_MESSAGES))
        print_messages(messages[-_RECAP_MESSAGES:], brief=True)
        for message in messages if self._readline else ():
            if message.role is Role.USER and message.text:
                self._readline.add_history(one_line(message.text))
        if session.pending:
            # A refusal ends the chat, since the next message would give the calls up.
            self._turns.check_resumable(self._session)
            self._take(None)
        elif session.status not in (SessionStatus.COMPLETED, SessionStatus.IDLE):
            note("The last turn did not finish. /resume goes on with it.")

    def _handle(self, text: str) -> None:
        if text.lower() == "/new":
            self._session = _new_id()
            self._announce()
        elif text.lower() == "/resume":
            self._take(None)
        elif re.fullmatch(r"/\w*", text):
            note(_HELP)
        elif text:
            self._take(text)

    def _take(self, text: str | None) -> None:
        turns = self._turns
        try:
            result = turns.take(text, session=self._session, discard_pending=text is not None)
            self._session = result.session_id
        except RunPaused as paused:
            if not turns.asks:
                raise explain_pause(paused, turns.agent, self._options) from None
            note("Undecided. /resume asks again, and a new message gives the calls up.", "yellow")
        except KeyboardInterrupt:
            if not turns.asks:
                raise
            note("\nStopped.", "yellow")
        except Exception as error:
            if not turns.asks:
                raise
            note(f"Error: {one_line(describe(error))}", "red")
            if isinstance(error, JournalMismatch):
                note(_OTHER_AGENT, "yellow")


def _read_message() -> str:
    text = read_line("> ").strip()
    if not text.startswith('"""'):
        return text
    lines = [text[3:]]
    while not lines[-1].rstrip().endswith('"""'):
        lines.append(read_line("… "))
    return "\n".join(lines).rstrip()[:-3].strip("\n")


def _new_id() -> str:
    return f"chat-{secrets.token_hex(6)}"
