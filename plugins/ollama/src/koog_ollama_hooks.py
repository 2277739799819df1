"""The entry point of koog-ollama. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"ollama": "koog_ollama._client:ollama"}
