"""What a person decides about a pending call."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeAlias

import attrs

from koog.errors import DecisionError
from koog.prompt import Attachment
from koog.prompt._part_json import expect, field, part_from_json, part_to_json
from koog.tools import ToolOutput


@attrs.frozen
class Deny:
    """Do not run the call, and tell the model why."""

    reason: str = ""


@attrs.frozen
class Answer:
    """Do not run the call; give the model this value as its result."""

    value: Any


Decision: TypeAlias = bool | Deny | Answer


class Outcome(StrEnum):
    APPROVED = "approved"
    DENIED = "denied"
    ANSWERED = "answered"


@attrs.frozen
class Ruling:
    """A decision as it is stored. Two that mean the same are equal."""

    outcome: Outcome
    output: ToolOutput = ToolOutput("")  # noqa: RUF009
    """The answer, or the reason for a denial."""

    @classmethod
    def of(cls, decision: Decision) -> Ruling:
        if decision is True:
            return cls(Outcome.APPROVED)
        if decision is False:
            return cls(Outcome.DENIED)
        if isinstance(decision, Deny):
            return cls(Outcome.DENIED, ToolOutput(str(decision.reason)))
        if isinstance(decision, Answer):
            return cls(Outcome.ANSWERED, ToolOutput.of(decision.value))
        raise DecisionError(f"A decision is True, False, Deny(…) or Answer(…), not {decision!r}.")

    def to_json(self) -> dict[str, Any]:
        if self.outcome is Outcome.APPROVED:
            return {"approve": True}
        if self.outcome is Outcome.DENIED:
            return {"deny": self.output.text}
        data: dict[str, Any] = {"answer": self.output.text}
        if self.output.is_error:
            data["is_error"] = True
        if self.output.attachments:
            data["attachments"] = [part_to_json(each) for each in self.output.attachments]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Ruling:
        if "deny" in data:
            return cls(Outcome.DENIED, ToolOutput(field(data, "deny", str)))
        if "answer" in data:
            parts = [part_from_json(each) for each in field(data, "attachments", list, ())]
            attachments = [expect(each, Attachment) for each in parts]
            is_error = field(data, "is_error", bool, False)
            output = ToolOutput(field(data, "answer", str), attachments, is_error)
            return cls(Outcome.ANSWERED, output)
        if data["approve"] is not True:
            raise ValueError("an approval is true")
        return cls(Outcome.APPROVED)
