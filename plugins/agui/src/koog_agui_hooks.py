"""The entry point of koog-agui. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_protocols() -> dict[str, str]:
    return {"ag-ui": "koog_agui._endpoint:create"}
