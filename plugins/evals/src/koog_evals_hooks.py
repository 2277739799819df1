"""The entry point of koog-evals. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl(optionalhook=True)
def koog_commands() -> dict[str, str]:
    """`koog eval` and `koog cases`."""
    return {
        "eval": "koog_evals._commands:eval_command",
        "cases": "koog_evals._commands:cases_command",
    }
