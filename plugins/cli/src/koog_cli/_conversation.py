"""The conversation of a chat, and what its commands do to it."""

import secrets

import attrs

from koog import ConfigError, Message, Role, SessionStatus
from koog.errors import SessionNotFound
from koog_cli._agent import AgentOptions
from koog_cli._display import print_messages
from koog_cli._terminal import note, visible
from koog_cli._turn import Turns, is_durable

_RECAP_MESSAGES = 10
_RECALLED_MESSAGES = 500


class Conversation:
    def __init__(self, turns: Turns, options: AgentOptions, session: str | None) -> None:
        self.turns = turns
        self.options = options
        self._session = session or _new_id()
        self._run = turns.runner.run

    def announce(self) -> None:
        if is_durable(self.turns.agent):
            again = self.options.command("chat", "--session", self._session)
            note(f"To come back to this conversation: {visible(again)}")
        else:
            note("This conversation is kept in memory, and ends when you leave.")

    def recall(self) -> list[str]:
        """Show the end of an earlier conversation, and return what the person said in it."""
        sessions = self.turns.agent.sessions
        try:
            messages = self._run(sessions.history(self._session, limit=_RECALLED_MESSAGES))
        except SessionNotFound:
            return []
        print_messages(messages[-_RECAP_MESSAGES:], brief=True)
        return [message.text for message in messages if _is_input(message)]

    def check_last_turn(self) -> bool:
        """Say so if it did not finish, and return whether it waits for a decision."""
        try:
            info = self._run(self.turns.agent.sessions.info(self._session))
        except SessionNotFound:
            return False
        if info.pending:
            self.turns.check_resumable(self._session)
        elif info.status not in (SessionStatus.COMPLETED, SessionStatus.IDLE):
            note("The last turn did not finish. /resume goes on with it.")
        return bool(info.pending)

    def say(self, text: str) -> None:
        result = self.turns.take(text, session=self._session, discard_pending=True)
        self._session = result.session_id

    def resume(self) -> None:
        self._require_begun()
        self._session = self.turns.take(None, session=self._session).session_id

    def begin_anew(self) -> None:
        self._session = _new_id()
        self.announce()

    def switch_model(self, model: str) -> None:
        if model:
            self.turns.agent = self.turns.agent.replace(model=model)
            self.options = attrs.evolve(self.options, model=model)
        note(visible(f"The model is {self.turns.agent.model}."))

    def compact(self) -> None:
        try:
            from koog_compaction import compact
        except ModuleNotFoundError as error:
            raise ConfigError(
                "/compact needs a plugin. Run: pip install koog-compaction"
            ) from error

        self._require_begun()
        agent = self.turns.agent
        before = len(self._run(agent.session(self._session)).messages)
        note("Summarising…")
        outcome = self._run(compact(agent, self._session))
        note(f"Compacted the conversation from {before} messages to {outcome.messages_after}.")

    def show_cost(self) -> None:
        self._require_begun()
        session = self._run(self.turns.agent.session(self._session))
        usage = session.usage
        note(f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens:,} out.")
        try:
            from koog_cost import cost_of
        except ModuleNotFoundError:
            note("To see their price, run: pip install koog-cost")
        else:
            note(visible(f"Cost: {cost_of(session)}"))

    def _require_begun(self) -> None:
        try:
            self._run(self.turns.agent.sessions.info(self._session))
        except SessionNotFound:
            raise ConfigError("Nothing has been said in this conversation yet.") from None


def _is_input(message: Message) -> bool:
    return message.role is Role.USER and bool(message.text)


def _new_id() -> str:
    return f"chat-{secrets.token_hex(6)}"
