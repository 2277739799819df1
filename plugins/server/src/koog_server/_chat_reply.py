"""A run as a reply of OpenAI's Chat Completions API."""

from __future__ import annotations

import json
import os
import time
from collections.abc import AsyncIterator
from typing import Any

import attrs
from starlette.responses import Response

import koog.errors as errors
from koog import TurnEvent, TurnResult, Usage
from koog.llm import TextDelta
from koog.prompt import Citation
from koog.run import ModelResponseReceived, StreamChunkReceived
from koog_server._chat_questions import question_for
from koog_server._refusal import Refusal
from koog_server._responses import KEEP_ALIVE, Json, frame
from koog_server._served import ServedRun
from koog_server._views import View, show_outcome


@attrs.frozen
class _Ending:
    text: str
    usage: Usage
    reason: str = "stop"
    citations: tuple[Citation, ...] = ()


@attrs.frozen
class _Failure:
    status: int
    body: View


class Reply:
    def __init__(self, model: str, *, is_json: bool, asks: bool) -> None:
        self._is_json = is_json
        self._asks = asks and not is_json
        id = f"chatcmpl-{os.urandom(12).hex()}"
        self._head = {"id": id, "created": int(time.time()), "model": model}

    def whole(self, ending: _Ending | _Failure) -> Response:
        if isinstance(ending, _Failure):
            # Clients repeat a failed request unless told not to, and tools would run again.
            return Json(ending.body, ending.status, {"x-should-retry": "false"})
        message: View = {"role": "assistant", "content": ending.text, "refusal": None}
        message |= _annotations(ending, 0)
        choice = {"index": 0, "message": message, "finish_reason": ending.reason, "logprobs": None}
        rest = {"object": "chat.completion", "choices": [choice], "usage": _usage(ending.usage)}
        return Json(self._head | rest)

    async def chunks(self, run: ServedRun, with_usage: bool) -> AsyncIterator[str]:
        yield self._delta({"role": "assistant", "content": ""})
        said: list[str] = []
        last_reply = ""
        gap = ""
        length = 0
        async for batch in run.batches():
            text = list[str]()
            for event in () if self._is_json else batch:  # JSON is sent once it has been checked
                if isinstance(event, ModelResponseReceived) and said and not event.scope.thread:
                    last_reply = "".join(said)
                    said = []
                    gap = "\n\n"
                elif token := _token_in(event):
                    said.append(token)
                    text += [gap, token]
                    gap = ""
            length += sum(map(len, text))
            if text or not batch:
                yield self._delta({"content": "".join(text)}) if text else KEEP_ALIVE
        ending = await self.ending_of(run)
        if isinstance(ending, _Ending) and ending.text not in ("", "".join(said) or last_reply):
            yield self._delta({"content": gap + ending.text})
            length += len(gap + ending.text)
        yield self._last_chunks(ending, length, with_usage)

    async def chunks_of(self, ending: _Ending | _Failure, with_usage: bool) -> AsyncIterator[str]:
        """Stream what needed no run."""
        text = ending.text if isinstance(ending, _Ending) else ""
        yield self._delta({"role": "assistant", "content": text})
        yield self._last_chunks(ending, len(text), with_usage)

    async def ending_of(self, run: ServedRun) -> _Ending | _Failure:
        outcome = await run.wait()
        if isinstance(outcome, TurnResult):
            if self._is_json:
                return _Ending(json.dumps(outcome.output, ensure_ascii=False), outcome.usage)
            return _Ending(outcome.text, outcome.usage, citations=tuple(outcome.message.citations))
        if isinstance(outcome, errors.OutputTruncated):
            return await _cut_off(run, outcome)
        if isinstance(outcome, errors.RunPaused):
            return self.to_pause(outcome, run.session)
        if isinstance(outcome, errors.AgentStopped):
            return _failure(outcome, message="The server shut down before the answer was ready.")
        return _failure(outcome)

    def to_pause(self, paused: errors.RunPaused, session: str) -> _Ending | _Failure:
        if self._asks and (question := question_for(session, paused.pending)):
            return _Ending(question, paused.usage or Usage())
        _, shown = show_outcome(paused, session)
        return _failure(paused, message=_why_paused(paused, session), **shown)

    def _last_chunks(self, ending: _Ending | _Failure, length: int, with_usage: bool) -> str:
        """`length` is that of all the content."""
        if isinstance(ending, _Failure):
            return frame(None, ending.body)
        chunks = []
        if annotations := _annotations(ending, length - len(ending.text)):
            chunks.append(self._delta(annotations))
        chunks.append(self._delta({}, ending.reason))
        if with_usage:
            chunks.append(self._chunk(choices=[], usage=_usage(ending.usage)))
        return "".join([*chunks, "data: [DONE]\n\n"])

    def _delta(self, delta: View, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        return frame(None, self._head | {"object": "chat.completion.chunk", **fields})


async def _cut_off(run: ServedRun, error: errors.OutputTruncated) -> _Ending:
    """Give only what a stream would have shown. The error's reply has passed no check."""
    events = [event async for event in run.events()]
    spoken = [event for event in events if _token_in(event)]
    last_call = spoken[-1].scope.path if spoken else None
    text = "".join([_token_in(event) for event in spoken if event.scope.path == last_call])
    replies = [event.message for event in events if isinstance(event, ModelResponseReceived)]
    if error.reply and error.reply not in replies[-1:]:
        replies.append(error.reply)
    usage = sum([reply.usage for reply in replies if reply.usage], Usage())
    return _Ending(text, usage, "length")


def _failure(error: Exception, **fields: object) -> _Failure:
    refusal = Refusal.of(error)
    return _Failure(refusal.status, {"error": {**refusal.to_json()["error"], **fields}})


def _why_paused(paused: errors.RunPaused, session: str) -> str:
    """A chat page shows only an error's message."""
    own = [call.prompt for call in paused.pending if not call.approver]
    if not own:
        return f"The run waits, and goes on without you. GET /sessions/{session} tells how it ends."
    advice = f"A tool call waits for a decision. Send it with POST /sessions/{session}/resume."
    return " ".join([*filter(None, own), advice])


def _token_in(event: TurnEvent) -> str:
    if isinstance(event, StreamChunkReceived) and isinstance(event.chunk, TextDelta):
        return "" if event.scope.thread else event.chunk.token
    return ""


def _annotations(ending: _Ending, offset: int) -> View:
    """The sources of an answer that starts at `offset` in the content."""
    notes = []
    for each in ending.citations:
        if each.url:  # this format has no place for any other source
            source: View = {"url": each.url, "title": each.title or ""}
            source["start_index"] = offset + (each.start or 0)
            source["end_index"] = offset + (each.end or 0)
            notes.append({"type": "url_citation", "url_citation": source})
    return {"annotations": notes} if notes else {}


def _usage(usage: Usage) -> View:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }
