"""What all the connections of a server share."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import attrs

from koog_mcp._served import ServedAgent, ServedTools

MakeDeps: TypeAlias = Callable[[Any, Mapping[str, Any]], Any]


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
    deps: MakeDeps | None
    ask_client: bool
    max_calls: int
    drain_seconds: float
