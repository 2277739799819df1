"""Lets the model call the agent's tools from a Python script, which survives a crash or a pause."""

from koog_code._interceptor import CodeMode

__all__ = ["CodeMode"]
