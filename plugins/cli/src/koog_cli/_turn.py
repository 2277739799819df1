"""Taking a turn, and asking the person about the calls that pause it."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import attrs
import click

from koog import AIAgent, PendingCall, RunPaused, SessionStatus, Tool, ToolCall, TurnResult
from koog.agent import Input
from koog.errors import SessionNotFound
from koog.journal import Decision, SessionInfo
from koog_cli._deps import MakeDeps, deps_for
from koog_cli._display import Display
from koog_cli._folder import folder_metadata, require_folder, require_folder_to_undo
from koog_cli._pauses import holding_up
from koog_cli._person import Person

FINISHED = (SessionStatus.COMPLETED, SessionStatus.IDLE)

here_option = click.option(
    "--here", is_flag=True, help="Go on in this folder with a run that began in another."
)
when_busy_option = click.option(
    "--when-busy",
    type=click.Choice(["reject", "queue", "steer", "interrupt"], case_sensitive=False),
    default="reject",
    show_default=True,
    help="If a run holds the session: fail, wait for it, stop it after its call, or cancel it.",
)


@attrs.define
class Turns:
    """An agent, and the way its turns are shown."""

    agent: AIAgent
    runner: asyncio.Runner
    person: Person | None
    """Who is asked about pending calls. Without one, `RunPaused` is raised."""
    make_deps: MakeDeps | None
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

    def undo(self, session: str, before: str) -> list[ToolCall]:
        """Rewind with undo, and return the calls that were not undone."""
        if not self.here:
            self.runner.run(require_folder_to_undo(self.agent.sessions, session, self._folder))
        deps = self.runner.run(deps_for(self.agent, session, self.make_deps))
        return self.runner.run(self.agent.rewind(session, before=before, undo=True, deps=deps))

    def info(self, session: str) -> SessionInfo | None:
        """How the session stands, or `None` if nothing is stored under that id."""
        try:
            return self.runner.run(self.agent.sessions.info(session)) if session else None
        except SessionNotFound:
            return None

    def start(self, input: Input, **options: Any) -> TurnResult[str]:
        """Run to an answer. Ctrl-C cancels the run, and then raises `KeyboardInterrupt`."""
        return self._take(input, options | {"metadata": folder_metadata(self._folder)})

    def resume(self, session: str, **options: Any) -> TurnResult[str]:
        """Like `start`. Without decisions, the person is first asked about background calls."""
        self.check_resumable(session)
        info = self.info(session)
        if info is not None and not options.get("decisions"):
            decisions = self._ask([call for call in info.pending if call.background])
            if decisions:
                receipt = self._take(None, {"session": session, "decisions": decisions})
                if info.status in FINISHED:
                    return receipt
        if self.here:
            options["metadata"] = folder_metadata(self._folder)
        return self._take(None, options | {"session": session})

    def _take(self, input: Input | None, options: dict[str, Any]) -> TurnResult[str]:
        while True:
            self.session = None
            try:
                return self.runner.run(self._stream(input, options))
            except RunPaused as paused:
                self.has_paused = True
                if input is not None and self.session is None:
                    raise  # an earlier pause kept the input out, and an answer would hide that
                decisions = self._ask(holding_up(paused.pending))
                if not decisions:
                    raise
                input = None
                options = {"session": paused.session, "decisions": decisions}

    def _ask(self, calls: Sequence[PendingCall]) -> dict[str, Decision]:
        """Return no decisions if nobody is there, or the person leaves them with Ctrl-D."""
        if self.person is None:
            return {}
        tools = {each.name: each for each in self.agent.tools if isinstance(each, Tool)}
        try:
            return {call.id: self.person.decide(call, tools.get(call.tool)) for call in calls}
        except EOFError:
            return {}

    async def _stream(self, input: Input | None, options: dict[str, Any]) -> TurnResult[str]:
        display = Display(self.agent, quiet=self.quiet, answer=self.answer, markdown=self.markdown)
        try:
            with redirect_stdout(sys.stderr):  # what a tool prints is not the answer
                deps = await deps_for(self.agent, options.get("session"), self.make_deps)
                async with self.agent.stream(input, deps=deps, **options) as run:
                    self.session = run.session_id
                    async for event in run:
                        display.show(event)
        finally:
            display.end_line()
        return run.result
