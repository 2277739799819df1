"""The entry point of koog-alibaba. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"alibaba": "koog_alibaba._provider:client"}
