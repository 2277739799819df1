"""Reading a journal, entry by entry, into the steps and graphs that the page draws."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import attrs

from koog import START_NODE
from koog.journal import Entry, Path

Json = dict[str, Any]

MAX_TEXT = 200_000
MAX_IMAGE = 4 * 2**20
_PREVIEW = 160
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_DECIDED = {"approve": "approved", "deny": "denied", "answer": "answered"}
_NOTES = {
    "replace": "Transcript replaced",
    "retract": "Input retracted",
    "withhold": "Refused content withheld",
    "failed": "Error caught",
    "edit": "Session edited",
    "redirect": "Moved to a new thread",
}


def as_text(value: Any, indent: int | None = 2) -> str:
    """Return JSON as text. A browser would round large numbers, and hide some characters."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(
        r"[^\n -~]", lambda m: m[0] if m[0].isprintable() else json.dumps(m[0])[1:-1], text
    )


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
    changed: int = 0
    """The last entry that touched it."""
    status: str = ""
    preview: str = ""
    seconds: float | None = None
    usage: Mapping[str, int] | None = None
    texts: dict[str, str] = attrs.Factory(dict)
    files: list[Mapping[str, Any]] = attrs.Factory(list)

    def row(self) -> Json:
        row = attrs.asdict(self, recurse=False)
        return {key: row[key] for key in row if key not in ("texts", "files", "changed")}

    def detail(self) -> Json:
        texts = [
            {"label": label, "text": text[:MAX_TEXT], "more": max(len(text) - MAX_TEXT, 0)}
            for label, text in self.texts.items()
        ]
        return {"texts": texts, "files": [_file(each) for each in self.files]}

    def show(self, text: str) -> None:
        self.preview = " ".join(text[: 4 * _PREVIEW].split())[:_PREVIEW]

    def read(self, message: Mapping[str, Any]) -> None:
        parts = message["parts"]
        calls = [f"{p['tool']} {as_text(p['arguments'])}" for p in parts if p["type"] == "call"]
        for label in "Reasoning", "Text":
            if text := "".join(p["text"] for p in parts if p["type"] == label.lower()):
                self.texts[label] = text
        if calls:
            self.texts["Calls"] = "\n".join(calls)
        if results := [part["output"] for part in parts if part["type"] == "result"]:
            self.texts["Results"] = "\n".join(results)
        self.files = [part for part in parts if part["type"] == "attachment"]
        self.usage = message.get("usage")
        called = ", ".join(part["tool"] for part in parts if part["type"] == "call")
        self.show(self.texts.get("Text") or (called and f"Calls {called}"))

    def read_decision(self, decision: Mapping[str, Any]) -> None:
        kind = next(kind for kind in _DECIDED if kind in decision)
        said = "" if kind == "approve" else decision[kind]
        self.status = _DECIDED[kind]
        self.texts["Decision"] = f"{self.status.title()}. {said}".strip()
        self.files = decision.get("attachments", [])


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


@attrs.define
class Run:
    id: str
    origin: float
    """When it would have begun, had it never been paused or down."""
    strategy: str = ""
    graph: Mapping[str, Any] = attrs.Factory(dict)
    nodes: dict[int, str] = attrs.Factory(lambda: {0: START_NODE})
    """By the entry at which each was reached."""
    seconds: float = 0.0
    checkpoints: list[int] = attrs.Factory(list)
    changed: int = 0

    @property
    def checkpoint(self) -> int | None:
        return self.checkpoints[-1] if self.checkpoints else None

    def visit(self, seq: int, node: str, *, is_checkpoint: bool) -> None:
        self.nodes[seq] = node
        if is_checkpoint:
            self.checkpoints.append(seq)

    def forget_after(self, last: int) -> None:
        self.nodes = {seq: node for seq, node in self.nodes.items() if seq <= last}
        self.checkpoints = [seq for seq in self.checkpoints if seq <= last]

    def row(self) -> Json:
        nodes = list(self.nodes.values())
        taken = Counter(pairwise(nodes))
        return {
            "id": self.id,
            "strategy": self.strategy,
            "seconds": self.seconds,
            "edges": [[a, b, label, taken[a, b]] for a, b, label in self.graph.get("edges", ())],
            "branches": self.graph.get("branches", []),
            "visits": list(Counter(nodes).items()),
            "last": nodes[-1],
        }


