"""The entry point of koog-otel. It imports nothing but the kernel."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_interceptors() -> Factories:
    return {"otel": "koog_otel._telemetry:create"}
