"""The entry point of koog-supervisor. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_commands() -> dict[str, str]:
    return {"supervise": "koog_supervisor._command:supervise"}
