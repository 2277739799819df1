"""The entry point of koog-code. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_interceptors() -> dict[str, str]:
    return {"code": "koog_code._interceptor:interceptor"}
