"""The entry point of koog-openrouter. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"openrouter": "koog_openrouter._provider:client"}
