"""The entry point of koog-vertex. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_clients() -> dict[str, str]:
    return {"vertex": "koog_vertex._client:vertex"}
