"""How a plugin writes its own entries outside a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from koog.journal._changes import MetadataSet
from koog.journal._entry import Entry
from koog.journal._journal import Journal
from koog.journal._session import PARENT_KEY
from koog.journal._typed import encode, plugin_change


class HeldSession:
    """A session that nobody else can write to for now. `Sessions.hold` gives one."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def record(self, type: str, data: Mapping[str, Any]) -> Entry:
        """Store an entry of your own, whose type is `"plugin:type"`, and return it."""
        entry = self._journal.record(plugin_change(type, data))
        await self._journal.writer.flush()
        return encode(entry)

    def belong_to(self, session: str) -> None:
        """Have this record of yours erased along with `session`. The next `record` stores that."""
        if session not in self._journal.state.parents:
            self._journal.record(MetadataSet({PARENT_KEY: session}))
