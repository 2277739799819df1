"""The entry point of koog-anthropic. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"anthropic": "koog_anthropic._client:anthropic"}
