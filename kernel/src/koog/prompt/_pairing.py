"""The rule that every provider enforces: a call is followed at once by its result."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import attrs

from koog.prompt._message import Message, Role
from koog.prompt._parts import Reasoning, Text, ToolCall, ToolOutcome, ToolResult


def not_run(call: ToolCall) -> ToolResult:
    return ToolResult(call.id, call.tool, "This call was not run.", ToolOutcome.NOT_RUN)


def pair_calls(messages: Sequence[Message]) -> list[Message]:
    """Return the conversation in a form that every provider accepts.

    After a message with calls come its results, one to a message, in call order. A call without a
    result is answered as not run. Results without a call, and empty messages, are left out.
    """
    results: defaultdict[str, deque[Message]] = defaultdict(deque)
    for message in messages:
        for result in message.tool_results:
            alone = len(message.parts) == 1
            results[result.id].append(message if alone else Message(Role.USER, (result,)))
    paired: list[Message] = []
    for message in messages:
        rest = [part for part in message.parts if not isinstance(part, ToolResult)]
        if all(
            isinstance(p, Reasoning) or (isinstance(p, Text) and not p.text.strip()) for p in rest
        ):
            continue
        whole = len(rest) == len(message.parts)
        paired.append(message if whole else attrs.evolve(message, parts=rest))
        for call in message.tool_calls:
            waiting = results[call.id]
            paired.append(waiting.popleft() if waiting else Message(Role.USER, (not_run(call),)))
    return paired


def exchanges(messages: Iterable[Message]) -> list[list[Message]]:
    """Group messages so that cutting between groups never parts a call from its result."""
    groups: list[list[Message]] = []
    for message in messages:
        if groups and message.tool_results:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def keep_last(messages: Iterable[Message], count: int) -> list[Message]:
    """Keep the system messages and at most `count` of the last others, in whole exchanges."""
    kept: list[list[Message]] = []
    for group in reversed(exchanges(messages)):
        if group[0].role is Role.SYSTEM or (count := count - len(group)) >= 0:
            kept.append(group)
    return [message for group in reversed(kept) for message in group]
