"""The entry point of koog-temporal. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_commands() -> dict[str, str]:
    return {"worker": "koog_temporal._command:worker"}
