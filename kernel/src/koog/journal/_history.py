"""Reading entries, in order, into the state that they describe."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from koog.errors import FormatError, KoogError
from koog.journal._decisions import PendingCall
from koog.journal._entry import Entry, check_version
from koog.journal._errors import check_error
from koog.journal._session import TITLE_KEY, Charge, Session, SessionStatus
from koog.journal._transcript import Transcript
from koog.journal._values import load_value
from koog.prompt import Message, ToolResult, Usage
from koog.prompt._part_json import DAMAGE, expect, field, part_from_json

_TITLE_LENGTH = 50
_BEFORE_ADMISSION = ("run.resume", "metadata")  # the time before these is downtime


@attrs.define
class RunRecord:
    """One run. A live run goes on filling the record that was read from its entries."""

    id: str
    input: str | Message = ""
    strategy: str = ""
    number: int = 0
    """Its place among the session's runs, from 1. An edit has none."""
    is_edit: bool = False
    request_id: str | None = None
    status: SessionStatus = SessionStatus.IDLE
    error: str | None = None
    answer: Message | None = None
    is_answer_removed: bool = False
    text: str = ""
    usage: Usage = attrs.Factory(Usage)
    iterations: int = 0
    seconds: float = 0.0
    results: dict[str, ToolResult | None] = attrs.Factory(dict)
    """By call id, in call order."""
    started: set[str] = attrs.Factory(set)
    asked: dict[str, PendingCall] = attrs.Factory(dict)
    storage: dict[str, Any] = attrs.Factory(dict)
    visits: dict[str, int] = attrs.Factory(dict)
    boundary: int = 0
    """The `seq` of the last node boundary that can be restored."""

    def count_reply(self, path: str, reply: Message, *, aside: bool) -> None:
        if not is_interceptors(path):
            self.iterations += 1
            self.text = self.text if aside else reply.text or self.text
        for call in reply.tool_calls:
            self.results[call.id] = None

    def tool_results(self) -> tuple[ToolResult, ...]:
        return tuple([result for result in self.results.values() if result])


def is_interceptors(path: str) -> bool:
    """Whether an interceptor, not the strategy, made the effect at `path`."""
    return "/@" in path


