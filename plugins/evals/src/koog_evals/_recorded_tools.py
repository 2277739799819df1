"""The interceptor that keeps an evaluated agent from its tools, and answers for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from koog import Interceptor, Tool, ToolCall, ToolResult
from koog.errors import RunInterrupted, ValidationError
from koog.prompt import ToolOutcome
from koog.run import Proceed, ToolRequest
from koog.tools import to_json
from koog_evals._case import RecordedCall
from koog_evals._checks import fits, show_call
from koog_evals._runs import ANSWERED, StoredRun
from koog_evals._text import suggestion


class NotRecorded(RunInterrupted):
    """The agent has left the record. As an interruption, this passes through tools."""


def is_allowed(tool: str, allowed: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in allowed)


class RecordedTools(Interceptor):
    """Innermost, so that the agent's own interceptors are under test too. It serves one session.

    Only the call of an allowed tool gets past it. So no other tool is entered, asks for an
    approval, waits or is sent to the background, and that holds for a sub-agent's tools as well.
    """

    def __init__(
        self, recorded: Sequence[RecordedCall], allowed: Sequence[str], so_far: Sequence[StoredRun]
    ) -> None:
        self.turn = 0
        self._recorded = recorded
        self._allowed = allowed
        self._used_by: dict[int, str] = {
            entry.data["index"]: entry.data["id"]
            for run in so_far
            for entry in run.of_type(ANSWERED)
        }
        """The id of the call that each recorded one has answered, by its index."""

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        call = request.call
        tool = request.tool
        mistake = _mistake_in(request)
        index = self._find(call, tool) if tool and not mistake else None
        if index is not None:
            self._used_by[index] = call.id
            request.context.record(ANSWERED, {"id": call.id, "index": index})
            return self._recorded[index].result
        if is_allowed(call.tool, self._allowed):
            return await proceed(request)
        if mistake:
            return ToolResult(call.id, call.tool, mistake, ToolOutcome.ERROR)
        raise NotRecorded(
            f"It called {show_call(call)}, and the case has no result for that. If the call is "
            'right, add it to the case\'s "tools", or allow the tool to run.'
        )

    def _find(self, call: ToolCall, tool: Tool) -> int | None:
        """Return the index of the recorded call that answers, from the nearest turn that has one.

        Each answers once, so that a second refund is not taken for the first. The last of them
        answers again if that can do no harm, or if it was written for any arguments.
        """
        by_distance: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, each in enumerate(self._recorded):
            is_same = each.arguments is None or fits(call.arguments, each.arguments, exactly=True)
            if each.result.tool == call.tool and is_same:
                by_distance[self._distance_to(each.turn)].append(index)

        for _, indices in sorted(by_distance.items()):
            # Exact arguments come before any.
            indices.sort(key=lambda index: self._recorded[index].arguments is None)
            for index in indices:
                if self._used_by.get(index, call.id) == call.id:  # a resume asks again
                    return index
            if tool.idempotent or self._recorded[indices[-1]].arguments is None:
                return indices[-1]
        return None

    def _distance_to(self, turn: int | None) -> tuple[int, int]:
        """This turn is nearest. Then come the whole case, earlier turns, and later ones."""
        if turn == self.turn:
            return 0, 0
        if turn is None:
            return 1, 0
        return (2 if turn < self.turn else 3), abs(turn - self.turn)


def _mistake_in(request: ToolRequest) -> str | None:
    """Say what the kernel would tell the model of a call that cannot run, so it can try again."""
    call = request.call
    if call.problem:
        return call.problem
    if request.tool is None:
        return (
            f"There is no tool {call.tool!r}. {suggestion(call.tool, request.context.tool_names)}"
        )
    try:
        request.tool.parse(to_json(call.arguments))
    except ValidationError as error:
        return f"The arguments are invalid, so the tool was not run. {error}"
    return None
