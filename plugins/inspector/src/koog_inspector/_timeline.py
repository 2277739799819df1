"""Reading a journal, entry by entry, into the steps and graphs that the page draws."""

from __future__ import annotations

from koog import Usage
from koog.journal import Charge, Entry, EntryPath
from koog_inspector._calls import Calls
from koog_inspector._lanes import Lanes
from koog_inspector._runs import Run
from koog_inspector._steps import Step
from koog_inspector._text import Json, as_text, explain

_OF_TOOLS = ("tool.start", "tool.paused", "tool.result", "tool.closed", "decision", "background")
_NOTES = {
    "replace": "Transcript replaced",
    "retract": "Input retracted",
    "withhold": "Refused content withheld",
    "failed": "Error caught",
    "edit": "Session edited",
    "redirect": "Moved to a new thread",
    "refused": "A message from the inbox was refused",
    "signal.passed": "Signal passed to a background call",
    "background.sent": "Outcome sent to the conversation",
}


class Timeline:
    def __init__(self) -> None:
        self.steps: dict[int, Step] = {}
        self.runs: dict[str, Run] = {}
        self.calls = Calls(self._new)
        self.last: Entry | None = None
        self.created = 0.0
        self._lanes = Lanes()
        self._unanswered: dict[str, Entry] = {}
        """By path, the requests that have no reply yet."""

    @property
    def count(self) -> int:
        return self.last.seq if self.last else 0

    def since(self, seq: int) -> Json:
        return {
            "steps": [step.row() for step in self.steps.values() if step.changed > seq],
            "runs": [run.row() for run in self.runs.values() if run.changed > seq],
        }

    def add(self, entry: Entry) -> None:
        if entry.seq != self.count + 1:  # another request has read it
            return
        self.last, self.created = entry, self.created or entry.time
        if entry.type == "request":
            self._unanswered[entry.path] = entry
        if entry.type in ("metadata", "request", "kept"):
            return
        run = self.runs.get(entry.run) or self.runs.setdefault(
            entry.run, Run(entry.run, entry.time)
        )
        if _may_come_late(entry, run):
            run.origin = entry.time - run.seconds
        run.seconds = max(entry.time - run.origin, run.seconds)
        run.changed = entry.seq
        if step := self._read(entry, run):
            step.changed = entry.seq

    def _read(self, entry: Entry, run: Run) -> Step | None:
        data = entry.data
        match entry.type:
            case "node":
                path = EntryPath(entry.path)
                if path.is_top_level and path.node:
                    run.visit(entry.seq, path.node, is_checkpoint="value" in data)
                return None
            case "tool.call":
                self.calls.expect(data["id"], data["arguments"])
                return None
            case "message" if data.get("input"):
                return None
            case type if type in _OF_TOOLS:
                return self.calls.read_tool(entry, run)
            case "wait" | "wait.end":
                return self.calls.read_wait(entry, run)
            case "undo.start" | "undo.result":
                return self.calls.read_undo(entry, run)
            case "run.start":
                return self._start(entry, run)
            case "run.resume":
                return self._resume(entry, run)
            case "run.end":
                return self._end(entry, run)
            case "model" | "model.discarded":
                return self._reply(entry, run)
            case "rewind":
                return self._rewind(entry, run)
            case "message":
                message = data["message"]
                speaker = "for the model" if message.get("note") else message["role"]
                step = self._new(entry, run, "note", f"Added a message ({speaker})")
                step.read(message)
                self.calls.expect_from(message)
            case "model.cut":
                step = self._new(entry, run, "model", "Reply cut short")
                step.status, step.request = "cancelled", self._last_request()
                step.show("Text", data["text"])
            case "step":
                step = self._new(entry, run, "step", data["name"])
                step.show("Value", as_text(data["value"]))
            case _:
                step = self._new(entry, run, "note", _NOTES.get(entry.type, entry.type))
                if data:
                    step.texts["Data"] = as_text(data)
        return step

    def _new(self, entry: Entry, run: Run, kind: str, title: str) -> Step:
        lanes = self._lanes.around(entry)
        order = [*[lane.first for lane in lanes], entry.seq]
        if kind in ("tool", "undo") and (own := self._lanes.at(entry)):
            own.name = title
            lanes.pop()
        inside = [lane.name for lane in lanes]
        place = entry.seq, run.id, entry.path
        step = Step(*place, kind, title, entry.time, run.seconds, run.checkpoint, order, inside)
        return self.steps.setdefault(step.id, step)

    def _start(self, entry: Entry, run: Run) -> Step:
        self.calls.interrupt(entry.seq)  # an unfinished run is left behind
        self.calls.end_waits(entry.seq)
        self._unanswered.clear()
        data = entry.data
        run.strategy, run.graph = data["strategy"], data.get("graph") or {}
        outcome_of = data.get("outcome_of")
        title = f"Outcome of {self.calls.name_of(outcome_of)}" if outcome_of else "Input"
        step = self._new(entry, run, "input", title)
        if isinstance(data["input"], str):
            step.show("Text", data["input"])
        else:
            step.read(data["input"])
            self.calls.expect_from(data["input"])
        return step

    def _resume(self, entry: Entry, run: Run) -> Step:
        title = "Resumed"
        if not run.has_ended:
            self.calls.interrupt(entry.seq)
            title = "Resumed after a crash"
        run.has_ended = False
        return self._new(entry, run, "note", title)

    def _end(self, entry: Entry, run: Run) -> Step:
        status = entry.data["status"]
        run.has_ended = True
        if status == "paused":
            self.calls.pause(entry.seq)
        else:
            self.calls.interrupt(entry.seq)
        if status == "cancelled":
            self.calls.end_waits(entry.seq)
        step = self._new(entry, run, "end", status.replace("_", " ").capitalize())
        step.status = status
        if status == "failed":
            step.request = self._last_request()
        if error := entry.data.get("error"):
            step.show("Error", explain(error))
        return step

    def _reply(self, entry: Entry, run: Run) -> Step:
        data, message = entry.data, entry.data["message"]
        step = self._new(entry, run, "model", message.get("model") or "Model")
        step.read(message)
        if entry.type == "model.discarded":
            step.status, step.request = "discarded", self._unanswered.get(entry.path)
        else:
            step.request = self._unanswered.pop(entry.path, None)
        if not data.get("unpaid"):
            usage = None if step.usage is None else Usage.from_json(step.usage)
            time = data.get("time", entry.time)
            step.charge = Charge(run.id, step.title, usage, time, data.get("calls", 1))
        if (seconds := data.get("seconds")) is not None:
            step.seconds, step.start = seconds, max(step.start - seconds, 0)
        self.calls.expect_from(message)
        return step

    def _last_request(self) -> Entry | None:
        return max(self._unanswered.values(), key=lambda entry: entry.seq, default=None)

    def _rewind(self, entry: Entry, run: Run) -> Step:
        """Mark what a rewind has dropped. It stays in view, since it did happen."""
        last = entry.data["to"]
        later = [step for step in self.steps.values() if step.id > last and step.kind != "undo"]
        dropped = [step for step in later if step.status != "rewound"]
        for step in dropped:
            step.status, step.checkpoint, step.changed = "rewound", None, entry.seq
            if step.kind == "end":  # which shows its title in the place of a status
                step.kind = "note"
        self.calls.forget_after(last)
        self._lanes.forget_after(last)
        for each in self.runs.values():
            if each.changed > last:
                each.forget_after(last)
                each.changed = entry.seq
        run.has_ended = True
        step = self._new(entry, run, "note", "Rewound")
        turns = sum(each.kind == "input" for each in dropped)
        step.show("Dropped", f"Turns dropped: {turns}. Steps dropped: {len(dropped)}.")
        if note := entry.data.get("note"):
            step.texts["Told to the model"] = note
        return step


def _may_come_late(entry: Entry, run: Run) -> bool:
    """Whether the time before this entry may be time in which the run did not work."""
    is_set_aside = entry.type == "run.end" and entry.data["status"] == "set_aside"
    return run.has_ended or is_set_aside or entry.type in ("run.resume", "rewind", "tool.closed")
