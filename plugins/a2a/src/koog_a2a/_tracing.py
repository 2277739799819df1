"""Passing the current trace on to a remote agent, where OpenTelemetry is in use."""

import sys


def trace_headers() -> dict[str, str]:
    """Return `traceparent` and `tracestate`. Baggage is not for other people's agents."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers
