"""Turning a stored session into a case."""

from __future__ import annotations

from typing import Any

from koog import Message, Role, SessionStatus, ToolResult
from koog.errors import SessionError
from koog.journal import Sessions
from koog_evals._runs import StoredCall, StoredRun, read_runs


async def case_from_session(
    sessions: Sessions, session: str, *, rubric: str | None = None
) -> dict[str, Any]:
    """Return a session as the JSON of a case, whose tools answer as they did then.

    The case checks that the same calls are made. The session is only read.

    Args:
        sessions: Such as `agent.sessions`.
        session: Its id.
        rubric: Have a judge hold each answer against this, with the stored answer as a reference.
    """
    runs = await read_runs(sessions, session)
    if runs and runs[-1].status in (SessionStatus.RUNNING, SessionStatus.PAUSED):
        runs.pop()  # its record is not whole yet
    if not runs:
        raise SessionError(f"Session {session!r} has no run that has ended, so it makes no case.")

    turns = [_turn(run, rubric) for run in runs]
    case: dict[str, Any] = {"name": session, "source": session}
    if metadata := _given_metadata(runs):
        case["metadata"] = metadata
    case |= turns[0] if len(turns) == 1 else {"turns": turns}
    if all(run.status == SessionStatus.COMPLETED for run in runs):
        case["calls"] = [
            {"tool": each.call.tool, "arguments": each.call.arguments}
            for run in runs
            for each in _outermost_calls(run)
        ]
    else:  # what a run did before it failed is no example, so ask only for an answer
        case["matches"] = r"\S"
    return case


def _given_metadata(runs: list[StoredRun]) -> dict[str, Any]:
    """Return what callers passed to the runs. What a node set, it will set again."""
    given: dict[str, Any] = {}
    for run in runs:
        for entry in run.of_type("metadata"):
            if not entry.path:
                given |= entry.data["set"]
    return {key: value for key, value in given.items() if not key.startswith(("koog:", "koog_"))}


def _turn(run: StoredRun, rubric: str | None) -> dict[str, Any]:
    input = run.input
    turn: dict[str, Any] = {"input": input if isinstance(input, str) else input.to_json()}
    recorded = [_recorded(each, each.result) for each in run.calls if each.result and each.was_made]
    if recorded:
        turn["tools"] = recorded
    if run.status == SessionStatus.COMPLETED:
        turn |= _reference(run)
    if rubric is not None:
        turn["judge"] = rubric
    return turn


def _recorded(stored: StoredCall, result: ToolResult) -> dict[str, Any]:
    call = stored.call
    recorded = {"tool": call.tool, "arguments": call.arguments, "result": result.output}
    if result.is_error:
        recorded["outcome"] = result.outcome.value
    if result.attachments:
        recorded["attachments"] = Message(Role.USER, result.attachments).to_json()["parts"]
    return recorded


def _reference(run: StoredRun) -> dict[str, str]:
    """Return the last thing that the model said in the main conversation."""
    for entry in reversed(run.replies):
        if not entry.data.get("aside") and "thread" not in entry.data:
            return {"reference": Message.from_json(entry.data["message"]).text}
    return {}


def _outermost_calls(run: StoredRun) -> list[StoredCall]:
    """A tool that answers from the record is not entered, so the calls inside it are not made."""
    calls = [each for each in run.calls if each.reached_tool and each.result]
    paths = {each.path for each in calls}

    def is_inside_another(call: StoredCall) -> bool:
        place = call.path.parent
        while place and place not in paths:
            place = place.parent
        return bool(place)

    return [each for each in calls if not is_inside_another(each)]
