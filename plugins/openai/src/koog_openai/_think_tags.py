"""Reasoning that a server leaves in the text, as `<think>…</think>` before the answer."""

from typing import Literal

from koog.llm import ReasoningDelta, StreamChunk, TextDelta

_OPEN = "<think>"
_CLOSE = "</think>"


def split_thought(text: str, *, may_be_unclosed: bool) -> tuple[str | None, str]:
    """Return the thought that opens `text`, if one does, and the answer after it."""
    opened = text.lstrip()
    if not opened.startswith(_OPEN):
        return None, text
    thought, closed, answer = opened.removeprefix(_OPEN).partition(_CLOSE)
    if not (closed or may_be_unclosed):
        return None, text
    return thought, answer.lstrip()


def join_thought(thought: str, answer: str) -> str:
    return f"{_OPEN}{thought}{_CLOSE}{answer}"


class ThoughtSplitter:
    """Does for a stream's tokens what `split_thought` does. A tag may span several tokens."""

    def __init__(self, *, reads_tags: bool) -> None:
        self._place: Literal["start", "thought", "gap", "answer"]
        self._place = "start" if reads_tags else "answer"
        self._held = ""

    def feed(self, token: str) -> list[StreamChunk]:
        if self._place == "answer":
            return [TextDelta(token)]
        text = self._held + token
        self._held = ""
        if self._place == "start":
            return self._start(text)
        if self._place == "thought":
            return self._thought(text)
        return self._gap(text)

    def _start(self, text: str) -> list[StreamChunk]:
        opened = text.lstrip()
        if opened.startswith(_OPEN):
            self._place = "thought"
            return self._thought(opened.removeprefix(_OPEN))
        if _OPEN.startswith(opened):
            self._held = text
            return []
        self._place = "answer"
        return [TextDelta(text)]

    def _thought(self, text: str) -> list[StreamChunk]:
        thought, closed, rest = text.partition(_CLOSE)
        after: list[StreamChunk] = []
        if closed:
            self._place = "gap"
            after = self._gap(rest)
        else:
            before, bracket, tail = text.rpartition("<")
            if bracket and _CLOSE.startswith(bracket + tail):
                thought = before
                self._held = bracket + tail
        return [ReasoningDelta(thought), *after] if thought else after

    def _gap(self, text: str) -> list[StreamChunk]:
        answer = text.lstrip()
        if not answer:
            return []
        self._place = "answer"
        return [TextDelta(answer)]
