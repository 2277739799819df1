"""The entry point of koog-cost. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_interceptors() -> dict[str, str]:
    return {"cost": "koog_cost._cap:cost"}
