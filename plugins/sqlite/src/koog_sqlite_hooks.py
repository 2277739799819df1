"""The entry point of koog-sqlite. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_stores() -> dict[str, str]:
    return {
        "sqlite": "koog_sqlite._store:create",
        "sqlite.vectors": "koog_sqlite._vectors:create",
        "sqlite.facts": "koog_sqlite._facts:create",
    }
