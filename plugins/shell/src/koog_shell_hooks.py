"""The entry point of koog-shell. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_tools() -> dict[str, str]:
    return {"shell": "koog_shell._tool:create"}
