"""The entry point of koog-acp. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_protocols() -> dict[str, str]:
    """`koog serve --protocol acp`."""
    return {"acp": "koog_acp._server:create"}
