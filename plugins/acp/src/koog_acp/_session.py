"""A session that the editor has open.

One task does all its work, a step at a time: it shows what is new in the journal, puts the pending
calls, and begins the run that a decision or a message asks for. A prompt only hands that task a
`_Turn`, and waits. So the steps are the same with a prompt and without one, as after a restart.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import acp
import attrs
from acp import schema

from koog import Answer, Message, SessionStatus, ToolOutput, ToolSource, TurnResult, errors
from koog.journal import SessionInfo
from koog.run import ToolCallResult
from koog_acp._approvals import EDITOR, Approvals, is_question
from koog_acp._display import Display
from koog_acp._errors import bad_request, stop_reason_of
from koog_acp._reader import Reader
from koog_acp._settings import Settings
from koog_supervisor import SupervisedRun, Supervisor, log_failure

CWD = "acp:cwd"
"""The key of a session's metadata that has the editor's folder."""

_POLL_SECONDS = 0.25


@attrs.define
class _Turn:
    """A prompt that has no response yet."""

    message: Message | None
    """`None` once a run has taken it."""
    end: asyncio.Future[schema.StopReason] = attrs.field(factory=asyncio.Future)
    is_stopping: bool = False

    def finish(self, outcome: schema.StopReason | Exception) -> None:
        if self.end.done():
            return
        if self.is_stopping:  # the protocol wants this word, whatever the stop has caused
            self.end.set_result("cancelled")
        elif not isinstance(outcome, Exception):
            self.end.set_result(outcome)
        elif reason := stop_reason_of(outcome):
            self.end.set_result(reason)
        else:
            self.end.set_exception(outcome)


class OpenSession:
    def __init__(
        self,
        id: str,
        cwd: str,
        servers: Sequence[ToolSource],
        editor: acp.Client,
        supervisor: Supervisor,
        settings: Settings,
    ) -> None:
        self.id = id
        self.servers = servers
        """The MCP servers that the editor named for it."""
        self._cwd = cwd
        self._supervisor = supervisor
        self._settings = settings
        self._news = asyncio.Event()
        self._display = Display(editor, id, settings)
        self._approvals = Approvals(editor, id, settings, self._display, self._news.set)
        self.reader = Reader(supervisor.agent.sessions, id, self._display)
        self._turn: _Turn | None = None
        self._stops = 0
        """How many calls of `stop` are under way. No run begins meanwhile."""
        self._worker: asyncio.Task[None] | None = None

    @property
    def has_prompt(self) -> bool:
        return self._turn is not None

    def begin(self) -> None:
        self._worker = asyncio.create_task(self._work())

    async def prompt(self, message: Message) -> schema.StopReason:
        """Return once the message's run has ended, however long it waits on the way."""
        if self._turn:
            raise bad_request("The session is answering another prompt. Wait, or cancel that one.")
        self._turn = _Turn(message)
        self._approvals.ask_again()
        self._display.told_wait = ""  # say again why nothing happens
        self._news.set()
        try:
            return await self._turn.end
        except asyncio.CancelledError:
            if not self._supervisor.is_draining:  # the editor has taken its request back
                await self.stop()
            raise
        finally:
            self._turn = None

    async def stop(self) -> None:
        """Cancel the run, whether it works or waits. Background calls go on."""
        if self._turn:
            self._turn.is_stopping = True
        self._stops += 1
        try:
            with suppress(errors.SessionNotFound):
                await self._supervisor.cancel(self.reader.thread)
        finally:
            self._stops -= 1
            self._news.set()

    async def aclose(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])
        self._approvals.close()
        if self._turn:
            self._turn.finish(errors.AgentStopped("The agent has closed. Open the session again."))
        await asyncio.gather(*[server.aclose() for server in self.servers])

    async def _work(self) -> None:
        is_failing = False
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._news.wait()
            self._news.clear()
            try:
                await self._step()
                is_failing = False
            except Exception as error:
                if self._turn:
                    self._turn.finish(error)
                elif not is_failing and not self._supervisor.is_draining:  # once for each outage
                    log_failure("acp", "could not follow a session", error, session=self.id)
                is_failing = True

    async def _step(self) -> None:
        was_stopping = bool(self._stops)
        turn = self._turn
        info = await self.reader.catch_up()
        self._display.end_of_stream()
        await self._approvals.put(info.pending if info else ())
        await self._display.wait(info)
        if was_stopping or self._stops:
            return  # what was read may be out of date, and the end of the stop brings news
        if turn and turn.is_stopping:
            turn.finish("cancelled")
        elif decisions := self._approvals.decisions():
            background = {call.id for call in info.pending if call.background} if info else set()
            await self._run(decisions=decisions, is_receipt=decisions.keys() <= background)
        elif turn and not turn.end.done():
            await self._advance(turn, info)

    async def _advance(self, turn: _Turn, info: SessionInfo | None) -> None:
        """Send the turn's message, or end the turn, or leave it waiting for the session."""
        pending = [call for call in info.pending if not call.background] if info else []
        unanswered = [call for call in pending if self._approvals.is_passed_over(call)]
        question = next(filter(is_question, unanswered), None)
        if turn.message and question:
            answer = ToolOutput(turn.message.text, turn.message.attachments)
            await self._run(turn, decisions={question.id: Answer(answer, by=EDITOR)})
        elif unanswered:
            turn.finish("end_turn" if question else "cancelled")
        elif info and _is_unfinished(info):
            return
        elif turn.message:
            await self._run(turn, input=turn.message, metadata={CWD: self._cwd})
        else:
            turn.finish(await self._stored_outcome(info))

    async def _run(
        self, taken: _Turn | None = None, *, is_receipt: bool = False, **options: Any
    ) -> None:
        """Begin or resume a run, and show it to its end. It takes the message of `taken`."""
        try:
            run = await self._supervisor.start(
                self.reader.thread, may_decide=self._settings.may_decide, **options
            )
        except (errors.SessionBusy, errors.RunPaused):
            return  # something else came first, and a later step tries again
        except Exception:
            self._approvals.forget(options.get("decisions", ()))
            raise
        self._approvals.forget(options.get("decisions", ()))
        if taken:
            taken.message = None
        self._display.has_next_input = "input" in options
        if self._turn and self._turn.is_stopping and not is_receipt:
            await run.cancel()  # the stop may have come just too early to find it
        if not is_receipt:
            await self._show(run)
        self._news.set()

    async def _show(self, run: SupervisedRun) -> None:
        async for batch in run.batches():
            if any(isinstance(event, ToolCallResult) for event in batch):
                await self.reader.info()  # it says which results only tell that a call has begun
            for event in batch:
                await self._display.event(event)
        outcome = await run.wait()
        if isinstance(outcome, errors.RunPaused):
            return
        await self.reader.catch_up()
        if self._display.has_next_input and isinstance(outcome, TurnResult):
            await self._display.say(outcome.text)  # an interceptor answered, and nothing is stored
        self._display.has_next_input = False
        # A message that still waits is not ended by the run that was before it.
        if self._turn and self._turn.message is None:
            self._turn.finish(outcome if isinstance(outcome, Exception) else "end_turn")

    async def _stored_outcome(self, info: SessionInfo | None) -> schema.StopReason | Exception:
        """Return how a run ended that a supervisor has woken, here or elsewhere."""
        if info is None or info.status is SessionStatus.CANCELLED:
            return "cancelled"
        if info.status is SessionStatus.COMPLETED:
            return "end_turn"
        session = await self._supervisor.agent.session(info.id)
        return errors.AgentError(session.error or "The run stopped before it had an answer.")


def _is_unfinished(info: SessionInfo) -> bool:
    """Whether its run is going on, or will by itself or after a decision."""
    is_live = info.status is SessionStatus.RUNNING and bool(info.alive)
    return is_live or info.supervisor is not None or info.status is SessionStatus.PAUSED
