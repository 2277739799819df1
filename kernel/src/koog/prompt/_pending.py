"""A call that waits for a person."""

from collections.abc import Mapping
from typing import Any

import attrs


@attrs.frozen
class PendingCall:
    """A tool call that has not run, because it waits for a decision."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: str = "approval"
    prompt: str = ""
    """What to ask the person."""
