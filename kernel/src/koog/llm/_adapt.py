"""Asking a model for what it cannot do is an error or a warning, never a silent drop."""

import warnings
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from typing import Any

import attrs

from koog.errors import UnsupportedError
from koog.llm._model import LLMCapability, LLModel
from koog.prompt import (
    Attachment,
    LLMParams,
    Message,
    MessagePart,
    Prompt,
    Role,
    Text,
    ToolChoice,
    ToolResult,
)
from koog.tools import ToolDescriptor

warning_sink: ContextVar[Callable[[str, str, str], None] | None] = ContextVar("sink", default=None)

_KINDS = {
    "image": LLMCapability.VISION,
    "audio": LLMCapability.AUDIO,
    "video": LLMCapability.VIDEO,
    "document": LLMCapability.DOCUMENT,
}
_PARAMS = {
    "temperature": LLMCapability.TEMPERATURE,
    "speculation": LLMCapability.SPECULATION,
    "tool_choice": LLMCapability.TOOL_CHOICE,
}


def warn(field: str, value: object, reason: str) -> None:
    """Report a setting that is not honoured.

    It is a `ConfigWarning` event in a run that has listeners, and a Python warning otherwise.
    """
    if sink := warning_sink.get():
        sink(field, str(value), reason)
    else:
        warnings.warn(f"{field}={value} is not used: {reason}.", stacklevel=2)


def adapt_prompt(
    prompt: Prompt,
    model: LLModel,
    tools: Sequence[ToolDescriptor],
    *,
    accepts: Callable[[Attachment], bool] = lambda _: True,
    lacks: Collection[str] = (),
    takes: Collection[str] = (),
) -> Prompt:
    """Fit a prompt to a model. A provider calls this before it encodes a request.

    Tools, or an attachment in the newest input, that the model cannot take are an error. A
    parameter is dropped with a warning. An earlier attachment, or one from a tool, becomes a note
    with a warning, so that the conversation can go on.

    Args:
        prompt: What was asked.
        model: Whose capabilities decide.
        tools: What will be advertised.
        accepts: Whether the wire format can carry an attachment.
        lacks: Fields of `LLMParams` that the wire format has no place for.
        takes: Which of `effort`, `cache` and the provider tools' names the client acts on.
    """
    if tools and not model.supports(LLMCapability.TOOLS):
        raise UnsupportedError(f"{model} cannot call tools. Choose another model, or give it none.")
    for name in prompt.params.provider_tools:
        if name not in takes:
            raise UnsupportedError(
                f"{model} has no tool {name!r} of its own. Choose another model, or take it out "
                "of provider_tools."
            )
    untaken = [name for name in ("effort", "cache") if _is_untaken(prompt.params, name, takes)]
    prompt = _adapt_params(prompt, model, tools, [*lacks, *untaken])

    def fits(attachment: Attachment) -> bool:
        return model.supports(_KINDS[attachment.kind]) and accepts(attachment)

    if all(fits(each) for m in prompt.messages if m.attachments for each in m.attachments):
        return prompt
    messages, is_newest = [], True
    for message in reversed(prompt.messages):
        if unfit := [each for each in message.attachments if not fits(each)]:
            if is_newest and message.role is Role.USER and not message.tool_results:
                raise UnsupportedError(
                    f"{model} cannot take this {unfit[0].media_type} attachment. "
                    "Choose another model, or send the content in another form."
                )
            warn("attachment", unfit[0].media_type, f"{model} cannot take it")
            message = attrs.evolve(message, parts=[_without(unfit, p) for p in message.parts])
        messages.append(message)
        is_newest = is_newest and message.role is Role.SYSTEM
    return attrs.evolve(prompt, messages=list[Message](reversed(messages)))


def _is_untaken(params: LLMParams, name: str, takes: Collection[str]) -> bool:
    """A provider's own parameters may have a field of this name, which is then its business."""
    if name in takes or getattr(params, name) is None:
        return False
    field: Any = attrs.fields_dict(type(params))[name]
    return type(params) is LLMParams or bool(field.inherited)


def _adapt_params(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], lacks: Collection[str]
) -> Prompt:
    params = prompt.params
    unusable = [name for name, needs in _PARAMS.items() if not model.supports(needs)]
    if not has_native_schemas(model):
        unusable.append("schema")
    dropped: dict[str, Any] = {}
    if params.tool_choice and not tools:
        dropped["tool_choice"] = None  # there is nothing to choose from, and servers refuse it
    for name in dict.fromkeys((*unusable, *lacks)):
        if name not in dropped and (value := getattr(params, name)) not in (None, ()):
            dropped[name] = () if name == "stop" else None
            if value != ToolChoice.AUTO:
                shown = value if name == "temperature" else "…"  # the others may hold user text
                warn(name, shown, f"{model} does not take it")
    return attrs.evolve(prompt, params=attrs.evolve(params, **dropped)) if dropped else prompt


def has_native_schemas(model: LLModel) -> bool:
    levels = LLMCapability.SCHEMA_JSON_STANDARD, LLMCapability.SCHEMA_JSON_BASIC
    return any(map(model.supports, levels))


def _without(unfit: list[Attachment], part: MessagePart) -> MessagePart:
    note = "[An attachment of type {} is left out, because this model cannot read it.]".format
    if isinstance(part, Attachment) and part in unfit:
        return Text(note(part.media_type))
    if isinstance(part, ToolResult):
        notes = [note(each.media_type) for each in part.attachments if each in unfit]
        kept = [each for each in part.attachments if each not in unfit]
        return attrs.evolve(part, output="\n".join([part.output, *notes]), attachments=kept)
    return part
