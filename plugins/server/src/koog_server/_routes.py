"""The routes that start and follow runs."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

import koog.errors as errors
from koog import Message, Role, SessionStatus, TurnResult
from koog.journal import SessionInfo
from koog.run import TurnStarted
from koog_server._bodies import MESSAGE, RESUME, read_decisions, read_input, read_json
from koog_server._caller import Caller
from koog_server._query import address
from koog_server._refusal import Refusal, bad_request, set_aside, stopped
from koog_server._responses import KEEP_ALIVE, EventStream, Json, frame
from koog_server._runner import Runner, is_unfinished
from koog_server._served import ServedRun
from koog_server._views import show_event, show_outcome

_POLL_SECONDS = 1.0


class Routes:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._agent = runner.agent

    async def health(self, request: Request) -> Response:
        if self._runner.is_draining:
            return Json({"status": "draining"}, 503)
        if not self._runner.is_healthy:
            return Json({"status": "unavailable"}, 503)
        return Json({"status": "ok"})

    async def send(self, request: Request) -> Response:
        body = _with_accept(read_json(await request.body(), MESSAGE), request)
        return await self.answer(Caller.of(request), body)

    async def answer(self, caller: Caller, body: Mapping[str, Any]) -> Response:
        session = body.get("session")
        if session is None and body.get("request_id"):
            raise bad_request("A request_id is remembered by a session. Send session too.")
        if session is None and (body.get("stream") or body.get("background")):
            session = os.urandom(12).hex()  # so that it can be joined
        return await self._start(
            caller,
            session,
            body,
            input=read_input(body),
            request_id=body.get("request_id"),
            discard_pending=bool(body.get("discard_pending")),
            when_busy=body.get("when_busy") or "reject",
        )

    async def resume(self, request: Request) -> Response:
        body = _with_accept(read_json(await request.body(), RESUME), request)
        decisions = read_decisions(body.get("decisions", {}))
        return await self._start(*address(request), body, decisions=decisions)

    async def events(self, request: Request) -> Response:
        caller, session = address(request)
        if run := await self._runner.join(caller, session):
            return EventStream(frames(run, request.headers.get("last-event-id", "")))
        info = await self._agent.sessions.info(caller.session(session))
        return EventStream(self._from_store(caller, session, info))

    async def _start(
        self, caller: Caller, session: str | None, body: Mapping[str, Any], **options: Any
    ) -> Response:
        try:
            run = await self._runner.start(caller, session, **options)
        except errors.RunPaused as paused:
            return Json(Refusal.of(paused).to_json() | show_outcome(paused, session or "")[1], 409)
        if body.get("stream"):
            return EventStream(frames(run))
        if body.get("background"):
            return Json({"status": "running", "session": run.session}, 202)
        outcome = await run.wait()
        status = 202 if isinstance(outcome, errors.RunPaused) else 200
        if not isinstance(outcome, TurnResult | errors.RunPaused):
            status = Refusal.of(outcome).status
        return Json(show_outcome(outcome, run.session)[1], status)

    async def _from_store(
        self, caller: Caller, session: str, info: SessionInfo
    ) -> AsyncIterator[str]:
        """Tell how a run ended. If it is one that cannot be joined, wait for that."""
        try:
            while is_unfinished(info) and not self._runner.is_draining:
                yield KEEP_ALIVE
                await asyncio.sleep(_POLL_SECONDS)
                if run := await self._runner.join(caller, session):
                    async for each in frames(run):
                        yield each
                    return
                info = await self._agent.sessions.info(info.id)
            outcome = await self._outcome_of(info)
        except errors.KoogError as error:
            outcome = error
        yield frame(*show_outcome(outcome, session))

    async def _outcome_of(self, info: SessionInfo) -> TurnResult[Any] | Exception:
        if is_unfinished(info):
            return errors.AgentStopped()
        if info.status is SessionStatus.COMPLETED and (answer := await self._answer_in(info.id)):
            return TurnResult(answer, (), info.usage, info.id, answer.text)
        pending = [call for call in info.pending if not call.background]
        if pending or info.status is SessionStatus.PAUSED:
            paused = errors.RunPaused()
            paused.pending = self._runner.show_pending(pending)
            paused.signals = info.signals
            paused.wake_at = info.wake_at
            return paused
        match info.status:
            case SessionStatus.CANCELLED:
                return errors.RunCancelled()
            case SessionStatus.STOPPED:
                return stopped()
            case SessionStatus.SET_ASIDE:
                return set_aside()
            case SessionStatus.IDLE:
                return Refusal(409, "not_resumable", "The session has no run.")
        return errors.AgentError()

    async def _answer_in(self, stored: str) -> Message | None:
        """An answer is nearly always the last thing said, which takes one read to find."""
        for last in await self._agent.sessions.history(stored, limit=1):
            if last.role is Role.ASSISTANT and not last.tool_calls:
                return last
        return (await self._agent.session(stored)).answer


async def frames(run: ServedRun, last_event_id: str = "") -> AsyncIterator[str]:
    """Stream a run. An id from before a restart means nothing now, so it begins again."""
    epoch, _, place = last_event_id.partition("-")
    is_ours = epoch == run.stream_id and place.isdecimal() and len(place) < 12
    seen = int(place) if is_ours else 0
    async for batch in run.batches(seen):
        told = [] if batch else [KEEP_ALIVE]
        for event in batch:
            seen += 1
            shown = show_event(event)
            if isinstance(event, TurnStarted) and not event.scope.thread:
                shown = "started", {"session": run.session, "resumed": event.resumed}
            if shown:
                told.append(frame(*shown, f"{run.stream_id}-{seen}"))
        if told:
            yield "".join(told)
    yield frame(*show_outcome(await run.wait(), run.session))


def _with_accept(body: dict[str, Any], request: Request) -> dict[str, Any]:
    accepted = request.headers.get("accept", "").lower()
    wants_events = "text/event-stream" in accepted and "application/json" not in accepted
    return {"stream": wants_events and not body.get("background"), **body}
