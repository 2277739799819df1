"""The hook that koog-cli adds."""
# mypy: disable-error-code="empty-body"

from koog import hookspec
from koog.plugins import Factories


@hookspec
def koog_commands() -> Factories:
    """Name subcommands of `koog`. A factory takes the host and gives a `click.Command`.

    `koog NAME` calls that one factory. `koog --help` calls them all, so keep heavy imports inside
    the command's body. A `KoogError` that a command raises is shown as one line.
    """
