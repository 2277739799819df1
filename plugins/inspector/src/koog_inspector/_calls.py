"""The steps that take several entries: tool calls, their undos, and waits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from koog.journal import Entry
from koog_inspector._runs import Run
from koog_inspector._steps import Step
from koog_inspector._text import PREVIEW, as_text, link_to, preview_of

NewStep = Callable[[Entry, Run, str, str], Step]

_DECIDED = {"approve": "approved", "deny": "denied", "answer": "answered"}


class Calls:
    def __init__(self, new_step: NewStep) -> None:
        self.tools: dict[str, Step] = {}
        """By the call's id."""
        self._new_step = new_step
        self._arguments: dict[str, Any] = {}
        self._undos: dict[str, Step] = {}
        self._waits: dict[tuple[str, str], Step] = {}
        self._started: dict[int, Step] = {}
        """The tools that have started and have no result, unless they were cut off."""

    def name_of(self, id: str) -> str:
        return self.tools[id].title if id in self.tools else "a call"

    def expect(self, id: str, arguments: Any) -> None:
        self._arguments[id] = arguments

    def expect_from(self, message: Mapping[str, Any]) -> None:
        for choice in (message, *message.get("alternatives", ())):
            for part in choice["parts"]:
                if "arguments" in part:
                    self.expect(part["id"], part["arguments"])

    def read_tool(self, entry: Entry, run: Run) -> Step:
        data = entry.data.get("result", entry.data)
        if (step := self.tools.get(data["id"])) is None:
            step = self._new_step(entry, run, "tool", data.get("tool", "Tool"))
            self.tools[data["id"]] = step
        if (arguments := data.get("arguments", self._arguments.pop(data["id"], None))) is not None:
            step.texts["Arguments"] = as_text(arguments)
            step.preview = preview_of(as_text(arguments, None))
        match entry.type:
            case "tool.start":
                step.status = "running"
                if step.id not in self._started:  # else it has waited, and its time goes on
                    self._started[step.id] = step
                    step.start, step.time = run.seconds, entry.time
            case "tool.paused":
                step.status = "waiting"
                for label in "Decision", "Edited arguments":
                    step.texts.pop(label, None)  # an approval that could not be carried out
            case "decision":
                _read_decision(step, data["decision"])
            case "background":
                step.link = link_to(data["session"])
            case _:
                if self._started.pop(step.id, None) and entry.type == "tool.result":
                    step.seconds = run.seconds - step.start
                _read_result(step, data)
        return step

    def read_undo(self, entry: Entry, run: Run) -> Step:
        id = entry.data["id"]
        if (step := self._undos.get(id)) is None:
            step = self._undos[id] = self._new_step(entry, run, "undo", f"Undo {self.name_of(id)}")
        if entry.type == "undo.start":
            step.status = "unknown"
        elif error := entry.data.get("error"):
            step.status = "error"
            step.show("Error", error)
        else:
            step.status = "ok"
        return step

    def read_wait(self, entry: Entry, run: Run) -> Step:
        signal = entry.data.get("signal")
        if (step := self._waits.pop((run.id, entry.path), None)) is None:
            step = self._new_step(entry, run, "wait", f"Wait for {signal}" if signal else "Sleep")
        if entry.type == "wait":
            self._waits[run.id, entry.path] = step
            step.status, step.until = "waiting", entry.data.get("until")
        elif "id" in entry.data:
            step.status = "ok"
            step.show("Signal", as_text(entry.data.get("value")))
        else:
            step.status = "timed_out" if signal else "ok"
        return step

    def pause(self, seq: int) -> None:
        for step in self._started.values():
            step.status, step.changed = "waiting", seq

    def interrupt(self, seq: int) -> None:
        """Nobody knows how long a tool that was cut off has run, so it gets no duration."""
        for step in self._started.values():
            step.status, step.changed = "interrupted", seq
            step.texts["Interrupted"] = "Its run crashed or ended while this call was in progress."
        self._started.clear()

    def end_waits(self, seq: int) -> None:
        for step in self._waits.values():
            step.status, step.changed = "cancelled", seq
        self._waits.clear()

    def forget_after(self, last: int) -> None:
        self.tools = {id: step for id, step in self.tools.items() if step.id <= last}
        self._waits = {key: step for key, step in self._waits.items() if step.id <= last}
        self._started = {id: step for id, step in self._started.items() if id <= last}


def _read_result(step: Step, result: Mapping[str, Any]) -> None:
    step.status = "background" if step.link else result.get("outcome", "ok")
    step.texts["Result"] = result["output"]
    step.files = result.get("attachments", [])
    asked = step.preview.partition(" → ")[0][: PREVIEW // 2]
    step.preview = preview_of(f"{asked} → {result['output'][:PREVIEW]}")


def _read_decision(step: Step, decision: Mapping[str, Any]) -> None:
    kind = next(kind for kind in _DECIDED if kind in decision)
    by = f" by {decision['by']}" if decision.get("by") else ""
    said = "" if kind == "approve" else decision[kind]
    step.status = _DECIDED[kind]
    step.texts["Decision"] = f"{step.status.title()}{by}. {said}".strip()
    step.files = decision.get("attachments", [])
    if "arguments" in decision:
        step.texts["Edited arguments"] = as_text(decision["arguments"])
        step.preview = preview_of(as_text(decision["arguments"], None))
