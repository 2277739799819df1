"""A call that waits for a person."""

from collections.abc import Mapping
from typing import Any

import attrs

from koog._frozen import frozen


@frozen
class PendingCall:
    """A tool call that has not run, because it waits for a decision."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: str = "approval"
    prompt: str = ""
    """What to ask the person."""
    approver: str = attrs.field(default="", kw_only=True)
    """The role that may decide, if not the person who is talking."""
    deadline: float | None = attrs.field(default=None, kw_only=True)
    """When it is denied, if nobody has decided by then."""
    background: bool = attrs.field(default=False, kw_only=True)
    """Whether the conversation goes on meanwhile."""
