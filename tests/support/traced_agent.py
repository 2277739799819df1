"""An agent for `koog worker` that writes the name and the trace of each span to the file `log`."""

from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from koog import AIAgent
from koog_otel import Telemetry
from koog_testing import MockClient
from support.kills import Log


class ToLog(SpanProcessor):
    def on_start(self, span, parent_context=None):
        Log(Path("log")).add("span", [span.name, span.context.trace_id])


provider = TracerProvider()
provider.add_span_processor(ToLog())
trace.set_tracer_provider(provider)
agent = AIAgent(MockClient(["Hello."]), model="mock:m", interceptors=[Telemetry()])
