"""A local web page that shows sessions and runs."""

from koog_inspector._inspector import Inspector

__all__ = ["Inspector"]
