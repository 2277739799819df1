"""The entry point of koog-routing. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_interceptors() -> dict[str, str]:
    return {
        "fallback": "koog_routing._fallback:fallback",
        "moderation": "koog_routing._moderation:moderation",
    }


@hookimpl
def koog_node_kinds() -> dict[str, str]:
    return {"moderate": "koog_routing._moderation:moderate"}
