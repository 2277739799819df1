"""The conversation of a chat, and what its commands do to it."""

import secrets

import attrs

from koog import ConfigError, Message, Role, RunPaused
from koog.errors import SessionNotFound
from koog.journal import SessionInfo
from koog_cli._agent import AgentOptions, is_durable
from koog_cli._display import print_messages
from koog_cli._pauses import describe_wait, explain_background, holding_up, is_waiting
from koog_cli._rewinding import describe_not_undone
from koog_cli._terminal import note, one_line, visible
from koog_cli._turn import FINISHED, Turns

_RECAP_MESSAGES = 10
_RECALLED_MESSAGES = 500


class Conversation:
    def __init__(
        self, turns: Turns, options: AgentOptions, session: str | None, when_busy: str
    ) -> None:
        self._when_busy = when_busy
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
        info = self.turns.info(self._session)
        if info is None:
            return False
        if holding_up(info.pending):
            self.turns.check_resumable(self._session)
            return True
        if is_waiting(info):
            explain_wait(info)
        elif info.status not in FINISHED:
            note("The last turn did not finish. /resume goes on with it.")
        self._mention_background()
        return False

    def say(self, text: str) -> None:
        result = self.turns.start(
            text, session=self._session, discard_pending=True, when_busy=self._when_busy
        )
        self._session = result.session_id
        self._mention_background()

    def resume(self) -> None:
        self._require_begun()
        self._session = self.turns.resume(self._session).session_id
        self._mention_background()

    def undo(self) -> None:
        """Drop the last message of the person's and all after it, and undo its calls."""
        message = self._last_input()
        lasting = self.turns.undo(self._session, message.id or "")
        note(f"Undid the turn: {one_line(message.text, 100)}")
        if lasting:
            note(describe_not_undone(lasting), "yellow")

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

    def _mention_background(self) -> None:
        info = self.turns.info(self._session)
        if info is not None:
            explain_background(info, self.turns.agent, "/resume asks you to decide.")

    def _last_input(self) -> Message:
        self._require_begun()
        limit = _RECAP_MESSAGES
        while True:
            messages = self._run(self.turns.agent.sessions.history(self._session, limit=limit))
            inputs = [message for message in messages if _is_input(message)]
            if inputs:
                return inputs[-1]
            if len(messages) < limit:
                raise ConfigError("There is no turn left to undo.")
            limit *= 8

    def _require_begun(self) -> None:
        if self.turns.info(self._session) is None:
            raise ConfigError("Nothing has been said in this conversation yet.")


def explain_wait(wait: RunPaused | SessionInfo) -> None:
    note(
        f"The run waits {describe_wait(wait)}. /resume then goes on with it, unless a supervisor "
        "has. A new message ends the wait.",
        "yellow",
    )


def _is_input(message: Message) -> bool:
    return message.role is Role.USER and bool(message.text) and not message.is_note


def _new_id() -> str:
    return f"chat-{secrets.token_hex(6)}"
