"""The entry point of koog-local. It imports nothing but the kernel."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_clients() -> Factories:
    """Name the provider `local`."""
    return {"local": "koog_local._client:create"}
