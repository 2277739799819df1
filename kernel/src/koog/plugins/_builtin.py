"""What the kernel ships, registered through the same hooks as any plugin."""

from koog.plugins.hookspecs import Factories, hookimpl


@hookimpl
def koog_node_kinds() -> Factories:
    kinds = ("llm_request", "execute_tools", "llm_send_tool_result", "llm_structured")
    return {kind: f"koog.graph._nodes:{kind}" for kind in kinds}


@hookimpl
def koog_strategies() -> Factories:
    return {"single_run": "koog.graph._single_run:create"}


@hookimpl
def koog_stores() -> Factories:
    return {"memory": "koog.journal._memory:create"}
