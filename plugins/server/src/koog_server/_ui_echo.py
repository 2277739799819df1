"""Keeping a run's events from repeating the replies that a client got from the journal.

A client that joins is told the stored turn, and then the run's events from their start. Those two
overlap, by more each moment, and a chunk does not say which reply it is of. So words are held back
for as long as they could be those of a stored reply, and dropped if they turn out to be.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from koog import Message
from koog.prompt import Reasoning

Kind: TypeAlias = Literal["text", "reasoning"]
Words: TypeAlias = list[tuple[Kind, str]]


class Echo:
    def __init__(self) -> None:
        self.replies: list[Message] = []
        """Those that events may still repeat."""
        self._held: Words = []
        self._candidates: list[dict[Kind, str]] = []
        self._lengths: dict[Kind, int] = {}

    def expect(self, reply: Message) -> None:
        self.replies.append(reply)

    def sift(self, kind: Kind, token: str) -> Words:
        """Take a chunk, and return those that are now known to be new."""
        if not self._held:
            self._candidates = [_words_of(reply) for reply in self.replies]
            self._lengths = {"text": 0, "reasoning": 0}
        self._held.append((kind, token))
        place = self._lengths[kind]
        self._lengths[kind] += len(token)
        self._candidates = [
            each for each in self._candidates if each[kind].startswith(token, place)
        ]
        return [] if self._candidates else self._release()

    def end(self, reply: Message) -> Words:
        """Take the whole reply, and return its held chunks if it is new."""
        for stored in self.replies:
            if stored.parts == reply.parts:
                self.replies.remove(stored)
                self._held = []
                return []
        return self._release() if self._held else []

    def _release(self) -> Words:
        self.replies = []  # whatever follows a new reply is new too
        held = self._held
        self._held = []
        return held


def _words_of(reply: Message) -> dict[Kind, str]:
    thoughts = [part.text for part in reply.parts if isinstance(part, Reasoning)]
    return {"text": reply.text, "reasoning": "".join(thoughts)}
