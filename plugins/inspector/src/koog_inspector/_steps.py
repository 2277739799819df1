"""One row of a timeline, and all that is shown when it is selected."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from koog.journal import Charge, Entry
from koog_inspector._text import Json, as_text, block, holds, preview_of

MAX_IMAGE = 4 * 2**20
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_NOT_IN_ROW = ("changed", "texts", "files", "charge", "request")


@attrs.define
class Step:
    id: int
    run: str
    path: str
    kind: str
    title: str
    time: float
    start: float
    """Seconds into the run, without the time for which it was paused or down."""
    checkpoint: int | None
    order: list[int]
    """What to sort it by, so that it stands with the others of its sub-agent or branch."""
    inside: list[str]
    """The tools and branches that it is inside of, the outermost first."""
    changed: int = 0
    """The last entry that touched it."""
    status: str = ""
    preview: str = ""
    seconds: float | None = None
    until: float | None = None
    """When a wait is over at the latest."""
    link: Json | None = None
    """The session in which a background call goes on."""
    usage: Mapping[str, int] | None = None
    charge: Charge | None = None
    request: Entry | None = None
    """The entry that says what the model was sent."""
    texts: dict[str, str] = attrs.Factory(dict)
    files: list[Mapping[str, Any]] = attrs.Factory(list)

    @property
    def is_error(self) -> bool:
        return self.status in ("error", "failed")

    def row(self) -> Json:
        return attrs.asdict(self, recurse=False, filter=lambda at, _: at.name not in _NOT_IN_ROW)

    def detail(self) -> Json:
        return {
            "texts": [block(label, text) for label, text in self.texts.items()],
            "files": [_file(each) for each in self.files],
            "has_request": self.request is not None,
        }

    def mentions(self, words: str) -> bool:
        if self.status.startswith(words) or (self.is_error and words == "error"):
            return True
        return any(holds(text, words) for text in (self.title, *self.texts.values()))

    def show(self, label: str, text: str) -> None:
        """Add a text, which is also what its row shows."""
        self.texts[label] = text
        self.preview = preview_of(text)

    def read(self, message: Mapping[str, Any]) -> None:
        parts = message["parts"]
        self.texts |= texts_of(message)
        self.files = [part for part in parts if part["type"] == "attachment"]
        self.usage = message.get("usage")
        called = ", ".join(part["tool"] for part in parts if part["type"] == "call")
        self.preview = preview_of(self.texts.get("Text") or (called and f"Calls {called}"))


def texts_of(message: Mapping[str, Any]) -> dict[str, str]:
    parts = message["parts"]
    calls = [f"{p['tool']} {as_text(p['arguments'])}" for p in parts if p["type"] == "call"]
    texts = {
        "Reasoning": "".join(part["text"] for part in parts if part["type"] == "reasoning"),
        "Text": "".join(part["text"] for part in parts if part["type"] == "text"),
        "Calls": "\n".join(calls),
        "Results": "\n".join(part["output"] for part in parts if part["type"] == "result"),
    }
    return {label: text for label, text in texts.items() if text}


def _file(part: Mapping[str, Any]) -> Json:
    """Only plain images are shown, and a URL is never fetched."""
    size = len(data := part.get("data", "")) * 3 // 4 - data[-2:].count("=")
    is_shown = part["media_type"] in _IMAGES and 0 < size <= MAX_IMAGE
    return {
        "name": part.get("name") or part.get("url") or "",
        "type": part["media_type"],
        "bytes": size,
        "image": f"data:{part['media_type']};base64,{data}" if is_shown else None,
    }
