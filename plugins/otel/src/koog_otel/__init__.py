"""OpenTelemetry spans and metrics, by the GenAI conventions."""

from koog_otel._telemetry import Telemetry

__all__ = ["Telemetry"]
