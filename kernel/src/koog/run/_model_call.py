"""The first effect: call a model."""

from __future__ import annotations

import os
import time
from contextlib import aclosing
from typing import Any

import attrs

from koog.errors import (
    ModelRefused,
    OutputTruncated,
    RequestRejected,
    ResponseError,
    UnsupportedError,
)
from koog.journal._history import is_interceptors
from koog.llm import StreamAccumulator
from koog.llm._adapt import warning_sink
from koog.prompt import FinishReason, Message, Role, ToolCall, ToolChoice, Usage
from koog.run import _events as events
from koog.run._interceptors import ModelRequest, chain
from koog.run._limits import exceeded
from koog.run._scope import Scope

MAX_CALLS_IN_A_REPLY = 1000

_CUT_OFF = (
    "The call was cut off by the output limit before its arguments were complete, so it was not "
    "run. Call it again with less text, or in several parts."
)


async def call_model(scope: Scope, path: str, request: ModelRequest) -> Message:
    """Return the reply from the journal, or else get it, store it and add it to the transcript."""
    run = scope.run
    if entry := run.replay.find(path, "model", "aside" if request.aside else None):
        scope.catch_up(path)
        return Message.from_json(entry.data["message"])
    counted = not is_interceptors(path)
    if counted and run.record.iterations + run.requests_in_flight >= run.max_iterations:
        raise exceeded("iterations", run.max_iterations, "max_iterations")
    call, started = _ModelCall(scope, path), time.monotonic()
    run.requests_in_flight += counted
    try:
        reply = await chain(scope, path, "model_call", call.send)(request)
    except BaseException as error:
        call.discard()
        if isinstance(error, RequestRejected | UnsupportedError | ModelRefused):
            newest = run.history.transcript.messages[-1:]
            is_main = not (request.aside or scope.transcript.thread)
            if is_main or any(sent is last for last in newest for sent in request.prompt.messages):
                run.rejection = error
        raise
    finally:
        run.requests_in_flight -= counted
    reply = call.keep(reply, request, time.monotonic() - started)
    await run.writer.flush()
    if run.emitter.active:
        run.emitter.emit(events.ModelResponseReceived(reply, reply.usage, scope=scope.at(path)))
        if not request.aside:
            state = scope.context().context_state
            run.emitter.emit(events.ContextStateUpdated(state, scope=scope.at(path)))
    return reply


class _ModelCall:
    """One effect. An interceptor may `send` more than once, and each reply is paid for."""

    def __init__(self, scope: Scope, path: str) -> None:
        self.scope, self.path = scope, path
        self.paid: Message | None = None
        self.broken_stream: Exception | None = None

    async def send(self, request: ModelRequest) -> Message:
        scope, run = self.scope, self.scope.run
        if self.broken_stream:  # the listener has half a reply, and another would be glued to it
            raise self.broken_stream
        self.discard()
        if run.limits.tokens is not None and run.record.usage.total_tokens >= run.limits.tokens:
            raise exceeded("tokens", run.limits.tokens)
        await run.writer.flush(boundaries=False)
        client, prompt, model = request.client, request.prompt, request.model
        if run.emitter.active:
            run.emitter.emit(events.ModelCallStarted(prompt, model, scope=scope.at(self.path)))
        token = warning_sink.set(scope.warn)
        try:
            if (prompt.params.number_of_choices or 1) > 1:
                choices = await client.execute_multiple(prompt, model, request.tools)
                if not choices:
                    raise ResponseError(f"{model} returned no choices.")
                usable = sorted(choices, key=lambda each: _defect(each) is not None)
                others = tuple([each for each in usable[1:] if _defect(each) is None])
                reply = attrs.evolve(usable[0], usage=choices[0].usage, alternatives=others)
            elif run.emitter.streaming and not request.aside:
                reply = await self.stream(request)
            else:
                reply = await client.execute(prompt, model, request.tools)
        finally:
            warning_sink.reset(token)
        reply = self.paid = reply if reply.model else attrs.evolve(reply, model=str(model))
        if defect := _defect(reply):
            raise defect
        return _refuse(reply, _hidden_by(request, scope))

    async def stream(self, request: ModelRequest) -> Message:
        emitter, where = self.scope.run.emitter, self.scope.at(self.path)
        accumulator, delivered = StreamAccumulator(), False
        source = request.client.stream(request.prompt, request.model, request.tools)
        try:
            async with aclosing(source) as chunks:
                async for chunk in chunks:
                    accumulator.push(chunk)
                    delivered = delivered or not isinstance(chunk, Usage)
                    emitter.emit(events.StreamChunkReceived(chunk, scope=where))
                    if emitter.pace and emitter.pace.is_full:
                        await emitter.pace.drained()
            return accumulator.to_message()
        except Exception as error:
            self.broken_stream = error if delivered else None
            raise

    def discard(self) -> None:
        """Record the cost of a reply that is not used."""
        if paid := self.paid:
            self.paid, run = None, self.scope.run
            receipt = Message(Role.ASSISTANT, (), paid.finish_reason, paid.usage, paid.model)
            self.scope.write(self.path, "model.discarded", {"message": receipt.to_json()})
            run.history.charge(run.record, receipt, time.time())

    def keep(self, reply: Message, request: ModelRequest, seconds: float) -> Message:
        scope, run = self.scope, self.scope.run
        if self.paid and (reply.usage, reply.model) != (self.paid.usage, self.paid.model):
            self.discard()  # an interceptor answered in its place
        reply = _repair(reply, run.history.call_ids)
        reply = _refuse(reply, _hidden_by(request, scope))
        run.replay.settle()
        data: dict[str, Any] = {"message": reply.to_json(), "seconds": round(seconds, 3)}
        if self.paid:
            run.history.charge(run.record, reply, time.time())
        else:
            data["unpaid"] = True
        run.record.count_reply(self.path, reply, aside=request.aside)
        scope.catch_up(self.path)
        if request.aside:
            data |= {"aside": True, "name": "aside"}
        else:
            scope.edit().append_reply(reply)
            run.rejection = run.rejection if scope.transcript.thread else None
        scope.write(self.path, "model", data)
        return reply


