"""What the owner allows an editor to see and to do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from koog import PendingCall

Names: TypeAlias = bool | str | Collection[str]
"""All, none, or those with these names."""
MakeDeps: TypeAlias = Callable[[Mapping[str, Any]], Any]


def includes(names: Names, name: str) -> bool:
    if isinstance(names, bool):
        return names
    return name == names if isinstance(names, str) else name in names


@attrs.frozen(kw_only=True)
class Settings:
    folder: Path
    deps: MakeDeps | None
    roles: str | Collection[str]
    show_arguments: Names
    show_results: Names
    mcp_servers: Names
    mcp_needs_approval: bool
    drain_seconds: float

    @property
    def shows_all(self) -> bool:
        return self.show_arguments is True and self.show_results is True

    def may_decide(self, call: PendingCall) -> bool:
        return not call.approver or includes(self.roles, call.approver)

    def prompt_of(self, call: PendingCall) -> str:
        """An approval's prompt may quote hidden arguments. A question is written for the user."""
        is_shown = call.kind != "approval" or includes(self.show_arguments, call.tool)
        return call.prompt if is_shown else ""
