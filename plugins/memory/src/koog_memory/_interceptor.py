"""Recalling before a run, and learning after it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

import attrs

from koog import Interceptor, Message, Role, TurnResult, get_logger
from koog.errors import ModelError
from koog.plugins import checked
from koog.run import ModelRequest, Proceed, RunRequest
from koog_memory._memory import AgentMemory, now

_recalled: ContextVar[Mapping[object, str]] = ContextVar("recalled", default=MappingProxyType({}))


@checked
class MemoryInterceptor(Interceptor):
    """Shows the model the owner's facts, and learns new ones from what the user wrote.

    The facts are added to each request as user data. They are in neither the transcript nor the
    journal, so they never pile up, and an erased fact is gone from the next run.

    Args:
        memory: The facts.
        recall: Whether to show them.
        extract: Whether to learn new ones. That costs one more model call in each run.
    """

    def __init__(self, memory: AgentMemory, *, recall: bool = True, extract: bool = True) -> None:
        self._memory, self._recalls, self._extracts = memory, recall, extract

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        context, memory = request.context, self._memory
        memory._owner_of(context)  # without one, fail before anything is paid for
        # A sub-agent's input was written by a model, not by the user.
        extracts = self._extracts and not request.delegated
        # Journalled, so that a run resumed next week does not overwrite what was told since.
        told = await context.step("time", now)
        text = await memory._recall(context) if self._recalls else ""
        token = _recalled.set({**_recalled.get(), self: text})
        try:
            result = await proceed(request)
        finally:
            _recalled.reset(token)
        if not extracts:
            return result
        question = _question_before(request.input, context.messages)
        try:
            await memory._extract(context, request.input.text, told, question)
        except ModelError as error:  # the answer is good, and the user should have it
            get_logger("memory").warning("could not extract facts", error=type(error).__name__)
            context.emit("memory.extraction_failed", str(error))
        return attrs.evolve(result, usage=context.usage)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        # Not in asides: a summary would carry the facts into the transcript.
        if request.aside or not (text := _recalled.get().get(self)):
            return await proceed(request)
        messages = list(request.prompt.messages)
        at = next((n for n, m in enumerate(messages) if m.role is not Role.SYSTEM), len(messages))
        if at < len(messages) and messages[at].role is Role.USER and not messages[at].tool_results:
            messages[at] = Message(Role.USER, (text, *messages[at].parts))  # roles still alternate
        else:
            messages.insert(at, Message.note(text))
        return await proceed(
            request.replace(prompt=attrs.evolve(request.prompt, messages=messages))
        )

    async def aclose(self) -> None:
        """Close what the memory opened."""
        await self._memory.aclose()


def _question_before(input: Message, messages: Sequence[Message]) -> str:
    for at in range(len(messages) - 1, 0, -1):
        if messages[at] == input:
            return messages[at - 1].text if messages[at - 1].role is Role.ASSISTANT else ""
    return ""
