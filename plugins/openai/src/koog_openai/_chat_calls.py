"""Joining the fragments of streamed tool calls, whose indexes and ids may be missing or reused."""

import json
from collections.abc import Mapping
from typing import Any

import attrs

from koog.llm import ToolCallDelta, ToolNames
from koog_openai._reading import string


@attrs.define
class _Call:
    number: int
    id: str = ""
    name: str = ""
    pieces: list[str] = attrs.Factory(list)
    extra: Any = None
    named_again: bool = False
    """Its name came again. If new arguments follow whole ones, that began a second call."""

    @property
    def is_whole(self) -> bool:
        if not (self.pieces and self.pieces[-1].rstrip().endswith("}")):
            return False
        try:
            json.loads("".join(self.pieces))
        except (ValueError, RecursionError):
            return False
        return True

    def is_repeated_by(self, piece: str) -> bool:
        return piece.startswith("{") and self.is_whole and piece == "".join(self.pieces)


class Calls:
    """The calls of one reply, numbered from zero."""

    def __init__(self, names: ToolNames) -> None:
        self._names = names
        self._calls: list[_Call] = []
        self._by_index: dict[Any, _Call] = {}
        self._by_id: dict[str, _Call] = {}

    def add(self, fragment: Mapping[str, Any]) -> ToolCallDelta:
        function = fragment.get("function") or {}
        index, id = fragment.get("index"), str(fragment.get("id") or "")
        name, piece = string(function.get("name")), function.get("arguments")
        if not isinstance(piece, str):
            piece = "" if piece is None else json.dumps(piece)
        call = self._find(index, id, name)
        if call is not None and id and id == call.id and name and call.is_repeated_by(piece):
            return ToolCallDelta(call.number)  # a closing summary, which must not run twice
        if call is not None and call.name:
            call.named_again |= bool(name)
            if call.named_again and piece.lstrip().startswith("{") and call.is_whole:
                id, name, call = id or call.id, call.name, None
        if call is None:
            call = _Call(len(self._calls))
            self._calls.append(call)
        id, name = "" if call.id else id, "" if call.name else name
        call.id, call.name = call.id or id, call.name or name
        call.extra = call.extra or fragment.get("extra_content")
        if piece:
            call.pieces.append(piece)
        self._by_index[index] = self._by_index[None] = self._by_id[call.id] = call
        return ToolCallDelta(call.number, id or None, self._names.real(name) or None, piece or None)

    def finished(self) -> list[dict[str, Any]]:
        """Return the calls as a plain reply would hold them."""
        return [
            {
                "id": call.id,
                "function": {"name": call.name, "arguments": "".join(call.pieces)},
                "extra_content": call.extra,
            }
            for call in self._calls
        ]

    def _find(self, index: Any, id: str, name: str) -> _Call | None:
        """Return the call that a fragment continues."""
        call = self._by_index.get(index)
        if call is None:  # a new index begins a call, unless the server numbers its fragments
            call = self._by_id.get(id) if id else self._by_index.get(None)
            return None if name or call is None or call.is_whole else call
        if id and call.id and id != call.id:
            if id not in self._by_id:  # some servers give every fragment an id of its own
                return None if name or call.is_whole else call
            call = self._by_id[id]
        return None if name and call.name and name != call.name else call
