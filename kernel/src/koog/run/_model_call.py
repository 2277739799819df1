"""The first effect: call a model."""

from __future__ import annotations

import time
from contextlib import aclosing

import attrs

from koog.errors import ModelRefused, RequestRejected, ResponseError, UnsupportedError
from koog.journal import _path as paths
from koog.journal._changes import ModelReplied, ReplyDiscarded
from koog.journal._marks import call_ids_in, of_call
from koog.journal._path import EntryPath
from koog.llm import StreamAccumulator, TextDelta
from koog.llm._adapt import warning_sink
from koog.prompt import Message, ToolChoice, Usage
from koog.run import _events as events
from koog.run._context import RunContext
from koog.run._interceptors import ModelRequest, chain
from koog.run._keeping import record_request
from koog.run._limits import exceeded
from koog.run._refusals import ask_past_refusals
from koog.run._replies import best_of, defect_of, refuse_hidden, repair_calls
from koog.run._scope import Scope


async def call_model(scope: Scope, path: EntryPath, request: ModelRequest) -> Message:
    """Return the reply from the journal, or else get it, store it and add it to the transcript."""
    run = scope.run
    label = "model aside" if request.aside else "model"
    if replied := run.replay.find(path, ModelReplied, label):
        scope.catch_up(path)
        return replied.message

    is_iteration = paths.is_iteration(path)
    if is_iteration and run.record.iterations + run.requests_in_flight >= run.max_iterations:
        raise exceeded("iterations", run.max_iterations, "max_iterations")

    call = _ModelCall(scope, path)
    started = time.monotonic()
    run.requests_in_flight += is_iteration
    try:
        reply = await chain(scope, path, "model_call", call.send)(request)
        used_ids = await _ids_used_before(scope, reply)
    except BaseException as error:
        call.discard()
        is_refusal = isinstance(error, RequestRejected | UnsupportedError | ModelRefused)
        if is_refusal and _holds_the_conversation(scope, request):
            run.is_refused = True
        raise
    finally:
        run.requests_in_flight -= is_iteration

    reply = call.keep(reply, request, used_ids, seconds=time.monotonic() - started)
    await run.flush()
    if run.emitter.active:
        where = scope.where(path)
        run.emitter.emit(events.ModelResponseReceived(reply, reply.usage, scope=where))
        if not request.aside:
            fullness = RunContext(scope).context_state
            run.emitter.emit(events.ContextStateUpdated(fullness, scope=where))
    return reply


async def _ids_used_before(scope: Scope, reply: Message) -> set[str]:
    """Return those of a reply's call ids that the session had before this turn."""
    calls = [call for choice in (reply, *reply.alternatives) for call in choice.tool_calls]
    if not calls:
        return set()
    earlier = await scope.run.journal.past.find({of_call(call.id) for call in calls})
    return {id for entry in earlier for id in call_ids_in(entry)}


def _holds_the_conversation(scope: Scope, request: ModelRequest) -> bool:
    """Whether a refusal of this request may be a refusal of the session's own messages."""
    if not request.aside and not scope.transcript.thread:
        return True
    newest = scope.run.state.transcript.messages[-1:]
    return any(message in newest for message in request.prompt.messages)


class _ModelCall:
    """One effect. An interceptor may `send` more than once, and each reply is paid for."""

    def __init__(self, scope: Scope, path: EntryPath) -> None:
        self.scope = scope
        self.path = path
        self.paid: Message | None = None
        """The provider's latest reply, until its cost is recorded."""
        self.broken_stream: Exception | None = None

    async def send(self, request: ModelRequest) -> Message:
        scope = self.scope
        run = scope.run
        self.discard()
        most = run.limits.tokens
        if most is not None and run.record.usage.total_tokens >= most:
            raise exceeded("tokens", most)
        await run.journal.writer.flush_unless_only_a_boundary()

        token = warning_sink.set(scope.warn)
        try:
            reply = await ask_past_refusals(scope, self.path, request, self.ask_client)
        finally:
            warning_sink.reset(token)
        if not reply.model:
            reply = attrs.evolve(reply, model=str(request.model))
        self.paid = reply
        if defect := defect_of(reply):
            raise defect
        return refuse_hidden(reply, _hidden_by(request, scope))

    async def ask_client(self, request: ModelRequest) -> Message:
        run = self.scope.run
        if self.broken_stream:  # the listener has half a reply, and another would be glued to it
            raise self.broken_stream
        if run.requests:
            await record_request(self.scope, self.path, request, run.requests)
        if run.emitter.active:
            where = self.scope.where(self.path)
            run.emitter.emit(events.ModelCallStarted(request.prompt, request.model, scope=where))
        client = request.client
        if (request.prompt.params.number_of_choices or 1) > 1:
            choices = await client.execute_multiple(request.prompt, request.model, request.tools)
            if not choices:
                raise ResponseError(f"{request.model} returned no choices.")
            return best_of(choices)
        if run.emitter.streaming and not request.aside:
            return await self.stream(request)
        return await client.execute(request.prompt, request.model, request.tools)

    async def stream(self, request: ModelRequest) -> Message:
        emitter = self.scope.run.emitter
        where = self.scope.where(self.path)
        accumulator = StreamAccumulator()
        has_delivered = False
        said = [] if self.scope.transcript.thread else self.scope.run.half_said
        said.clear()
        source = request.client.stream(request.prompt, request.model, request.tools)
        try:
            async with aclosing(source) as chunks:
                async for chunk in chunks:
                    accumulator.push(chunk)
                    has_delivered = has_delivered or not isinstance(chunk, Usage)
                    if isinstance(chunk, TextDelta):
                        said.append(chunk.token)
                    emitter.emit(events.StreamChunkReceived(chunk, scope=where))
                    if emitter.pace and emitter.pace.is_full:
                        await emitter.pace.drained()
            return accumulator.to_message()
        except Exception as error:
            self.broken_stream = error if has_delivered else None
            said.clear()
            raise

    def discard(self) -> None:
        """Record the cost of a reply that is not used."""
        if paid := self.paid:
            self.paid = None
            self.scope.record(self.path, ReplyDiscarded.of(paid))

    def keep(
        self, reply: Message, request: ModelRequest, used_ids: set[str], *, seconds: float
    ) -> Message:
        """Record the reply that came out of the interceptors, and return it as it is stored."""
        scope = self.scope
        run = scope.run
        if self.paid and (reply.usage, reply.model) != (self.paid.usage, self.paid.model):
            self.discard()  # an interceptor answered in its place

        def is_taken(id: str) -> bool:
            return (
                id in used_ids
                or id in run.record.call_ids
                or id in scope.transcript.seeded_call_ids
            )

        reply = repair_calls(reply, is_taken)
        reply = refuse_hidden(reply, _hidden_by(request, scope))
        run.replay.catch_up_accounts()
        scope.catch_up(self.path)
        is_unpaid = self.paid is None
        scope.record(self.path, ModelReplied(reply, round(seconds, 3), request.aside, is_unpaid))
        if not request.aside and not scope.transcript.thread:
            run.is_refused = False
            run.half_said.clear()
        return reply


def _hidden_by(request: ModelRequest, scope: Scope) -> set[str]:
    is_forbidden = request.prompt.params.tool_choice == ToolChoice.NONE
    offered = set() if is_forbidden else {tool.name for tool in request.tools}
    return {tool.name for tool in scope.setup.tools} - offered
