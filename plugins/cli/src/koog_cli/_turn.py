"""Taking a turn, and asking the person about the calls that pause it."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import attrs
import click

from koog import AIAgent, Answer, Deny, PendingCall, RunPaused, TurnResult
from koog.agent import Input
from koog.journal import Decision, MemoryStore
from koog_cli._agent import AgentOptions
from koog_cli._display import Display, show_call
from koog_cli._folder import folder_metadata, require_folder
from koog_cli._terminal import drop_typeahead, note, plain, read_line, visible

PAUSED = 3

here_option = click.option(
    "--here", is_flag=True, help="Go on in this folder with a run that began in another."
)


@attrs.define
class Turns:
    """An agent, and the way its turns are shown."""

    agent: AIAgent
    runner: asyncio.Runner
    asks: bool
    """Whether to ask about pending calls. Otherwise `RunPaused` is raised."""
    quiet: bool = False
    answer: bool = True
    here: bool = False
    """Whether a run that began in another folder goes on in this one."""
    session: str | None = attrs.field(default=None, init=False)
    """The session of the last run, if that run got as far as starting."""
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
                if not self.asks or (input is not None and self.session is None):
                    raise  # an earlier pause kept the input out, and an answer would hide that
                try:
                    decisions = {call.id: _ask(call) for call in paused.pending}
                except (EOFError, KeyboardInterrupt):
                    note("")
                    raise paused from None
                input, options = None, {"session": paused.session, "decisions": decisions}

    async def _stream(self, input: Input | None, options: dict[str, Any]) -> TurnResult[str]:
        display = Display(self.agent, quiet=self.quiet, answer=self.answer)
        try:
            with redirect_stdout(sys.stderr):  # what a tool prints is not the answer
                async with self.agent.stream(input, **options) as run:
                    self.session = run.session_id
                    async for event in run:
                        display.show(event)
        finally:
            display.end_line()
        return run.result


def _ask(call: PendingCall) -> Decision:
    drop_typeahead()
    note(_describe(call), "yellow")
    if call.kind != "approval":
        while not (answer := read_line("Answer: ").strip()):
            pass
        return Answer(answer)
    while True:
        word, _, reason = read_line("Allow it? [y]es, [n]o, or no REASON: ").strip().partition(" ")
        if word.lower() in ("y", "yes") and not reason:
            return True
        if word.lower().rstrip(",:") in ("n", "no"):
            return Deny(reason.strip())


def _describe(call: PendingCall) -> str:
    """Show an approval's arguments whole, since they are what the person agrees to."""
    if call.kind != "approval":
        return plain(call.prompt)
    return visible(f"Needs approval: {show_call(call.tool, call.arguments)}")


def list_pending(pending: Sequence[PendingCall]) -> str:
    return "\n".join(f"  {visible(call.id)}  {visible(_describe(call))}" for call in pending)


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
