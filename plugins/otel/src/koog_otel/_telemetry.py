"""The interceptor that makes spans and metrics."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from koog import (
    AgentStopped,
    Interceptor,
    Message,
    PluginHost,
    RunContext,
    RunPaused,
    ToolResult,
    TurnResult,
)
from koog.errors import ModelRefused, OutputTruncated
from koog.plugins import checked
from koog.run import ModelRequest, Proceed, RunRequest, ToolRequest
from koog_otel import _attributes as attributes
from koog_otel._first_chunk import FirstChunkTimer

_SECONDS = [0.01 * 2**power for power in range(14)]
"""The conventions' buckets for a duration."""

# A sub-agent's calls pass its parent's interceptor as well as its own. One span is enough.
_traced: ContextVar[tuple[str, str] | None] = ContextVar("traced", default=None)


@checked
class Telemetry(Interceptor):
    """Makes a span for each run, model call and tool call. Put it first among the interceptors.

    Args:
        content: Record messages, arguments, results, and the tools' descriptions and schemas too.
            They may hold personal data.
        tracer_provider: Where spans go, if not to the global provider.
        meter_provider: Where metrics go, if not to the global provider.
    """

    def __init__(
        self,
        *,
        content: bool = False,
        tracer_provider: trace.TracerProvider | None = None,
        meter_provider: metrics.MeterProvider | None = None,
    ) -> None:
        self._content = content
        self._tracer = trace.get_tracer("koog", tracer_provider=tracer_provider)
        meter = metrics.get_meter("koog", meter_provider=meter_provider)
        self._tokens = meter.create_histogram(
            "gen_ai.client.token.usage",
            "{token}",
            "Number of input and output tokens used.",
            explicit_bucket_boundaries_advisory=[4**power for power in range(14)],
        )
        self._duration = meter.create_histogram(
            "gen_ai.client.operation.duration",
            "s",
            "GenAI operation duration.",
            explicit_bucket_boundaries_advisory=_SECONDS,
        )
        self._first_chunk = meter.create_histogram(
            "gen_ai.client.operation.time_to_first_chunk",
            "s",
            "Time to receive the first chunk of a streamed reply.",
            explicit_bucket_boundaries_advisory=_SECONDS,
        )

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        context = request.context
        labels = {"gen_ai.agent.name": context.agent_name, **attributes.of_model(context.model)}
        with self._span("invoke_agent", context.agent_name, context, labels) as span:
            _set(span, {"koog.run.id": context.run_id, "koog.run.resumed": request.resumed})
            self._note_messages(span, "gen_ai.input.messages", [request.input])
            result = await proceed(request)
            self._note_messages(span, "gen_ai.output.messages", [result.message])
            return result

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        if _traced.get() == _place(request.context):
            return await proceed(request)
        labels = attributes.of_model(request.model)
        with self._span("chat", request.model.id, request.context, labels, SpanKind.CLIENT) as span:
            _set(span, attributes.of_request(request))
            self._note_messages(span, "gen_ai.input.messages", request.prompt.messages)
            if span.is_recording():
                tools = attributes.tool_definitions(request.tools, whole=self._content)
                _set(span, {"gen_ai.tool.definitions": tools})
            timer = FirstChunkTimer(request.client, partial(self._note_first_chunk, span, labels))
            try:
                reply = await proceed(request.replace(client=timer))
            except (ModelRefused, OutputTruncated) as error:
                if error.reply:  # it was paid for all the same
                    self._note_reply(span, error.reply, labels)
                raise
            self._note_reply(span, reply, labels)
            return reply

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        if _traced.get() == _place(request.context):
            return await proceed(request)
        # A name that the model made up must not become a metric's label.
        call, name = request.call, request.tool.name if request.tool else "unknown"
        labels = {"gen_ai.tool.name": name}
        with self._span("execute_tool", name, request.context, labels) as span:
            _set(span, {"gen_ai.tool.call.id": call.id, "gen_ai.tool.type": "function"})
            result = await proceed(request)
            if self._content:
                _set(span, {"gen_ai.tool.call.arguments": json.dumps(call.arguments)})
                _set(span, {"gen_ai.tool.call.result": result.output})
            if result.is_error:
                _fail(span, labels, f"tool_{result.outcome}")
            return result

    @contextmanager
    def _span(
        self,
        operation: str,
        subject: str,
        context: RunContext,
        labels: dict[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Iterator[Span]:
        labels["gen_ai.operation.name"] = operation
        started, token = time.monotonic(), _traced.set(_place(context))
        where = {"gen_ai.conversation.id": context.session_id, "koog.path": _place(context)[1]}
        # An exception's text may quote a prompt, so only its type is recorded.
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            kind=kind,
            attributes=labels | _encodable(where),
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield span
            except (RunPaused, AgentStopped) as halt:
                span.set_attribute("koog.halt", type(halt).__name__)
                raise
            except BaseException as error:
                _fail(span, labels, type(error).__name__)
                raise
            finally:
                _traced.reset(token)
                self._duration.record(time.monotonic() - started, labels)

    def _note_messages(self, span: Span, name: str, messages: Iterable[Message]) -> None:
        if self._content and span.is_recording():
            _set(span, {name: attributes.content(messages)})

    def _note_first_chunk(self, span: Span, labels: Mapping[str, Any], seconds: float) -> None:
        _set(span, {"gen_ai.request.stream": True, "gen_ai.response.time_to_first_chunk": seconds})
        self._first_chunk.record(seconds, labels)

    def _note_reply(self, span: Span, reply: Message, labels: Mapping[str, Any]) -> None:
        _set(span, attributes.of_reply(reply))
        self._note_messages(span, "gen_ai.output.messages", [reply, *reply.alternatives])
        if usage := reply.usage:
            for kind, count in ("input", usage.input_tokens), ("output", usage.output_tokens):
                self._tokens.record(count, {**labels, "gen_ai.token.type": kind})


def _place(context: RunContext) -> tuple[str, str]:
    return context.run_id, str(context.path.parent)


def _encodable(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what is unknown, and replace lone surrogates, which exporters cannot send."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in values.items()
        if value is not None
    }


def _set(span: Span, values: Mapping[str, Any]) -> None:
    span.set_attributes(_encodable(values))


def _fail(span: Span, labels: dict[str, Any], kind: str) -> None:
    labels["error.type"] = kind
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def create(host: PluginHost, content: bool = False) -> Telemetry:
    return Telemetry(content=content)
