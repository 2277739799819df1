"""Decoding a Chat Completions stream."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from koog.llm import ReasoningDelta, StreamChunk, TextDelta
from koog.prompt import Message
from koog.provider import ReportedError
from koog_openai._chat_calls import Calls
from koog_openai._chat_reply import decode_message, reason_of, split_content, thought_of
from koog_openai._reading import Origin, read_usage, string
from koog_openai._think_tags import ThoughtSplitter

_GROWING = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatStream:
    """Turns frames into deltas, and builds the message that a plain reply would have held."""

    def __init__(self, origin: Origin) -> None:
        self.is_finished = False
        self._origin = origin
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._splitter = ThoughtSplitter(reads_tags=origin.reads_think_tags)
        self._calls = Calls(origin.names)
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        self._audio: list[bytes] = []
        self._images: list[Any] = []
        self._annotations: list[Any] = []
        self._usage: dict[str, Any] = {}
        self._reason = ""

    def feed(self, frame: Any) -> list[StreamChunk]:
        chunks: list[StreamChunk] = []
        if frame is None:
            self.is_finished = True
            return chunks
        if frame.get("error") or frame.get("object") == "error":
            raise ReportedError(frame)
        if usage := frame.get("usage") or ("x_groq" in frame and frame["x_groq"].get("usage")):
            self._usage |= {name: count for name, count in usage.items() if count}
        for choice in frame.get("choices") or ():
            if choice.get("finish_reason") or "error" in choice:
                self._reason = self._reason or reason_of(choice)
                self.is_finished = bool(self._reason)
            if not (delta := choice.get("delta")):
                continue
            if len(delta) == 1 and type(token := delta.get("content")) is str:  # nearly all are
                if token:
                    self._texts["text"].append(token)
                    chunks += self._splitter.feed(token)
            else:
                self._read(delta, chunks)
        return chunks

    def message(self) -> Message:
        message: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._texts.items()}
        thinking = {
            "type": "thinking",
            "thinking": [{"text": message.get("thinking")}],
            "signature": message.get("signature"),
        }
        message |= {
            "content": [thinking, {"text": message.get("text")}],
            "tool_calls": self._calls.finished(),
            "images": self._images,
            "annotations": self._annotations,
            "audio": {
                "data": b64encode(b"".join(self._audio)),
                "transcript": message.get("transcript"),
            },
            "reasoning_details": [
                {**detail, _GROWING[detail["type"]]: "".join(pieces)} if pieces else detail
                for detail, pieces in self._details
            ],
        }
        return decode_message(message, self._reason, read_usage(self._usage), self._origin)

    def _read(self, delta: Mapping[str, Any], chunks: list[StreamChunk]) -> None:
        text, thinking, signature = split_content(delta.get("content"))
        audio = delta.get("audio") or {}
        for token, name in thought_of(delta), (thinking, "thinking"):
            if token:
                self._texts[name].append(token)
                chunks.append(ReasoningDelta(token))
        if text:
            self._texts["text"].append(text)
            chunks += self._splitter.feed(text)
        spoken, refusal = string(audio.get("transcript")), string(delta.get("refusal"))
        for token, name in (refusal, "refusal"), (spoken, "transcript"):
            if token:
                self._texts[name].append(token)
                chunks.append(TextDelta(token))
        if signature:
            self._texts["signature"].append(signature)
        if audio.get("data"):
            self._audio.append(b64decode(audio["data"]))
        self._images += delta.get("images") or ()
        self._annotations += delta.get("annotations") or ()
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        chunks += map(self._calls.add, delta.get("tool_calls") or ())

    def _add_detail(self, detail: Mapping[str, Any]) -> None:
        """OpenRouter streams a reasoning block in pieces, and wants it back whole."""
        field = _GROWING.get(detail.get("type", ""))
        last = self._details[-1][0] if self._details else {}
        continues = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not (field and continues) or last.get("signature"):
            self._details.append(({}, []))
        block, pieces = self._details[-1]
        block |= {key: value for key, value in detail.items() if value or key not in block}
        if field and detail.get(field):
            pieces.append(string(detail[field]))
