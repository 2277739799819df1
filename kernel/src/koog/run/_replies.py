"""Checking and mending a model's reply before it is kept."""

from __future__ import annotations

import os
from collections.abc import Callable

import attrs

from koog.errors import ModelRefused, OutputTruncated, ResponseError
from koog.journal._path import is_usable_call_id
from koog.prompt import FinishReason, Message, MessagePart, ToolCall

MAX_CALLS_IN_A_REPLY = 1000

_CUT_OFF = (
    "The call was cut off by the output limit before its arguments were complete, so it was not "
    "run. Call it again with less text, or in several parts."
)


def defect_of(reply: Message) -> Exception | None:
    """Return the error that keeps this reply from being used, if there is one."""
    who = reply.model or "The model"
    reason = reply.finish_reason
    calls = len(reply.tool_calls)
    if reason in (FinishReason.REFUSAL, FinishReason.CONTENT_FILTER):
        return ModelRefused(f"{who} gave no answer ({reason}). Rephrase the request.", reply=reply)
    if reason == FinishReason.LENGTH and not calls:
        text = f"{who} was cut off at its output limit. Raise max_tokens, or ask for less."
        return OutputTruncated(text, reply=reply)
    if calls > MAX_CALLS_IN_A_REPLY:
        return ResponseError(
            f"{who} made {calls:,} tool calls in one reply, and the limit is "
            f"{MAX_CALLS_IN_A_REPLY:,}. None was run. Ask for the work in smaller parts."
        )
    return None


def best_of(choices: list[Message]) -> Message:
    """Return the first usable choice, with the other usable ones as its alternatives."""
    usable = [each for each in choices if defect_of(each) is None] or choices[:1]
    return attrs.evolve(usable[0], usage=choices[0].usage, alternatives=tuple(usable[1:]))


def refuse_hidden(reply: Message, hidden: set[str]) -> Message:
    """Keep the tools that a request did not offer from being run."""
    if not hidden:
        return reply

    def refuse(call: ToolCall, _reply: Message) -> ToolCall:
        if call.tool not in hidden:
            return call
        return attrs.evolve(call, problem=f"The tool {call.tool!r} is not available at this point.")

    return _map_calls(reply, refuse)


def repair_calls(reply: Message, is_taken: Callable[[str], bool]) -> Message:
    """Give each call a name and an id that is unique in the session, and mark one that was cut."""
    seen: set[str] = set()

    def repair(call: ToolCall, within: Message) -> ToolCall:
        is_last = call is within.parts[-1]
        if not is_usable_call_id(call.id) or call.id in seen or is_taken(call.id):
            call = attrs.evolve(call, id=f"call_{os.urandom(10).hex()}")
        seen.add(call.id)
        if not call.tool.strip():
            call = attrs.evolve(call, tool="unnamed", problem="The call names no tool.")
        if within.finish_reason == FinishReason.LENGTH and (call.problem or is_last):
            call = attrs.evolve(call, arguments={}, problem=_CUT_OFF)
        return call

    return _map_calls(reply, repair)


def _map_calls(reply: Message, change: Callable[[ToolCall, Message], ToolCall]) -> Message:
    """Change each call, in the alternatives too. A reply that needs no change stays itself."""
    parts: list[MessagePart] = [
        change(part, reply) if isinstance(part, ToolCall) else part for part in reply.parts
    ]
    others = tuple([_map_calls(each, change) for each in reply.alternatives])
    if tuple(parts) == reply.parts and others == reply.alternatives:
        return reply
    return attrs.evolve(reply, parts=parts, alternatives=others)
