"""The entry point of koog-strategies. It imports nothing but the kernel."""

from koog import hookimpl

_FACTORIES = "koog_strategies._factories"


@hookimpl
def koog_strategies() -> dict[str, str]:
    names = ("react", "planner", "revise", "choice", "fan_out", "handoff")
    return {name: f"{_FACTORIES}:{name}" for name in names}


@hookimpl
def koog_node_kinds() -> dict[str, str]:
    return {name: f"{_FACTORIES}:{name}_node" for name in ("fan_out", "subgraph", "delegate")}


@hookimpl
def koog_tools() -> dict[str, str]:
    return {name: f"{_FACTORIES}:{name}" for name in ("agent", "hand_back")}
