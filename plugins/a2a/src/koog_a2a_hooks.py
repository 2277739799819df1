"""The entry point of koog-a2a. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_protocols() -> dict[str, str]:
    return {"a2a": "koog_a2a._server:create"}


@hookimpl
def koog_tools() -> dict[str, str]:
    return {"a2a": "koog_a2a._tool:create"}
