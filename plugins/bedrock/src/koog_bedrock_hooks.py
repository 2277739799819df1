"""The entry point of koog-bedrock. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"bedrock": "koog_bedrock._client:bedrock"}
