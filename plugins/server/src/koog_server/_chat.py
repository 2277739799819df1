"""The agent as a model behind OpenAI's Chat Completions API."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
from starlette.requests import Request
from starlette.responses import Response

from koog import Interceptor, Message, RunPaused, ToolResult, TurnResult
from koog.prompt import ToolChoice, ToolOutcome
from koog.run import ModelRequest, Proceed, RunRequest, ToolRequest
from koog_server._bodies import read_json
from koog_server._caller import Caller
from koog_server._chat_questions import answer_in, without_mark
from koog_server._chat_reply import Reply
from koog_server._chat_request import CHAT, forbids_tools, read_format, read_messages
from koog_server._refusal import Refusal
from koog_server._responses import EventStream, Json, while_connected
from koog_server._runner import Runner
from koog_server._served import ServedRun


class Chat:
    def __init__(self, runner: Runner, *, asks: bool) -> None:
        self._runner = runner
        self._asks = asks
        """Whether a pause is put to the client as a reply."""
        self._name = runner.agent.name
        self._model = {
            "id": self._name,
            "object": "model",
            "owned_by": "koog",
            "created": int(time.time()),
        }

    async def models(self, request: Request) -> Response:
        return Json({"object": "list", "data": [self._model]})

    async def model(self, request: Request) -> Response:
        if request.path_params["model"] != self._name:
            raise Refusal(404, "not_found", "There is no such model. GET /v1/models has the one.")
        return Json(self._model)

    async def complete(self, request: Request) -> Response:
        body = read_json(await request.body(), CHAT)
        output = read_format(body)
        with_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        reply = Reply(self._name, is_json=output is not None, asks=self._asks)
        caller = Caller.of(request)
        try:
            run = await self._start(caller, body, output)
        except RunPaused as paused:  # an answer was repeated, and the run has asked again since
            ending = reply.to_pause(paused, paused.session.removeprefix(caller.prefix))
            if body.get("stream"):
                return EventStream(reply.chunks_of(ending, with_usage))
            return reply.whole(ending)
        # Nobody will join these runs, and closing the connection is how a chat client says stop.
        if body.get("stream"):
            return EventStream(reply.chunks(run, with_usage), after=run.cancel)
        await while_connected(run.wait(), request.receive)
        await run.cancel()
        return reply.whole(await reply.ending_of(run))

    async def _start(self, caller: Caller, body: Mapping[str, Any], output: object) -> ServedRun:
        *earlier, last = read_messages(body)
        added: list[Interceptor] = []
        if forbids_tools(body, last):
            added.append(_NoTools())
        elif self._asks and (answer := answer_in(earlier, last)):
            session, decisions = answer
            return await self._runner.start(caller, session, decisions=decisions, output=output)
        if earlier:
            added.append(_Earlier([without_mark(message) for message in earlier]))
        agent = self._runner.agent
        if added:
            agent = agent.replace(interceptors=[*added, *agent.interceptors])
        input = last if last.attachments else last.text_content()
        return await self._runner.start(caller, None, input, agent=agent, output=output)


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


class _NoTools(Interceptor):
    """Offers the model no tool, and runs none that a node or an interceptor calls either."""

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        params = attrs.evolve(request.prompt.params, tool_choice=ToolChoice.NONE, provider_tools=())
        prompt = attrs.evolve(request.prompt, params=params)
        return await proceed(request.replace(prompt=prompt, tools=()))

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        call = request.call
        return ToolResult(call.id, call.tool, "No tool may run now.", ToolOutcome.DENIED)
