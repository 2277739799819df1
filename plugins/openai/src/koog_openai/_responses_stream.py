"""Decoding a Responses stream."""

from collections.abc import Mapping
from typing import Any

from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta
from koog.prompt import Message
from koog.provider import ReportedError
from koog_openai._reading import Origin, string
from koog_openai._responses_reply import decode_response


class ResponsesStream:
    """Turns events into deltas. The last event holds the whole reply."""

    def __init__(self, origin: Origin) -> None:
        self.is_finished = False
        self._origin = origin
        self._response: dict[str, Any] = {}
        self._items: list[Mapping[str, Any]] = []
        self._numbers: dict[Any, int] = {}
        self._has_arguments: list[bool] = []
        self._open: int | None = None
        self._summary: Any = None
        self._is_commentary = False

    def feed(self, frame: Any) -> list[StreamChunk]:
        if frame is None:
            return []
        match frame.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if token := string(frame["delta"]):
                    return [ReasoningDelta(token) if self._is_commentary else TextDelta(token)]
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                place = frame.get("item_id"), frame.get("summary_index")
                gap = "\n\n" if place[1] and place != self._summary else ""
                self._summary = place
                return [ReasoningDelta(gap + string(frame["delta"]))]
            case "response.function_call_arguments.delta":
                if (number := self._numbers.get(frame.get("item_id"), self._open)) is not None:
                    return self._arguments(number, frame["delta"])
            case "response.output_item.added" if frame["item"]["type"] == "function_call":
                return self._begin(frame["item"])
            case "response.output_item.added" if frame["item"]["type"] == "message":
                self._is_commentary = frame["item"].get("phase") == "commentary"
            case "response.output_item.done":
                self._is_commentary = False
                self._items.append(item := frame["item"])
                if item["type"] == "function_call":
                    return self._end(item)
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._response = {**frame["response"], "status": kind.removeprefix("response.")}
                self.is_finished = True
            case kind if kind == "error" or frame.get("error"):
                raise ReportedError(frame)
        return []

    def message(self) -> Message:
        # Some servers leave the items out of the last event.
        output = self._response.get("output") or self._items
        return decode_response({**self._response, "output": output}, self._origin)[0]

    def _begin(self, item: Mapping[str, Any]) -> list[StreamChunk]:
        number = self._open = len(self._has_arguments)
        self._numbers[item.get("id") or item.get("call_id")] = number
        self._has_arguments.append(False)
        name = self._origin.names.real(string(item.get("name")))
        return [ToolCallDelta(number, string(item.get("call_id")), name)]

    def _arguments(self, number: int, piece: Any) -> list[StreamChunk]:
        if not (piece and isinstance(piece, str)):
            return []
        self._has_arguments[number] = True
        return [ToolCallDelta(number, arguments_delta=piece)]

    def _end(self, item: Mapping[str, Any]) -> list[StreamChunk]:
        """Deliver whatever part of the call has not been streamed."""
        chunks: list[StreamChunk] = []
        number = self._numbers.get(item.get("id") or item.get("call_id"), self._open)
        if number is None:
            number, chunks = len(self._has_arguments), self._begin(item)
        self._open = None
        if not self._has_arguments[number]:
            chunks += self._arguments(number, item.get("arguments"))
        return chunks
