"""The entry point of koog-files. It imports nothing but the kernel."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_tools() -> Factories:
    """Name the tool set `files`."""
    return {"files": "koog_files._toolset:create"}
