import asyncio
import json
from types import SimpleNamespace

import pytest
from opentelemetry import propagate
from opentelemetry.context import attach, detach
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader, PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from koog import AIAgent, Interceptor, LLMParams, Message, RunPaused, ToolContext, Usage, tool
from koog.errors import ProviderUnavailable
from koog_openai import OpenAiCompatibleClient
from koog_otel import Telemetry
from koog_testing import MockClient, call
from support import stand_in
from support.wire import Reply


def provider(exporter):
    tracers = TracerProvider(shutdown_on_exit=False)
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    return tracers


@pytest.fixture
def spans():
    return InMemorySpanExporter()


def reply(*parts):
    return Message("assistant", parts, "stop", Usage(10, 3, 4, reasoning_tokens=2))


def family(tracers, **options):
    def lookup(word: str) -> str:
        with tracers.get_tracer("user").start_as_current_span(f"query {len(word)}"):
            return "private result"

    @tool(idempotent=True)
    async def helper(context: ToolContext) -> str:
        await asyncio.sleep(0)
        return await child.delegate(context, "private task")

    def agent(name, script, tools=()):
        telemetry = Telemetry(tracer_provider=tracers, **options)
        settings = {"tools": tools, "name": name, "params": LLMParams(temperature=0.5)}
        return AIAgent(
            MockClient(script), model=f"mock:{name}", interceptors=[telemetry], **settings
        )

    child = agent("child", [reply("private reply")])
    calls = call("lookup", word="private"), call("helper"), call("private_invention")
    return agent("parent", [reply(*calls), reply("private answer")], [lookup, helper])


async def test_spans_nest_across_parallel_calls_threads_and_sub_agents(spans):
    await family(provider(spans)).run("private question", session="s")
    found = spans.get_finished_spans()
    names = {span.context.span_id: span.name for span in found}
    assert sorted((span.name, names[span.parent.span_id]) for span in found if span.parent) == [
        ("chat child", "invoke_agent child"),
        ("chat parent", "invoke_agent parent"),
        ("chat parent", "invoke_agent parent"),
        ("execute_tool helper", "invoke_agent parent"),
        ("execute_tool lookup", "invoke_agent parent"),
        ("execute_tool unknown", "invoke_agent parent"),
        ("invoke_agent child", "execute_tool helper"),
        ("query 7", "execute_tool lookup"),
    ]
    assert "private" not in "".join(span.to_json() for span in found)
    assert found[0].attributes["gen_ai.usage.input_tokens"] == 10
    assert found[0].attributes["gen_ai.usage.reasoning.output_tokens"] == 2
    assert found[0].attributes["gen_ai.conversation.id"] == "s"
    assert json.loads(found[0].attributes["gen_ai.tool.definitions"]) == [
        {"type": "function", "name": "lookup"},
        {"type": "function", "name": "helper"},
    ]


async def test_content_on_request_and_only_conventional_names(spans):
    await family(provider(spans), content=True).run("private question")
    found = {k: v for span in spans.get_finished_spans() for k, v in span.attributes.items()}
    official = {v for k, v in vars(gen_ai_attributes).items() if k.startswith("GEN_AI")}
    assert {name for name in found if name.startswith("gen_ai")} <= official
    first = json.loads(found["gen_ai.input.messages"])[0]
    assert first == {"role": "user", "parts": [{"type": "text", "content": "private question"}]}
    assert "private answer" in found["gen_ai.output.messages"]


async def test_with_content_a_run_has_its_input_and_answer_and_tools_are_whole(spans):
    await family(provider(spans), content=True).run("private question")
    chat, *_, root = spans.get_finished_spans()
    assert root.parent is None
    [asked] = json.loads(root.attributes["gen_ai.input.messages"])
    [answer] = json.loads(root.attributes["gen_ai.output.messages"])
    assert asked["parts"] == [{"type": "text", "content": "private question"}]
    assert answer["parts"] == [{"type": "text", "content": "private answer"}]
    lookup = json.loads(chat.attributes["gen_ai.tool.definitions"])[0]
    assert lookup["parameters"]["required"] == ["word"]