class History:
    """Everything that a session's entries say."""

    def __init__(self, session: str, entries: Iterable[Entry] = ()) -> None:
        self.session = session
        self.transcript = Transcript()
        self.metadata: dict[str, Any] = {}
        self.runs: dict[str, RunRecord] = {}
        self.run_count = 0
        self.current: RunRecord | None = None
        self.call_ids: set[str] = set()
        self.call_places: dict[str, tuple[str, str]] = {}
        """The run and path at which each call was taken up."""
        self.decisions: dict[str, Mapping[str, Any]] = {}
        self.charges: list[Charge] = []
        self.redirect: str | None = None
        self.model = ""
        self.window: int | None = None
        self._unretracted: list[Message] | None = None
        self._clock = 0.0
        for seq, entry in enumerate(entries, 1):
            self._read(seq, entry)

    @property
    def pending(self) -> tuple[PendingCall, ...]:
        """The calls that hold up new input. Cancelling a run closes them."""
        is_cancelled = self.current and self.current.status is SessionStatus.CANCELLED
        return () if is_cancelled else self.undecided

    @property
    def undecided(self) -> tuple[PendingCall, ...]:
        run = self.current
        if run is None or run.status is SessionStatus.COMPLETED:
            return ()
        return tuple([call for id, call in run.asked.items() if id not in self.decisions])

    def to_session(self) -> Session:
        return Session(
            self.session,
            self.current.status if self.current else SessionStatus.IDLE,
            tuple(self.transcript.messages),
            self.pending,
            self.metadata,
            self.transcript.state(self.session, self.model, self.window),
            tuple(self.charges),
            self.current.answer if self.current and not self.current.is_answer_removed else None,
            self.current.error if self.current else None,
        )

    def note_calls(self, messages: Iterable[Message]) -> None:
        self.call_ids.update([call.id for message in messages for call in message.tool_calls])

    def charge(self, run: RunRecord, reply: Message, time: float) -> None:
        self.charges.append(Charge(run.id, reply.model or "", reply.usage, time))
        if reply.usage:
            run.usage += reply.usage

    def _read(self, seq: int, entry: Entry) -> None:
        check_version(entry.version)
        reader = _READERS.get(entry.type)
        if reader is None and ":" not in entry.type:
            raise FormatError(
                f"Session {self.session!r} has an entry of the unknown type {entry.type!r}. "
                "Upgrade koog-kernel. Nothing was changed."
            )
        try:
            if entry.seq != seq:
                raise ValueError(f"entry {entry.seq} stands in its place")
            run = self.runs.get(entry.run) or self.runs.setdefault(entry.run, RunRecord(entry.run))
            if run.status is SessionStatus.RUNNING and entry.type not in _BEFORE_ADMISSION:
                run.seconds += max(entry.time - self._clock, 0)
            self._clock = entry.time
            if reader:
                reader(self, run, entry)
        except (*DAMAGE, KoogError) as error:
            raise FormatError(
                f"Entry {seq} of session {self.session!r} is damaged ({error!r}). "
                "Restore a backup. Nothing was changed."
            ) from error

    def _start(self, run: RunRecord, entry: Entry) -> None:
        given = entry.data["input"]
        run.input = given if isinstance(given, str) else Message.from_json(given)
        self.run_count = run.number = self.run_count + 1
        run.strategy = field(entry.data, "strategy", str)
        run.request_id = field(entry.data, "request_id", str, None)
        text = run.input if isinstance(run.input, str) else run.input.text_content(" ")
        if TITLE_KEY not in self.metadata and (words := text.split(maxsplit=_TITLE_LENGTH)):
            self.metadata[TITLE_KEY] = " ".join(words)[:_TITLE_LENGTH]
        self._unretracted = None
        self._resume(run, entry)

    def _resume(self, run: RunRecord, entry: Entry) -> None:
        self.current, run.status, run.error = run, SessionStatus.RUNNING, None
        self.model = field(entry.data, "model", str)
        self.window = field(entry.data, "window", int, None)
        if self._unretracted is not None:  # the same input is tried again
            self.transcript.replace(self._unretracted)
            self._unretracted = None

    def _end(self, run: RunRecord, entry: Entry) -> None:
        run.status = SessionStatus(entry.data["status"])
        run.error = field(entry.data, "error", str, None)
        for path in field(entry.data, "retry", list, ()):
            expect(path, str)
        if run.status is SessionStatus.COMPLETED:
            answer = load_value(entry.data["answer"], self.transcript.messages, None)
            run.answer = expect(answer, Message)

    def _edit(self, run: RunRecord, entry: Entry) -> None:
        run.is_edit = True
        if self.current and self.current.status is not SessionStatus.COMPLETED:
            self.current = None

    def _node(self, run: RunRecord, entry: Entry) -> None:
        name, _, visit = entry.path.removeprefix("/").rpartition("#")
        if "/" in name:  # inside another node, which is re-entered as a whole
            return
        run.visits[name] = int(visit)
        run.storage |= field(entry.data, "set", dict, {})
        for key in field(entry.data, "removed", list, ()):
            run.storage.pop(key, None)
        if "value" in entry.data:
            load_value(entry.data["value"], self.transcript.messages, run.input)
            run.boundary = entry.seq

    def _model(self, run: RunRecord, entry: Entry) -> None:
        reply = Message.from_json(entry.data["message"])
        if not entry.data.get("unpaid"):
            self.charge(run, reply, entry.time)
        run.count_reply(entry.path, reply, aside="aside" in entry.data)
        self.note_calls((reply, *reply.alternatives))
        if "thread" not in entry.data and not entry.data.get("aside"):
            self.transcript.append_reply(reply)

    def _discarded(self, run: RunRecord, entry: Entry) -> None:
        self.charge(run, Message.from_json(entry.data["message"]), entry.time)

    def _message(self, run: RunRecord, entry: Entry) -> None:
        if "thread" not in entry.data:
            apply_edit(self.transcript, entry, run.input)
            messages = self.transcript.messages
            self.note_calls(messages[-1:] if entry.type == "message" else messages)
            if entry.type == "replace" and self.current and self.current.answer:
                self.current.is_answer_removed = self.current.answer not in messages
            if run.is_edit and entry.type == "message":
                self.transcript.accept()

    def _retract(self, run: RunRecord, entry: Entry) -> None:
        self._unretracted = self.transcript.messages
        self.transcript.retract()

    def _tool_call(self, run: RunRecord, entry: Entry) -> None:
        for key, kind in ("id", str), ("name", str), ("arguments", dict):
            field(entry.data, key, kind)

    def _tool_start(self, run: RunRecord, entry: Entry) -> None:
        run.started.add(id := field(entry.data, "id", str))
        self.call_places[id] = run.id, entry.path

    def _tool_result(self, run: RunRecord, entry: Entry) -> None:
        result = result_of(entry)
        if entry.type == "tool.result":
            self.call_places[result.id] = run.id, entry.path
            run.results[result.id] = result
            run.asked.pop(result.id, None)
        if "thread" not in entry.data and not entry.data.get("aside"):
            self.transcript.add_result(result, overwrite=entry.type == "tool.result")

    def _tool_paused(self, run: RunRecord, entry: Entry) -> None:
        id, tool, kind, prompt = (
            field(entry.data, k, str) for k in ("id", "tool", "kind", "prompt")
        )
        self.call_places[id] = run.id, entry.path
        self.decisions.pop(id, None)
        run.asked[id] = PendingCall(id, tool, field(entry.data, "arguments", dict), kind, prompt)

    def _decision(self, run: RunRecord, entry: Entry) -> None:
        decision = field(entry.data, "decision", dict)
        kind, value = min(decision.items())
        expect(value, {"approve": bool, "deny": str, "answer": str}[kind])
        self.decisions[field(entry.data, "id", str)] = decision

    def _step(self, run: RunRecord, entry: Entry) -> None:
        field(entry.data, "name", str)
        field(entry.data, "value", object)
        field(entry.data, "set", dict, None)
        for key in field(entry.data, "removed", list, ()):
            expect(key, str)

    def _failed(self, run: RunRecord, entry: Entry) -> None:
        check_error(entry.data)

    def _metadata(self, run: RunRecord, entry: Entry) -> None:
        self.metadata |= field(entry.data, "set", dict)

    def _redirect(self, run: RunRecord, entry: Entry) -> None:
        self.redirect = field(entry.data, "to", str)


