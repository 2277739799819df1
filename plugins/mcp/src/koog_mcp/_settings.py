"""What all the connections of a server share."""

from collections.abc import Callable
from typing import Any

import attrs

from koog_mcp._served import ServedAgent, ServedTools


@attrs.frozen
class Owner:
    """The one caller on stdio. It has the shape of `koog_server.Caller`."""

    id: str = ""
    prefix: str = ""


@attrs.frozen
class Settings:
    served: ServedAgent | ServedTools
    name: str
    instructions: str | None
    deps: Callable[[Any], Any] | None
    ask_client: bool
    max_calls: int
    drain_timeout: float
