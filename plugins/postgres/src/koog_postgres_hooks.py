"""The entry point of koog-postgres. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_stores() -> dict[str, str]:
    modules = {"": "_store", ".vectors": "_vectors", ".facts": "_facts"}
    return {
        f"{scheme}{kind}": f"koog_postgres.{module}:create"
        for scheme in ("postgresql", "postgres")
        for kind, module in modules.items()
    }
