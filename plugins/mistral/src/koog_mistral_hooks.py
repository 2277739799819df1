"""The entry point of koog-mistral. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {
        "mistral": "koog_mistral._provider:client",
        "mistralai": "koog_mistral._provider:client",
    }
