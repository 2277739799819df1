"""The entry point of koog-server. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_protocols() -> dict[str, str]:
    return {"http": "koog_server._endpoint:create"}
