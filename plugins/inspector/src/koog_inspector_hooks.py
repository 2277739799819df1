"""The entry point of koog-inspector. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl(optionalhook=True)
def koog_commands() -> dict[str, str]:
    """`koog inspect`."""
    return {"inspect": "koog_inspector._command:create"}