_READERS: dict[str, Callable[[History, RunRecord, Entry], None]] = {
    "run.start": History._start,
    "run.resume": History._resume,
    "run.end": History._end,
    "edit": History._edit,
    "node": History._node,
    "model": History._model,
    "model.discarded": History._discarded,
    "message": History._message,
    "replace": History._message,
    "retract": History._retract,
    "tool.call": History._tool_call,
    "tool.start": History._tool_start,
    "tool.result": History._tool_result,
    "tool.closed": History._tool_result,
    "tool.paused": History._tool_paused,
    "decision": History._decision,
    "step": History._step,
    "failed": History._failed,
    "metadata": History._metadata,
    "redirect": History._redirect,
}


def result_of(entry: Entry) -> ToolResult:
    result: ToolResult = expect(part_from_json(entry.data["result"]), ToolResult)
    return result


def as_message(input: str | Message) -> Message:
    return Message.user(input) if isinstance(input, str) else input


def apply_edit(transcript: Transcript, entry: Entry, input: str | Message) -> None:
    """Make the change to a transcript that an entry records."""
    if entry.type == "model":
        transcript.append_reply(Message.from_json(entry.data["message"]))
    elif entry.type in ("tool.result", "tool.closed"):
        transcript.add_result(result_of(entry), overwrite=entry.type == "tool.result")
    elif entry.type == "replace":
        old, new = transcript.messages, field(entry.data, "messages", list)
        transcript.replace([old[m] if isinstance(m, int) else Message.from_json(m) for m in new])
    elif entry.data.get("input"):
        transcript.append(as_message(input))
    else:
        transcript.append(Message.from_json(entry.data["message"]))
