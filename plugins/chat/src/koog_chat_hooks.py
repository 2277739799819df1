"""The entry point of koog-chat. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_tools() -> dict[str, str]:
    return {"chat": "koog_chat._tools:create"}


@hookimpl
def koog_strategies() -> dict[str, str]:
    return {"chat": "koog_chat._strategy:create"}
