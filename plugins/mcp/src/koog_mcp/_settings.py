"""What all the connections of a server share."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias
from urllib.parse import quote

import attrs

from koog import AIAgent
from koog_mcp._served import ServedTools

MakeDeps: TypeAlias = Callable[[Any, Mapping[str, Any]], Any]


@attrs.frozen
class Owner:
    """The one caller on stdio. It has the shape of `koog_server.Caller`."""

    id: str = ""

    @property
    def prefix(self) -> str:
        return f"{quote(self.id, safe='@', errors='surrogatepass')}/" if self.id else ""


@attrs.frozen
class Settings:
    served: AIAgent | ServedTools
    name: str
    instructions: str | None
    deps: MakeDeps | None
    ask_client: bool
    max_calls: int
    drain_seconds: float
    auto_resume: bool
