"""A stored session, read as a script to act out again."""

import difflib
import json
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from koog import Answer, Approve, Deny, Message, ToolOutput, ToolResult
from koog.journal import Decision, Entry, EntryPath, MemoryStore, Sessions, stored_error


@attrs.define
class Scene:
    """One run, or one edit between runs."""

    entries: list[Entry] = attrs.Factory(list)

    def of_type(self, *types: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.type in types]

    @property
    def input(self) -> str | Message | None:
        given = next((entry.data["input"] for entry in self.of_type("run.start")), None)
        return Message.from_json(given) if isinstance(given, dict) else given

    @property
    def status(self) -> str:
        last = self.of_type("run.start", "run.resume", "run.end")[-1]
        return str(last.data.get("status", "running"))

    def metadata(self) -> dict[str, Any]:
        """What the caller set, as opposed to a node or an interceptor."""
        given = [entry.data["set"] for entry in self.of_type("metadata") if not entry.path]
        return {key: value for each in given for key, value in each.items()}

    def replies(self) -> dict[str, Message]:
        return {e.path: Message.from_json(e.data["message"]) for e in self.of_type("model")}

    def results(self) -> dict[str, ToolResult]:
        return {entry.path: _result(entry) for entry in self.of_type("tool.result")}

    def raise_failure(self, path: str) -> None:
        """Raise the error that the run caught here and went on from, if there was one."""
        for entry in self.of_type("failed"):
            if entry.path == path:
                raise stored_error(entry)

    def decisions(self) -> dict[str, Decision]:
        return {e.data["id"]: _decision(e.data["decision"]) for e in self.of_type("decision")}

    def story(self) -> dict[str, str]:
        """What the code under test contributed, by place."""
        told = {}
        for entry in self.entries:
            if entry.type == "tool.result":
                result = _result(entry)
                told[entry.path] = f"{result.tool} gave ({result.outcome}):\n{result.output}"
            elif entry.type == "tool.paused":
                told[f"{entry.path} (pause)"] = f"{entry.data['tool']} waited for a decision"
            elif entry.type == "model" and not EntryPath(entry.path).is_by_interceptor:
                told[entry.path] = "the model was asked"
            elif (
                entry.type == "message"
                and "message" in entry.data
                and not EntryPath(entry.path).is_by_interceptor
            ):
                told[entry.path] = f"added:\n{Message.from_json(entry.data['message']).text}"
        return told


def scenes(entries: Sequence[Entry]) -> list[Scene]:
    """Group a journal by run. What an edit did is of interest only if it changed something."""
    by_run: dict[str | int, Scene] = {}
    for entry in _not_rewound(entries):
        # An entry outside any run, such as an update of the metadata, stands alone.
        by_run.setdefault(entry.run or entry.seq, Scene()).entries.append(entry)
    return [s for s in by_run.values() if s.of_type("run.start", "message", "replace", "metadata")]


def _not_rewound(entries: Sequence[Entry]) -> list[Entry]:
    kept = []
    kept_up_to = len(entries)
    for entry in reversed(entries):
        if entry.seq <= kept_up_to:
            kept.append(entry)
            if entry.type == "rewind":
                kept_up_to = entry.data["to"]
        elif entry.type == "metadata" and not entry.path:  # it outlasts a rewind of its run
            kept.append(attrs.evolve(entry, run=""))
    return kept[::-1]


async def sessions_until(entries: Sequence[Entry], scene: Scene) -> Sessions:
    """A store whose session `then` is the journal as it stood after `scene`."""
    store = MemoryStore()
    claim = await store.claim("then")
    await claim.append(entries[: scene.entries[-1].seq])
    return Sessions(store)


def difference(then: dict[str, str], now: dict[str, str], normalize: Callable[[str], str]) -> str:
    places = dict.fromkeys([*then, *now])
    old, new = (
        [line for p in places if p in told for line in _lines(p, normalize(told[p]))]
        for told in (then, now)
    )
    return "\n".join(difflib.unified_diff(old, new, "recorded", "now", lineterm=""))


def _lines(place: str, text: str) -> list[str]:
    # Control characters are escaped, since the text is a model's or a tool's.
    lines = [x if x.isprintable() else json.dumps(x) for x in f"{place}: {text}".split("\n")]
    return [lines[0], *[f"    {line}" for line in lines[1:]]]


def _result(entry: Entry) -> ToolResult:
    return Message.from_json({"role": "user", "parts": [entry.data["result"]]}).tool_results[0]


def _decision(stored: dict[str, Any]) -> Decision:
    if "approve" in stored:
        return Approve(arguments=stored.get("arguments"))
    if "deny" in stored:
        return Deny(stored["deny"])
    files = Message.from_json({"role": "user", "parts": stored.get("attachments", [])}).attachments
    return Answer(ToolOutput(stored["answer"], files, stored.get("is_error", False)))
