"""What a person decides about a pending call."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeAlias

import attrs

from koog._frozen import frozen
from koog.errors import DecisionError
from koog.prompt import Attachment
from koog.prompt._part_json import expect, field, part_from_json, part_to_json
from koog.tools import ToolOutput, to_json


@frozen(kw_only=True)
class Approve:
    """Run the call. `True` says the same, without saying who did."""

    arguments: Mapping[str, Any] | None = None
    """All the arguments to run it with, if not those that the model gave."""
    by: str = ""
    """Who decided. It is stored, and the model is not told."""


@frozen
class Deny:
    """Do not run the call, and tell the model why."""

    reason: str = ""
    by: str = attrs.field(default="", kw_only=True)


@frozen
class Answer:
    """Do not run the call; give the model this value as its result."""

    value: Any
    by: str = attrs.field(default="", kw_only=True)


Decision: TypeAlias = bool | Approve | Deny | Answer


class Outcome(StrEnum):
    APPROVED = "approved"
    DENIED = "denied"
    ANSWERED = "answered"


@frozen
class Ruling:
    """A decision as it is stored. Two that mean the same are equal."""

    outcome: Outcome
    output: ToolOutput = ToolOutput("")
    """The answer, or the reason for a denial."""
    arguments: Mapping[str, Any] | None = None
    by: str = attrs.field(default="", eq=False)

    @classmethod
    def of(cls, decision: Decision) -> Ruling:
        if isinstance(decision, bool):
            return cls(Outcome.APPROVED if decision else Outcome.DENIED)
        if not isinstance(decision, Approve | Deny | Answer):
            raise DecisionError(
                f"A decision is True, False, Approve(…), Deny(…) or Answer(…), not {decision!r}."
            )
        if not isinstance(decision.by, str):
            raise DecisionError(f"by is the name of who decided, not {decision.by!r}.")
        if isinstance(decision, Deny):
            return cls(Outcome.DENIED, ToolOutput(str(decision.reason)), by=decision.by)
        if isinstance(decision, Answer):
            return cls(Outcome.ANSWERED, ToolOutput.of(decision.value), by=decision.by)
        if not isinstance(decision.arguments, Mapping | None):
            raise DecisionError("The arguments of an approval are a mapping of names to values.")
        return cls(Outcome.APPROVED, arguments=to_json(decision.arguments), by=decision.by)

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any]
        if self.outcome is Outcome.APPROVED:
            data = {"approve": True}
        elif self.outcome is Outcome.DENIED:
            data = {"deny": self.output.text}
        else:
            data = {"answer": self.output.text}
        if self.output.is_error:
            data["is_error"] = True
        if self.output.attachments:
            data["attachments"] = [part_to_json(each) for each in self.output.attachments]
        if self.arguments is not None:
            data["arguments"] = self.arguments
        if self.by:
            data["by"] = self.by
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Ruling:
        by = field(data, "by", str, "")
        if "deny" in data:
            return cls(Outcome.DENIED, ToolOutput(field(data, "deny", str)), by=by)
        if "answer" in data:
            parts = [part_from_json(each) for each in field(data, "attachments", list, ())]
            attachments = [expect(each, Attachment) for each in parts]
            is_error = field(data, "is_error", bool, False)
            output = ToolOutput(field(data, "answer", str), attachments, is_error)
            return cls(Outcome.ANSWERED, output, by=by)
        if data["approve"] is not True:
            raise ValueError("an approval is true")
        return cls(Outcome.APPROVED, arguments=field(data, "arguments", dict, None), by=by)


TOO_LATE = Ruling(Outcome.DENIED, ToolOutput("Nobody approved it before its deadline."))
CANCELLED = Ruling(Outcome.DENIED, ToolOutput("The run was cancelled."))
