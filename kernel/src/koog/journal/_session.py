"""A session as users see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from koog._frozen import frozen
from koog.journal._status import SessionStatus
from koog.journal._transcript import ContextState
from koog.prompt import Message, Usage
from koog.prompt._pending import PendingCall

TITLE_KEY = "title"
PARENT_KEY = "parent_thread_id"


@frozen
class Charge:
    """One model call that was paid for, or a running total of calls that have the same price."""

    run: str
    model: str
    """As `"provider:id"`."""
    usage: Usage | None
    """`None` if the provider did not say, which is not the same as free."""
    time: float
    calls: int = 1


@frozen
class Session:
    """A conversation, read from its journal at one moment."""

    id: str
    status: SessionStatus
    messages: tuple[Message, ...] = attrs.field(repr=False)
    """The transcript. The agent's system prompt is not part of it."""
    pending: tuple[PendingCall, ...]
    metadata: Mapping[str, Any]
    context: ContextState = attrs.field(repr=False)
    charges: tuple[Charge, ...] = attrs.field(repr=False)
    answer: Message | None = attrs.field(default=None, repr=False)
    """The last run's answer, once it has completed."""
    error: str | None = None
    """Why the last run failed."""

    @property
    def title(self) -> str | None:
        """The first human input, in 50 characters at most, unless the metadata sets another."""
        return text_in(self.metadata, TITLE_KEY)

    @property
    def parent_thread_id(self) -> str | None:
        """The session that this one was forked or compacted from."""
        return text_in(self.metadata, PARENT_KEY)

    @property
    def usage(self) -> Usage:
        """The tokens that providers reported, over every run. A fork counts only its own."""
        return sum((charge.usage for charge in self.charges if charge.usage), Usage())


def text_in(metadata: Mapping[str, Any], key: str) -> str | None:
    value = metadata.get(key)
    return value if isinstance(value, str) else None
