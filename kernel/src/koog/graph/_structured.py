"""Typed answers: asking for them, finding them in a reply, and having them fixed."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, TypeVar, cast, overload

import attrs

from koog._frozen import frozen
from koog._loops import resolved
from koog._support import require
from koog.errors import ConfigError, StructuredOutputError, ValidationError
from koog.graph._find_json import find_json
from koog.llm import LLMClient, LLModel, resolve_model
from koog.llm._adapt import has_native_schemas
from koog.prompt import LLMParams, Message, Prompt, Schema
from koog.run import RunContext
from koog.run._attempt import ended_the_run_before
from koog.tools import ToolParameterType, check_json, from_json, json_schema
from koog.tools._validate import judge_for

T = TypeVar("T")


def _as_it_is(value: Any) -> Any:
    return value


def _as_schema(schema: Mapping[str, Any] | ToolParameterType) -> Mapping[str, Any]:
    if isinstance(schema, ToolParameterType):
        return schema.to_json_schema()
    require(schema, Mapping, "A schema")
    try:
        json.dumps(dict(schema))
    except TypeError as error:
        raise ConfigError(f"This is no JSON Schema ({error}). Pass a type, or JSON.") from error
    return schema


@frozen(eq=False)
class _FromType:
    """Parses by a type, which checks the value itself. It may take more than its schema says."""

    hint: Any

    def __call__(self, value: Any) -> Any:
        return from_json(value, self.hint)


@contextmanager
def _asking_for_a_fix() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError) as error:
        raise ValidationError(str(error)) from error


async def _parse_later(parsing: Awaitable[T]) -> T:
    with _asking_for_a_fix():
        return await parsing


@frozen
class StructuredSchema(Generic[T]):
    """The JSON Schema that a reply must match, and the function that makes a value of it.

    `parse` gets JSON that fits the schema, and may raise `ValueError` to ask for a fix. It may be
    async, and then what `read` returns must be awaited.
    """

    name: str
    schema: Mapping[str, Any] = attrs.field(converter=_as_schema)
    parse: Callable[[Any], T] = _as_it_is

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.parse, _FromType):
            judge_for(self.schema)  # refuse a schema that cannot be enforced, now

    @overload
    @staticmethod
    def of(output: type[T] | StructuredSchema[T]) -> StructuredSchema[T]: ...
    @overload
    @staticmethod
    def of(output: Any) -> StructuredSchema[Any]: ...
    @staticmethod
    def of(output: Any) -> StructuredSchema[Any]:
        """Make one from a type or from a JSON Schema."""
        if isinstance(output, StructuredSchema):
            return output
        if isinstance(output, Mapping | ToolParameterType):
            return StructuredSchema("answer", output)
        name = re.sub(r"[^A-Za-z0-9_-]", "_", getattr(output, "__name__", "answer"))[:64]
        return StructuredSchema(name, json_schema(output), _FromType(output))

    def read(self, text: str) -> T:
        """Find the value in a reply, even inside a fence or chatter, or raise `ValidationError`."""
        value = self._unwrapped(find_json(text))
        if not isinstance(self.parse, _FromType):
            check_json(value, self.schema)
        with _asking_for_a_fix():
            parsed = self.parse(value)
        return cast(T, _parse_later(parsed)) if inspect.isawaitable(parsed) else parsed

    @property
    def _is_wrapped(self) -> bool:
        return self.schema.get("type") != "object"  # providers want an object at the root

    def _unwrapped(self, value: Any) -> Any:
        is_wrapper = self._is_wrapped and isinstance(value, dict) and list(value) == ["value"]
        return value["value"] if is_wrapper else value

    def _wire_schema(self) -> Mapping[str, Any]:
        if not self._is_wrapped:
            return self.schema
        inner = {key: value for key, value in self.schema.items() if key != "$defs"}
        outer = {"type": "object", "properties": {"value": inner}, "required": ["value"]}
        shared = {"$defs": self.schema["$defs"]} if "$defs" in self.schema else {}
        return {**outer, "additionalProperties": False, **shared}

    def _instruction(self) -> str:
        schema = json.dumps(self._wire_schema(), ensure_ascii=False)
        return f"Give your final answer as JSON alone, matching this JSON Schema:\n{schema}"

    def _params(self, params: LLMParams, model: LLModel) -> LLMParams:
        native = Schema(self.name, self._wire_schema()) if has_native_schemas(model) else None
        return attrs.evolve(params, schema=native)


@frozen
class StructuredResponse(Generic[T]):
    """A parsed value, and the text that it came from."""

    value: T
    raw: str


async def request_structured(
    context: RunContext,
    output: type[T] | StructuredSchema[T],
    prompt: Prompt | str | None = None,
    *,
    max_fixes: int = 2,
    model: str | LLModel | None = None,
    client: LLMClient | None = None,
) -> StructuredResponse[T]:
    """Ask for a typed answer from a node or an interceptor, with tools off.

    Without `prompt` the request continues the transcript; with one, it is an aside. The schema is
    stated in words, and natively where the model has that. A reply that does not parse is sent
    back for a fix, up to `max_fixes` times, before `StructuredOutputError` is raised.
    """
    schema = StructuredSchema.of(output)
    if model is not None:
        client, model = resolve_model(model, client) if client else context.resolve_model(model)
    if isinstance(prompt, str):
        prompt = Prompt([Message.user(prompt)])
    asker = _Asker(context, schema, prompt, model or context.model, client)
    return await asker.settle(await asker.ask(schema._instruction()), max_fixes)


async def settle(
    context: RunContext, schema: StructuredSchema[T], reply: Message, max_fixes: int
) -> tuple[T, Message]:
    """Parse a run's answer, and have it fixed in the transcript if it does not parse."""
    asker = _Asker(context, schema, None, context.model, None)
    return (await asker.settle(reply, max_fixes)).value, asker.last or reply


@attrs.define
class _Asker(Generic[T]):
    context: RunContext
    schema: StructuredSchema[T]
    prompt: Prompt | None
    model: LLModel
    client: LLMClient | None
    last: Message | None = None

    async def ask(self, text: str) -> Message:
        context, model, client = self.context, self.model, self.client
        named = None if model is context.model else model
        if self.prompt is None:
            context.append(Message.note(text))
            params = self.schema._params(context.params, model)
            self.last = await context.request_llm(
                tools=(), params=params, model=named, client=client
            )
        else:
            params = self.schema._params(self.prompt.params, model)
            asked = attrs.evolve(self.prompt, params=params).append(Message.user(text))
            self.last = await context.request_aside(asked, model=named, client=client)
            self.prompt = asked.append(self.last)
        return self.last

    async def settle(self, reply: Message, max_fixes: int) -> StructuredResponse[T]:
        fixes = max_fixes
        while True:
            try:
                value = await resolved(self.schema.read(reply.text))
                return StructuredResponse(value, reply.text)
            except ValidationError as error:
                if (fixes := fixes - 1) < 0:
                    failure = StructuredOutputError(
                        f"The model gave no valid {self.schema.name}. {error} "
                        "Try a stronger model or a simpler type.",
                        reply=reply,
                    )
                    if not ended_the_run_before(self.context._scope, failure):
                        raise failure from error
                    fixes = max_fixes - 1
                reply = await self.ask(
                    f"That answer cannot be used. {error}\n{self.schema._instruction()}"
                )
