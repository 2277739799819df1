"""The entry point of koog-google. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"google": "koog_google._client:google"}
