"""The hooks that plugins implement, and the host that resolves a name to a factory."""

from koog.plugins import hookspecs
from koog.plugins._collect import Registration
from koog.plugins._fitting import Bounds
from koog.plugins._host import PluginHost, default_host
from koog.plugins._options import checked
from koog.plugins.hookspecs import Factories, hookimpl, hookspec

__all__ = [
    "Bounds",
    "Factories",
    "PluginHost",
    "Registration",
    "checked",
    "default_host",
    "hookimpl",
    "hookspec",
    "hookspecs",
]
