import asyncio
import json

import pytest
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from koog import AIAgent, LLMParams, Message, RunPaused, ToolContext, Usage, tool
from koog.errors import ProviderUnavailable
from koog_otel import Telemetry
from koog_testing import MockClient, call
from support.wire import Reply


def provider(exporter):
    tracers = TracerProvider(shutdown_on_exit=False)
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    return tracers


@pytest.fixture
def spans():
    return InMemorySpanExporter()


def reply(*parts):
    return Message("assistant", parts, "stop", Usage(10, 3, 4))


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
    assert found[0].attributes["gen_ai.conversation.id"] == "s"


async def test_content_on_request_and_only_conventional_names(spans):
    await family(provider(spans), content=True).run("private question")
    found = {k: v for span in spans.get_finished_spans() for k, v in span.attributes.items()}
    official = {v for k, v in vars(gen_ai_attributes).items() if k.startswith("GEN_AI")}
    assert {name for name in found if name.startswith("gen_ai")} <= official
    first = json.loads(found["gen_ai.input.messages"])[0]
    assert first == {"role": "user", "parts": [{"type": "text", "content": "private question"}]}
    assert "private answer" in found["gen_ai.output.messages"]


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