class Timeline:
    def __init__(self) -> None:
        self.steps: dict[int, Step] = {}
        self.runs: dict[str, Run] = {}
        self.last: Entry | None = None
        self.created = 0.0
        self._arguments: dict[str, Any] = {}
        self._calls: dict[str, Step] = {}

    @property
    def count(self) -> int:
        return self.last.seq if self.last else 0

    def since(self, seq: int) -> Json:
        return {
            "steps": [step.row() for step in self.steps.values() if step.changed > seq],
            "runs": [run.row() for run in self.runs.values() if run.changed > seq],
        }

    def mentions(self, words: str) -> bool:
        texts = (
            text for step in self.steps.values() for text in (step.title, *step.texts.values())
        )
        return any(words in text.casefold() for text in texts)

    def add(self, entry: Entry) -> None:
        if entry.seq != self.count + 1:  # another request has read it
            return
        self.last, self.created = entry, self.created or entry.time
        if entry.type in ("metadata", "request", "kept"):
            return
        run = self.runs.get(entry.run) or self.runs.setdefault(
            entry.run, Run(entry.run, entry.time)
        )
        if entry.type in ("run.resume", "rewind"):
            run.origin = entry.time - run.seconds
        if entry.type != "tool.closed":  # which may be written long after
            run.seconds = max(entry.time - run.origin, run.seconds)
        run.changed = entry.seq
        if step := self._read(entry, run):
            step.changed = entry.seq

    def _read(self, entry: Entry, run: Run) -> Step | None:
        data = entry.data
        match entry.type:
            case "node":
                path = Path(entry.path)
                if path.is_top_level and path.node:
                    run.visit(entry.seq, path.node, is_checkpoint="value" in data)
                return None
            case "tool.call":
                self._arguments[data["id"]] = data["arguments"]
                return None
            case "tool.start" | "tool.paused" | "tool.result" | "tool.closed" | "decision":
                return self._tool(entry, run)
            case "message" if data.get("input"):
                return None
            case "run.start":
                run.strategy, run.graph = data["strategy"], data.get("graph", {})
                step, given = self._new(entry, run, "input", "Input"), data["input"]
                is_text = isinstance(given, str)
                step.read({"parts": [{"type": "text", "text": given}]} if is_text else given)
            case "model" | "model.discarded" | "message":
                step = self._message(entry, run)
            case "model.cut":
                step = self._new(entry, run, "model", "Reply cut short")
                step.status = "cancelled"
                step.read({"parts": [{"type": "text", "text": data["text"]}]})
            case "rewind":
                self._drop(after=data["to"], by=entry.seq)
                step = self._new(entry, run, "note", "Rewound")
                if note := data.get("note"):
                    step.texts["Told to the model"] = note
            case "run.resume":
                step = self._new(entry, run, "note", "Resumed")
            case "run.end":
                step = self._new(entry, run, "end", data["status"].capitalize())
                step.status = data["status"]
                if error := data.get("error"):
                    step.texts["Error"] = error
                    step.show(error)
            case "step":
                step = self._new(entry, run, "step", data["name"])
                step.texts["Value"] = as_text(data["value"])
                step.show(step.texts["Value"])
            case _:
                step = self._new(entry, run, "note", _NOTES.get(entry.type, entry.type))
                if data:
                    step.texts["Data"] = as_text(data)
        return step

    def _drop(self, *, after: int, by: int) -> None:
        """Mark what a rewind has dropped. It stays in view, since it did happen."""
        for step in self.steps.values():
            if step.id > after:
                step.status = "rewound"
                step.checkpoint = None
                step.changed = by
                if step.kind == "end":  # which shows its title in the place of a status
                    step.kind = "note"
        self._calls = {id: step for id, step in self._calls.items() if step.id <= after}
        for run in self.runs.values():
            if run.changed > after:
                run.forget_after(after)
                run.changed = by

    def _new(self, entry: Entry, run: Run, kind: str, title: str) -> Step:
        place = entry.seq, run.id, entry.path
        step = Step(*place, kind, title, entry.time, run.seconds, run.checkpoint)
        return self.steps.setdefault(step.id, step)

    def _message(self, entry: Entry, run: Run) -> Step:
        message = entry.data["message"]
        if entry.type == "message":
            speaker = "for the model" if message.get("note") else message["role"]
            step = self._new(entry, run, "note", f"Added a message ({speaker})")
        else:
            step = self._new(entry, run, "model", message.get("model") or "Model")
            step.status = "discarded" if entry.type == "model.discarded" else ""
        step.read(message)
        if (seconds := entry.data.get("seconds")) is not None:
            step.seconds, step.start = seconds, max(step.start - seconds, 0)
        for each in (message, *message.get("alternatives", ())):
            self._arguments |= {p["id"]: p["arguments"] for p in each["parts"] if "arguments" in p}
        return step

    def _tool(self, entry: Entry, run: Run) -> Step:
        data = entry.data.get("result", entry.data)
        if (step := self._calls.get(data["id"])) is None:
            step = self._calls[data["id"]] = self._new(entry, run, "tool", data.get("tool", "Tool"))
        if (arguments := data.get("arguments", self._arguments.pop(data["id"], None))) is not None:
            step.texts["Arguments"] = as_text(arguments)
            step.show(as_text(arguments, None))
        match entry.type:
            case "tool.start":
                step.status, step.start, step.time = "running", run.seconds, entry.time
            case "tool.paused":
                step.status = "waiting"
                step.texts.pop("Decision", None)  # an approval that could not be carried out
            case "decision":
                step.read_decision(data["decision"])
            case _:
                if step.status == "running" and entry.type == "tool.result":
                    step.seconds = run.seconds - step.start
                step.status, step.texts["Result"] = data.get("outcome", "ok"), data["output"]
                step.files = data.get("attachments", [])
                asked = step.preview.partition(" → ")[0][: _PREVIEW // 2]
                step.show(f"{asked} → {data['output'][:_PREVIEW]}")
        return step
