"""The entry point of koog-openai. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"openai": "koog_openai._providers:openai", "azure": "koog_openai._providers:azure"}