def _defect(reply: Message) -> Exception | None:
    """Return the error that keeps this reply from passing as an answer, if there is one."""
    who, reason = reply.model or "The model", reply.finish_reason
    if reason in (FinishReason.REFUSAL, FinishReason.CONTENT_FILTER):
        return ModelRefused(f"{who} gave no answer ({reason}). Rephrase the request.", reply=reply)
    if reason == FinishReason.LENGTH and not reply.tool_calls:
        text = f"{who} was cut off at its output limit. Raise max_tokens, or ask for less."
        return OutputTruncated(text, reply=reply)
    if len(reply.tool_calls) > MAX_CALLS_IN_A_REPLY:
        return ResponseError(
            f"{who} made {len(reply.tool_calls):,} tool calls in one reply, and the limit is "
            f"{MAX_CALLS_IN_A_REPLY:,}. None was run. Ask for the work in smaller parts."
        )
    return None


def _hidden_by(request: ModelRequest, scope: Scope) -> set[str]:
    is_forbidden = request.prompt.params.tool_choice == ToolChoice.NONE
    offered = set() if is_forbidden else {tool.name for tool in request.tools}
    return {tool.name for tool in scope.setup.tools} - offered


def _refuse(reply: Message, hidden: set[str]) -> Message:
    """Keep the tools that this request did not offer from being run."""
    if not any(call.tool in hidden for m in (reply, *reply.alternatives) for call in m.tool_calls):
        return reply
    parts = [
        attrs.evolve(part, problem=f"The tool {part.tool!r} is not available at this point.")
        if isinstance(part, ToolCall) and part.tool in hidden
        else part
        for part in reply.parts
    ]
    others = tuple([_refuse(each, hidden) for each in reply.alternatives])
    return attrs.evolve(reply, parts=parts, alternatives=others)


def _repair(reply: Message, used_ids: set[str]) -> Message:
    """Give each call a name and an id that is unique in the session, and mark one that was cut."""
    parts = list(reply.parts)
    for at, part in enumerate(parts):
        if not isinstance(part, ToolCall):
            continue
        if not part.id.strip() or part.id in used_ids:
            part = attrs.evolve(part, id=f"call_{os.urandom(10).hex()}")
        if not part.tool.strip():
            part = attrs.evolve(part, tool="unnamed", problem="The call names no tool.")
        if reply.finish_reason == FinishReason.LENGTH and (part.problem or at == len(parts) - 1):
            part = attrs.evolve(part, arguments={}, problem=_CUT_OFF)
        used_ids.add(part.id)
        parts[at] = part
    if reply.alternatives or any(
        new is not old for new, old in zip(parts, reply.parts, strict=True)
    ):
        others = tuple([_repair(each, used_ids) for each in reply.alternatives])
        return attrs.evolve(reply, parts=parts, alternatives=others)
    return reply
