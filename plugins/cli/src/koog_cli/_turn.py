"""Taking a turn, and asking the person about the calls that pause it."""

import asyncio
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import attrs
import click

from koog import AIAgent, RunPaused, TurnResult
from koog.agent import Input
from koog.journal import MemoryStore
from koog_cli._agent import AgentOptions
from koog_cli._display import Display
from koog_cli._folder import folder_metadata, require_folder
from koog_cli._pending import list_pending
from koog_cli._person import Person
from koog_cli._terminal import note, visible

PAUSED = 3

here_option = click.option(
    "--here", is_flag=True, help="Go on in this folder with a run that began in another."
)


@attrs.define
class Turns:
    """An agent, and the way its turns are shown."""

    agent: AIAgent
    runner: asyncio.Runner
    person: Person | None
    """Who is asked about pending calls. Without one, `RunPaused` is raised."""
    quiet: bool = False
    answer: bool = True
    markdown: bool = False
    here: bool = False
    """Whether a run that began in another folder goes on in this one."""
    session: str | None = attrs.field(default=None, init=False)
    """The session of the last run, if that run got as far as starting."""
    has_paused: bool = attrs.field(default=False, init=False)
    """Whether a run has paused, which stores it even if no session was named."""
    _folder: str = attrs.field(factory=os.getcwd, init=False)

    def check_resumable(self, session: str) -> None:
        """Refuse a mistyped store or another folder, before anyone is asked or any tool starts."""
        sessions = self.agent.sessions
        self.runner.run(sessions.store.require_existing())
        if not self.here:
            self.runner.run(require_folder(sessions, session, self._folder))

    def take(self, input: Input | None, **options: Any) -> TurnResult[str]:
        """Run to an answer. Ctrl-C cancels the run, and then raises `KeyboardInterrupt`."""
        if input is None:
            self.check_resumable(options["session"])
        if input is not None or self.here:
            options["metadata"] = folder_metadata(self._folder)
        while True:
            self.session = None
            try:
                return self.runner.run(self._stream(input, options))
            except RunPaused as paused:
                self.has_paused = True
                if self.person is None or (input is not None and self.session is None):
                    raise  # an earlier pause kept the input out, and an answer would hide that
                try:
                    decisions = {call.id: self.person.decide(call) for call in paused.pending}
                except EOFError:
                    raise paused from None
                input, options = None, {"session": paused.session, "decisions": decisions}

    async def _stream(self, input: Input | None, options: dict[str, Any]) -> TurnResult[str]:
        display = Display(self.agent, quiet=self.quiet, answer=self.answer, markdown=self.markdown)
        try:
            with redirect_stdout(sys.stderr):  # what a tool prints is not the answer
                async with self.agent.stream(input, **options) as run:
                    self.session = run.session_id
                    async for event in run:
                        display.show(event)
        finally:
            display.end_line()
        return run.result


def is_durable(agent: AIAgent) -> bool:
    return not isinstance(agent.sessions.store, MemoryStore)


def explain_pause(
    paused: RunPaused, agent: AIAgent, options: AgentOptions
) -> click.exceptions.Exit:
    """Say how to go on, and return the exit to raise."""
    note(f"The run is paused.\n{list_pending(paused.pending)}", "yellow")
    if not is_durable(agent):
        note(
            "It cannot be resumed later, because its store is in memory. Run it again in a "
            "terminal, or with a store, such as --store sqlite:///agent.db.",
            "yellow",
        )
        return click.exceptions.Exit(PAUSED)
    flags: list[str] = []
    for call in paused.pending:
        flags += (
            ["--approve", call.id] if call.kind == "approval" else ["--answer", call.id, "TEXT"]
        )
    command = visible(options.command("resume", paused.session, *flags))
    note(f"To go on (--deny refuses a call):\n  {command}", "yellow")
    return click.exceptions.Exit(PAUSED)
