"""The entry point of koog-memory. It imports nothing but the kernel."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_interceptors() -> Factories:
    return {"memory": "koog_memory._factories:interceptor"}


@hookimpl
def koog_tools() -> Factories:
    return {"memory": "koog_memory._factories:tools"}


@hookimpl
def koog_node_kinds() -> Factories:
    return {kind: f"koog_memory._factories:{kind}" for kind in ("recall_facts", "extract_facts")}


@hookimpl
def koog_stores() -> Factories:
    return {"memory.facts": "koog_memory._factories:store"}