async def test_only_a_streamed_reply_has_a_time_to_its_first_chunk(spans, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("koog_otel._first_chunk.time", SimpleNamespace(monotonic=lambda: now[0]))

    class Slow(MockClient):
        async def stream(self, *request):
            async for chunk in super().stream(*request):
                now[0] += 1.5
                yield chunk

    class Later(Interceptor):
        async def model_call(self, request, proceed):
            assert request.client.requests is client.requests
            return await proceed(request)

    reader = InMemoryMetricReader()
    meters = MeterProvider([reader], shutdown_on_exit=False)
    telemetry = Telemetry(tracer_provider=provider(spans), meter_provider=meters)
    client = Slow(["one two three", "four"])
    agent = AIAgent(client, model="mock:m", interceptors=[telemetry, Later()])
    async with agent.stream("go") as run:
        assert [text async for text in run.text()] == ["one ", "two ", "three"]
    await agent.run("go")

    streamed, _, whole, _ = spans.get_finished_spans()
    assert streamed.attributes["gen_ai.response.time_to_first_chunk"] == 1.5
    assert "gen_ai.response.time_to_first_chunk" not in whole.attributes
    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    [point] = points["gen_ai.client.operation.time_to_first_chunk"]
    assert (point.count, point.sum) == (1, 1.5)


@pytest.mark.parametrize("way", ["run", "start", "run_sync"])
async def test_a_trace_that_came_in_goes_on_to_the_provider(spans, wire, way):
    wire.responder = stand_in.respond
    tracers = provider(spans)
    client = OpenAiCompatibleClient(base_url=f"{wire.url}/v1")
    agent = AIAgent(client, model="openai:m", interceptors=[Telemetry(tracer_provider=tracers)])
    trace_id = "0af7651916cd43dd8448eb211c80319c"
    token = attach(propagate.extract({"traceparent": f"00-{trace_id}-{'b7' * 8}-01"}))
    HTTPXClientInstrumentor().instrument(tracer_provider=tracers)
    try:
        if way == "run_sync":
            await asyncio.to_thread(agent.run_sync, "go")
        else:
            await (agent.run("go") if way == "run" else agent.start("go").wait())
    finally:
        HTTPXClientInstrumentor().uninstrument()
        detach(token)
        await client.aclose()

    http, chat, run = spans.get_finished_spans()
    assert run.parent.span_id == int("b7" * 8, 16)
    assert http.parent.span_id == chat.context.span_id
    sent = wire.requests[0].headers["traceparent"]
    assert sent == f"00-{trace_id}-{http.context.span_id:016x}-01"


async def test_a_failure_is_an_error_and_a_pause_is_not(spans):
    client = MockClient([call("t"), ProviderUnavailable("private detail")])
    tools = [tool(lambda: 1, name="t", needs_approval=True)]
    telemetry = Telemetry(tracer_provider=provider(spans))
    agent = AIAgent(client, model="mock:m", tools=tools, interceptors=[telemetry])
    with pytest.raises(RunPaused) as caught:
        await agent.run("go", session="s")
    assert all(span.status.is_ok for span in spans.get_finished_spans())
    with pytest.raises(ProviderUnavailable):
        await agent.resume("s", decisions={caught.value.pending[0].id: True})
    *_, chat, run = found = spans.get_finished_spans()
    assert chat.attributes["error.type"] == run.attributes["error.type"] == "ProviderUnavailable"
    assert not run.status.is_ok and "private" not in run.to_json() + chat.to_json()
    assert [span.name for span in found].count("chat m") == 2  # the stored reply is not told again


async def test_the_otlp_exporters_deliver_spans_and_metrics(wire):
    wire.responder = lambda request: Reply(b"", headers={"content-type": "application/x-protobuf"})
    tracers = provider(OTLPSpanExporter(f"{wire.url}/v1/traces"))
    reader = PeriodicExportingMetricReader(OTLPMetricExporter(f"{wire.url}/v1/metrics"))
    meters = MeterProvider([reader], shutdown_on_exit=False)
    await family(tracers, meter_provider=meters).run("go", session="odd \ud800")
    meters.shutdown()
    *traces, last = wire.requests
    sent = [ExportTraceServiceRequest.FromString(each.content) for each in traces]
    assert len({each.resource_spans[0].scope_spans[0].spans[0].trace_id for each in sent}) == 1
    assert len(sent) == 9
    scopes = ExportMetricsServiceRequest.FromString(last.content).resource_metrics[0].scope_metrics
    points = {m.name: m.histogram.data_points for scope in scopes for m in scope.metrics}
    assert sum(point.sum for point in points["gen_ai.client.token.usage"]) == 3 * 13
    assert sum(point.count for point in points["gen_ai.client.operation.duration"]) == 8
