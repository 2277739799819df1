import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from koog_otel import Telemetry
from koog_server import AgentEndpoint
from support.serving import Shop, client

TRACE = "0af7651916cd43dd8448eb211c80319c"
PARENT = "b7ad6b7169203331"
HEADERS = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
MESSAGE = {"message": "hi", "session": "s"}
CHAT = {"messages": [{"role": "user", "content": "hi"}]}


@pytest.fixture
async def traced():
    """A client, a tracer, and what gives the parents of the runs so far."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def parents():
        return [x.parent for x in exporter.get_finished_spans() if x.name == "invoke_agent shop"]

    shop = Shop(interceptors=[Telemetry(tracer_provider=provider)])
    async with AgentEndpoint(shop.agent) as app:
        yield client(app), provider.get_tracer("site"), parents


@pytest.mark.parametrize(("path", "body"), [("/", MESSAGE), ("/v1/chat/completions", CHAT)])
async def test_a_requests_traceparent_is_the_parent_of_its_run_alone(traced, path, body):
    http, _, parents = traced
    for headers in HEADERS, {}, {"traceparent": "nonsense"}:
        assert (await http.post(path, json=body, headers=headers)).status_code == 200
    first, *others = parents()
    assert (f"{first.trace_id:032x}", f"{first.span_id:016x}") == (TRACE, PARENT)
    assert others == [None, None]


async def test_the_span_of_an_instrumented_application_stays_the_parent(traced):
    http, tracer, parents = traced
    with tracer.start_as_current_span("POST /") as span:
        await http.post("/", json=MESSAGE, headers=HEADERS)
    assert parents() == [span.get_span_context()]
