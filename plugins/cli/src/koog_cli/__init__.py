"""The koog command."""

from koog_cli import hookspecs
from koog_cli._main import create_cli
from koog_cli._references import load_reference

__all__ = ["create_cli", "hookspecs", "load_reference"]
