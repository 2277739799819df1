"""The entry point of koog-cli. It imports nothing but the kernel."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_commands() -> Factories:
    """Name the built-in commands, as any plugin names its own."""
    return {
        "run": "koog_cli._run:run",
        "resume": "koog_cli._run:resume",
        "chat": "koog_cli._chat:chat",
        "sessions": "koog_cli._sessions:sessions",
        "serve": "koog_cli._serve:serve",
        "plugins": "koog_cli._listings:plugins",
        "models": "koog_cli._listings:models",
        "graph": "koog_cli._listings:graph",
    }
