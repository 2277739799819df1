"""Where a run is checked, and what a verdict does there. Subclasses give the verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from enum import StrEnum, auto
from functools import partial
from typing import Any, TypeAlias

import attrs

from koog import (
    Attachment,
    Interceptor,
    Message,
    Role,
    RunContext,
    ToolCall,
    ToolResult,
    TurnResult,
)
from koog.graph import value_text
from koog.prompt import MessagePart, Opaque, ToolOutcome
from koog.run import ModelRequest, Proceed, RunRequest, ToolRequest
from koog_routing._holding import ask_holding_back
from koog_routing._verdicts import Block, GuardrailBlocked, Retry


class Stage(StrEnum):
    INPUT = auto()
    OUTPUT = auto()
    TOOL_CALL = auto()
    TOOL_RESULT = auto()


Subject: TypeAlias = Message | ToolCall | ToolResult
Verdict: TypeAlias = str | dict[str, Any] | Retry | Block | None
"""New text, a call's new arguments, an objection, or `None` to let it pass."""
Judge: TypeAlias = Callable[[Stage, Any], Awaitable[Verdict]]


class _Rejected(Exception):
    """A reply that the model should write again."""

    def __init__(self, reason: str, draft: str, call: ToolCall | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.draft = draft
        self.call = call

    def feedback(self) -> list[Message]:
        note = "That reply was not delivered, and no tool was run."
        if self.call:
            note += f" It called {self.call.tool} with {value_text(self.call.arguments)}."
        draft = [Message.assistant(self.draft)] if self.draft.strip() else []
        return [*draft, Message.note(f"{note}\n{self.reason}\nReply again.")]


class Guard(Interceptor, ABC):
    """Checks things before the journal stores them, so that what it refuses is never in there."""

    def __init__(self, stages: Collection[Stage], *, hold_stream: bool, max_retries: int) -> None:
        self._stages = stages
        self._holds_stream = hold_stream
        self._max_retries = max_retries

    @abstractmethod
    def _judge_at(self, context: RunContext) -> Judge:
        """Return what gives the verdicts at this place. It passes stages that it does not check."""

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        """Check the input, and an answer that is not a model's reply."""
        context = request.context
        judge = self._judge_at(context)
        if not request.resumed:  # stored input has passed already
            request = _with_input(request, await _checked(judge, Stage.INPUT, request.input))
        result = await proceed(request)
        if not result.text.strip() or _was_replied(result.text, context):
            return result
        return attrs.evolve(result, message=await _checked(judge, Stage.OUTPUT, result.message))

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Check the reply's text and calls, and ask again if a verdict says so."""
        checks_replies = Stage.OUTPUT in self._stages or Stage.TOOL_CALL in self._stages
        if not (checks_replies and _may_join_the_conversation(request)):
            return await proceed(request)
        review = partial(_review, self._judge_at(request.context))
        retries_left = self._max_retries
        while True:
            try:
                if self._holds_stream:
                    return await ask_holding_back(request, proceed, review)
                return await review(await proceed(request))
            except _Rejected as rejected:
                if not retries_left:
                    raise GuardrailBlocked(rejected.reason) from None
                retries_left -= 1
                messages = [*request.prompt.messages, *rejected.feedback()]
                request = request.replace(prompt=attrs.evolve(request.prompt, messages=messages))

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        """Check a call that no reply holds, such as a script's, and check every result."""
        judge = self._judge_at(request.context)
        call = request.call
        if Stage.TOOL_CALL in self._stages and not _was_in_a_reply(call, request.context):
            call = _call_after(await judge(Stage.TOOL_CALL, call), call)
        result = await proceed(request.replace(call=call))
        match await judge(Stage.TOOL_RESULT, result):
            case Block(reason) | Retry(reason):
                return _withheld(result, reason)
            case str(text):
                return attrs.evolve(result, output=text)
        return result


async def _checked(judge: Judge, stage: Stage, message: Message) -> Message:
    """Check a message that no model can be asked for again."""
    match await judge(stage, message):
        case Block(reason) | Retry(reason):
            raise GuardrailBlocked(reason)
        case str(text):
            return with_text(message, text, message.tool_calls)
    return message


async def _review(judge: Judge, reply: Message) -> Message:
    text = reply.text
    match await judge(Stage.OUTPUT, reply) if text.strip() else None:
        case Block(reason):
            raise GuardrailBlocked(reason)
        case Retry(reason):
            raise _Rejected(reason, reply.text)
        case str(rewritten):
            text = rewritten

    calls = []
    for call in reply.tool_calls:
        verdict = await judge(Stage.TOOL_CALL, call)
        if isinstance(verdict, Retry):
            raise _Rejected(verdict.reason, reply.text, call)
        calls.append(_call_after(verdict, call))

    if text != reply.text or tuple(calls) != reply.tool_calls:
        reply = with_text(reply, text, calls)
    others = tuple([await _review(judge, each) for each in reply.alternatives])
    return attrs.evolve(reply, alternatives=others)


def _call_after(verdict: Verdict, call: ToolCall) -> ToolCall:
    match verdict:
        case Block(reason) | Retry(reason):
            # The kernel runs no call that has a problem, and gives the model that as its result.
            return ToolCall(call.id, call.tool, {}, f"The call was blocked. {reason}")
        case dict(arguments):
            return attrs.evolve(call, arguments=arguments)
    return call


def _withheld(result: ToolResult, reason: str) -> ToolResult:
    if result.is_error:
        return ToolResult(
            result.id, result.tool, f"The error is withheld. {reason}", result.outcome
        )
    text = f"The tool ran, but its result is withheld. {reason}"
    return ToolResult(result.id, result.tool, text, ToolOutcome.ERROR)


def with_text(message: Message, text: str, calls: Collection[ToolCall]) -> Message:
    """Reasoning, citations and a provider's own data may repeat what was taken out, so they go.

    What is left looks like another provider's reply, which every client can send.
    """
    parts: list[MessagePart | str] = [text] if text else []
    parts += [part for part in message.parts if _outlasts_a_rewrite(part)]
    parts += [attrs.evolve(call, provider_data=None) for call in calls]
    return attrs.evolve(message, parts=parts)


def _outlasts_a_rewrite(part: MessagePart) -> bool:
    if isinstance(part, Opaque) and part.provider_data:
        # A plugin's own mark, such as the tools that a script may call. No model wrote it.
        return part.provider_data.provider.startswith("koog-")
    return isinstance(part, Attachment | ToolResult)


def _with_input(request: RunRequest, checked: Message) -> RunRequest:
    if checked is request.input:
        return request
    context = request.context
    if request.delegated and request.input in context.messages:
        # After a handoff, the first agent has put the input in the transcript already.
        context.replace_messages(
            checked if each == request.input else each for each in context.messages
        )
        return request
    return request.replace(input=checked)


def _may_join_the_conversation(request: ModelRequest) -> bool:
    """Summaries and critiques do not. A strategy that picks among choices asks for them aside."""
    has_choices = (request.prompt.params.number_of_choices or 1) > 1
    return not request.aside or bool(request.tools) or has_choices


def _last_reply(context: RunContext) -> Message | None:
    replies = (each for each in reversed(context.messages) if each.role is Role.ASSISTANT)
    reply = next(replies, None)
    return reply if reply and reply.model else None  # without a model, a node made it up


def _was_replied(text: str, context: RunContext) -> bool:
    reply = _last_reply(context)
    return reply is not None and reply.text == text


def _was_in_a_reply(call: ToolCall, context: RunContext) -> bool:
    reply = _last_reply(context)
    return reply is not None and call in reply.tool_calls
