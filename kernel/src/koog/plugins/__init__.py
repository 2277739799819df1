"""The hooks that plugins implement, and the host that resolves a name to a factory."""

from koog.plugins import hookspecs
from koog.plugins._host import PluginHost, Registration, default_host
from koog.plugins.hookspecs import Factories, hookimpl, hookspec

__all__ = [
    "Factories",
    "PluginHost",
    "Registration",
    "default_host",
    "hookimpl",
    "hookspec",
    "hookspecs",
]
