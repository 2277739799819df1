"""Calls that wait for a person, and what the person decides."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs

from koog.errors import DecisionError
from koog.prompt._part_json import part_to_json
from koog.tools import ToolOutput


@attrs.frozen
class PendingCall:
    """A tool call that has not run, because it waits for a decision."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: str = "approval"
    prompt: str = ""
    """What to ask the person."""


@attrs.frozen
class Deny:
    """Do not run the call, and tell the model why."""

    reason: str = ""


@attrs.frozen
class Answer:
    """Do not run the call; give the model this value as its result."""

    value: Any


Decision: TypeAlias = bool | Deny | Answer


def decision_to_json(decision: Decision) -> dict[str, Any]:
    if decision is True:
        return {"approve": True}
    if decision is False or isinstance(decision, Deny):
        return {"deny": "" if decision is False else str(decision.reason)}
    if isinstance(decision, Answer):
        output = ToolOutput.of(decision.value)
        stored: dict[str, Any] = {"answer": output.text}
        if output.is_error:
            stored["is_error"] = True
        if output.attachments:
            stored["attachments"] = [part_to_json(each) for each in output.attachments]
        return stored
    raise DecisionError(f"A decision is True, False, Deny(…) or Answer(…), not {decision!r}.")
