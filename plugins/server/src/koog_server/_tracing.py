"""Continuing a caller's trace."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Scope


@contextmanager
def in_callers_trace(scope: Scope) -> Iterator[None]:
    """Make a request's `traceparent` current, and so the parent of a run that it starts."""
    # A program that has not imported OpenTelemetry makes no spans, and need not have it.
    if scope["type"] != "http" or "opentelemetry.trace" not in sys.modules:
        yield
        return
    from opentelemetry import context, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    current = context.get_current()
    # Instrumentation around the application has read the header already, and made a nearer parent.
    if not trace.get_current_span().get_span_context().is_valid:
        current = TraceContextTextMapPropagator().extract(Headers(scope=scope), current)
    token = context.attach(current)
    try:
        yield
    finally:
        context.detach(token)
