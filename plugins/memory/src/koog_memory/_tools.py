"""Tools with which the model recalls, remembers and forgets."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from koog import Tool, ToolContext, ToolDescriptor, ToolError, ToolSource
from koog.plugins import checked
from koog_memory import _wording
from koog_memory._memory import AgentMemory


class _MemoryTool(Tool):
    def __init__(
        self,
        action: Callable[..., Awaitable[str]],
        description: str,
        schema: Mapping[str, Any],
        *,
        sequential: bool = False,
    ) -> None:
        descriptor = ToolDescriptor(action.__name__, description, schema)
        super().__init__(descriptor, idempotent=True, sequential=sequential)
        self._action = action

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        return await self._action(context, **arguments)


@checked
class MemoryTools(ToolSource):
    """`recall_facts`, `remember_fact` and `forget_fact`. The model cannot name the owner."""

    def __init__(self, memory: AgentMemory) -> None:
        concepts = memory._concepts

        async def recall_facts(context: ToolContext) -> str:
            return await memory._recall(context) or "Nothing is remembered yet."

        async def remember_fact(context: ToolContext, concept: str, value: str) -> str:
            await memory._remember(context, concepts[concept], value, time.time())
            return "Remembered."

        async def forget_fact(context: ToolContext, concept: str, value: str) -> str:
            if not await memory._forget(context, [(concepts[concept], value)], time.time()):
                raise ToolError("No fact has that value. Copy it exactly from recall_facts.")
            return "Forgotten."

        entry = _wording.entry_schema(concepts)
        nothing = {"type": "object", "properties": {}, "additionalProperties": False}
        keep = f"Keep a fact for later conversations. The concepts:\n{_wording.catalogue(concepts)}"
        erase = "Erase a fact, named by its concept and exact value."
        self._memory = memory
        self._tools = [
            _MemoryTool(recall_facts, "List the facts from earlier conversations.", nothing),
            _MemoryTool(remember_fact, keep, entry, sequential=True),
            _MemoryTool(forget_fact, erase, entry, sequential=True),
        ]

    async def tools(self) -> Sequence[Tool]:
        """Return the three tools."""
        return list(self._tools)

    async def aclose(self) -> None:
        """Close what the memory opened."""
        await self._memory.aclose()
