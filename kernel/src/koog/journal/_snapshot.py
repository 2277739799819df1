"""A session's state between two runs, as text. It is a cache: the entries can always make it again.

A snapshot is taken just before a run starts. So the entries after it hold the whole of the latest
run, and it needs only an outline of the run before.
"""

from __future__ import annotations

import json
import zlib
from typing import Any

import attrs

from koog._support import get_logger
from koog.journal._changes import BackgroundBegun
from koog.journal._run_record import RunRecord
from koog.journal._session import Charge
from koog.journal._spending import Totals
from koog.journal._state import State
from koog.journal._status import SessionStatus
from koog.journal._transcript import Transcript, dump_message, load_message
from koog.prompt import Usage

_VERSION = 2
"""Raise it when the form changes. A snapshot in another form is not used, and is soon replaced."""

# The parts of a state that are JSON as they stand.
_PLAIN = (
    *("seq", "time", "metadata", "parents", "continues", "redirect", "agent", "model", "window"),
    *("run_count", "last_reply", "is_refused"),
)
_PLAIN_IN_RUN = ("id", "first_seq", "started_at", "request_id", "error", "is_answer_removed")


def dump_snapshot(state: State) -> str:
    spending = state.spending
    data = {name: getattr(state, name) for name in _PLAIN}
    data["transcript"] = state.transcript.to_json()
    data["current"] = _dump_run(state.current) if state.current else None
    data["background"] = [call.to_json() for call in state.background.values()]
    for name in ("inherited", "earlier", "recent"):
        data[name] = [_dump_charge(charge) for charge in getattr(spending, name)]
    body = json.dumps(data, separators=(",", ":"))
    return f"{_header(body)} {body}"


def load_snapshot(session: str, snapshot: str) -> State | None:
    header, _, body = snapshot.partition(" ")
    if header != _header(body):
        get_logger("journal").warning("a snapshot is unusable, and is made again", session=session)
        return None
    data = json.loads(body)
    state = State(session)
    for name in _PLAIN:
        setattr(state, name, data[name])
    state.transcript = Transcript.from_json(data["transcript"])
    if data["current"]:
        state.current = _load_run(data["current"])
    for call in map(BackgroundBegun.from_json, data["background"]):
        state.background[call.id] = call
    state.spending.inherited = Totals(map(_load_charge, data["inherited"]))
    state.spending.earlier = Totals(map(_load_charge, data["earlier"]))
    state.spending.recent = [_load_charge(each) for each in data["recent"]]
    return state


def _header(body: str) -> str:
    return f"{_VERSION}:{zlib.crc32(body.encode(errors='replace')):08x}"


def _dump_run(run: RunRecord) -> dict[str, Any]:
    data = {name: getattr(run, name) for name in _PLAIN_IN_RUN}
    data["status"] = run.status.value
    data["answer"] = dump_message(run.answer) if run.answer else None
    data["started"] = sorted(run.started)
    return data


def _load_run(data: dict[str, Any]) -> RunRecord:
    run = RunRecord(**{name: data[name] for name in _PLAIN_IN_RUN})
    run.status = SessionStatus(data["status"])
    run.answer = load_message(data["answer"]) if data["answer"] else None
    run.started = set(data["started"])
    return run


def _dump_charge(charge: Charge) -> dict[str, Any]:
    return {**attrs.asdict(charge, recurse=False), "usage": charge.usage and charge.usage.to_json()}


def _load_charge(data: dict[str, Any]) -> Charge:
    return Charge(**{**data, "usage": data["usage"] and Usage.from_json(data["usage"])})
