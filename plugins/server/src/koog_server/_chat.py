"""The agent as a model behind OpenAI's Chat Completions API."""

from __future__ import annotations

import json
import os
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

import koog.errors as errors
from koog import Interceptor, Message, TurnResult
from koog.llm import TextDelta
from koog.run import ModelResponseReceived, Proceed, RunRequest, StreamChunkReceived
from koog_server._bodies import read_json
from koog_server._caller import Caller
from koog_server._chat_request import CHAT, read_format, read_messages
from koog_server._refusal import Refusal
from koog_server._responses import KEEP_ALIVE, EventStream, Json, frame, while_connected
from koog_server._runner import Runner
from koog_server._served import ServedRun
from koog_server._views import View, show_outcome


class Chat:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._created = runner, int(time.time())

    async def models(self, request: Request) -> Response:
        model = {"id": self._runner.agent.name, "object": "model", "owned_by": "koog"}
        return Json({"object": "list", "data": [model | {"created": self._created}]})

    async def complete(self, request: Request) -> Response:
        body = read_json(await request.body(), CHAT)
        (*earlier, last), output, agent = read_messages(body), read_format(body), self._runner.agent
        if earlier:
            agent = agent.replace(interceptors=[_Earlier(earlier), *agent.interceptors])
        input = last if last.attachments else last.text_content()
        run = await self._runner.start(Caller.of(request), None, input, agent=agent, output=output)
        reply = _Reply(run, agent.name, is_json=output is not None)
        # Nobody can join these runs, and closing the connection is how a chat client says stop.
        if body.get("stream"):
            with_usage = bool((body.get("stream_options") or {}).get("include_usage"))
            return EventStream(reply.chunks(with_usage), after=run.cancel)
        await while_connected(run.wait(), request.receive)
        await run.cancel()
        return await reply.whole()


class _Earlier(Interceptor):
    """Begins a run's transcript with the messages that the client has kept."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        for message in () if request.delegated else self._messages:
            request.context.append(message)
        return await proceed(request)


class _Reply:
    def __init__(self, run: ServedRun, model: str, *, is_json: bool) -> None:
        self._run, self._is_json = run, is_json
        id = f"chatcmpl-{os.urandom(12).hex()}"
        self._head = {"id": id, "created": int(time.time()), "model": model}

    async def whole(self) -> Response:
        outcome = await self._run.wait()
        if not isinstance(outcome, TurnResult):
            # Clients repeat a failed request unless told not to, and tools would run again.
            return Json(
                self._error(outcome), Refusal.of(outcome).status, {"x-should-retry": "false"}
            )
        message: View = {"role": "assistant", "content": self._text(outcome), "refusal": None}
        message |= self._annotations(outcome, 0)
        choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
        rest = {"object": "chat.completion", "choices": [choice], "usage": _usage(outcome)}
        return Json(self._head | rest)

    async def chunks(self, with_usage: bool) -> AsyncIterator[str]:
        yield self._delta({"role": "assistant", "content": ""})
        said, last, gap = list[str](), "", ""
        length = 0
        async for batch in self._run.batches():
            text = list[str]()
            for event in () if self._is_json else batch:  # JSON is sent once it has been checked
                if event.scope.thread:
                    continue
                if isinstance(event, ModelResponseReceived) and said:
                    said, last, gap = [], "".join(said), "\n\n"
                elif isinstance(event, StreamChunkReceived) and isinstance(event.chunk, TextDelta):
                    said.append(event.chunk.token)
                    text += [gap, event.chunk.token]
                    gap = ""
            length += sum(map(len, text))
            if text or not batch:
                yield self._delta({"content": "".join(text)}) if text else KEEP_ALIVE
        outcome = await self._run.wait()
        if not isinstance(outcome, TurnResult):
            yield frame(None, self._error(outcome))
            return
        if (answer := self._text(outcome)) and answer != last:
            yield self._delta({"content": gap + answer})
            length += len(gap + answer)
        if annotations := self._annotations(outcome, length - len(answer)):
            yield self._delta(annotations)
        yield self._delta({}, "stop")
        if with_usage:
            yield self._chunk(choices=[], usage=_usage(outcome))
        yield "data: [DONE]\n\n"

    def _delta(self, delta: View, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        return frame(None, self._head | {"object": "chat.completion.chunk", **fields})

    def _text(self, result: TurnResult[Any]) -> str:
        return json.dumps(result.output, ensure_ascii=False) if self._is_json else result.text

    def _annotations(self, result: TurnResult[Any], offset: int) -> View:
        """The sources of an answer that starts at `offset` in the content."""
        notes = []
        for each in () if self._is_json else result.message.citations:
            if each.url:  # this format has no place for any other source
                start, end = offset + (each.start or 0), offset + (each.end or 0)
                source: View = {"url": each.url, "title": each.title or ""}
                source |= {"start_index": start, "end_index": end}
                notes.append({"type": "url_citation", "url_citation": source})
        return {"annotations": notes} if notes else {}

    def _error(self, outcome: Exception) -> View:
        error: View = Refusal.of(outcome).to_json()["error"]
        if isinstance(outcome, errors.RunPaused):
            where = f"POST /sessions/{self._run.session}/resume"
            error["message"] = f"A tool call waits for a decision. Send it with {where}."
            error |= show_outcome(outcome, self._run.session)[1]
        elif isinstance(outcome, errors.AgentStopped):
            error["message"] = "The server shut down before the answer was ready."
        return {"error": error}


def _usage(result: TurnResult[Any]) -> View:
    usage = result.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }
