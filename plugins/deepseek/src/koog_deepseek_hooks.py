"""The entry point of koog-deepseek. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"deepseek": "koog_deepseek._provider:client"}
