"""The koog command."""

from koog_cli import hookspecs
from koog_cli._main import create_cli

__all__ = ["create_cli", "hookspecs"]
