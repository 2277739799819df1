"""The entry point of koog-compaction. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_interceptors() -> dict[str, str]:
    return {
        "compaction": "koog_compaction._factories:interceptor",
        "paging": "koog_compaction._paging:interceptor",
    }


@hookimpl
def koog_node_kinds() -> dict[str, str]:
    return {"compact": "koog_compaction._factories:node"}
