"""What the strategies share: taking input, checking options, and consulting a model."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, TypeAlias, TypeVar

import attrs

from koog import (
    AIAgent,
    ConfigError,
    LLMClient,
    LLModel,
    Message,
    Prompt,
    Role,
    RunContext,
    StructuredSchema,
)
from koog.graph import request_structured, value_text
from koog.plugins import Bounds

T = TypeVar("T")


Count: TypeAlias = Annotated[int, Bounds(ge=1)]


def check_text(name: str, value: str) -> None:
    if not value.strip():
        raise ConfigError(f"{name} must be text that is not blank, not {value!r}.")


def take_input(session: RunContext, value: object) -> None:
    """Add a strategy's input to the transcript. After a handoff it is `None`: there already."""
    if isinstance(value, Message) and value.role is not Role.ASSISTANT:
        session.append(value)
    elif (text := value_text(value)).strip():
        session.append(text)
    elif value is not None:
        raise ConfigError(f"The input to {session.path} is empty. Give the agent a task.")


def list_tools(context: RunContext) -> str:
    """Describe the agent's tools, for a request that may not call them."""
    tools = filter(None, map(context.get_tool, context.tool_names))
    lines = [f"- {tool.name}: {tool.descriptor.description}" for tool in tools]
    return "\n".join(["These tools will be at hand:", *lines]) if lines else ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


@attrs.frozen
class Adviser:
    """A model that is consulted outside the transcript."""

    client: LLMClient | None = None
    """Serves `model`. Without one, the agent's client or the provider's plugin does."""
    model: str | LLModel | None = None
    """Inside a run, `None` is the agent's model."""
    max_fixes: int = attrs.field(default=2, kw_only=True)
    """How often a reply that cannot be read is asked for again, before `StructuredOutputError`."""

    def __attrs_post_init__(self) -> None:
        # Not `@checked`, which would refuse a model's name as the client without saying the fix.
        if type(self.max_fixes) is not int or self.max_fixes < 0:
            raise ConfigError(
                f"max_fixes must be a whole number from 0 up, not {self.max_fixes!r}."
            )
        if not isinstance(self.client, LLMClient | None):
            raise ConfigError(
                f"The first argument of {type(self).__name__} is an LLMClient. "
                "Name the model with model=."
            )

    def _own_model(self) -> str | LLModel:
        if self.model is None:
            raise ConfigError(f"Outside a run, {type(self).__name__} needs model=.")
        return self.model

    @asynccontextmanager
    async def _within(self, context: RunContext | None) -> AsyncIterator[RunContext]:
        if context is not None:
            yield context
            return
        alone = AIAgent(self.client, model=self._own_model(), max_iterations=self.max_fixes + 1)
        async with alone, alone.edit("alone") as scratch:
            yield scratch

    async def _ask(
        self,
        context: RunContext | None,
        schema: StructuredSchema[T],
        question: str,
        background: Sequence[Message] = (),
    ) -> T:
        prompt = Prompt([*background, Message.note(question)])
        async with self._within(context) as run:
            response = await request_structured(
                run, schema, prompt, max_fixes=self.max_fixes, model=self.model, client=self.client
            )
        return response.value
