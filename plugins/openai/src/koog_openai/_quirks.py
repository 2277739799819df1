"""The ways in which compatible servers differ."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

import attrs

from koog.llm import ErrorRule, LLModel
from koog.prompt import LLMParams
from koog_openai._generations import efforts_of
from koog_openai._params import OpenAIParams


def _short_id(id: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_.:-]{1,40}", id):
        return id
    import hashlib

    return "call_" + hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()[:24]


def _bearer(key: str) -> Mapping[str, str]:
    return {"authorization": f"Bearer {key}"}


def _reasoning_effort(level: str) -> Mapping[str, Any]:
    return {"reasoning_effort": level}


@attrs.frozen(kw_only=True)
class Quirks:
    """How a service departs from plain Chat Completions. The defaults suit most servers."""

    default_url: str | None = None
    """The hosted service, which needs a key."""
    key_variables: tuple[str, ...] = ()
    """The vendor's own variables, read after `<PROVIDER>_API_KEY`."""
    auth: Callable[[str], Mapping[str, str]] = _bearer
    """Turns the key into headers."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What the output limit is called."""
    empty_content: Literal[""] | None = None
    """The `content` of a reply that holds only tool calls."""
    stream_usage: bool = True
    """Whether to ask for a stream's usage with `stream_options`."""
    schemas: Literal["strict", "as_given", "json_object"] = "as_given"
    """How a reply's schema is sent. `"json_object"` is for servers that have only a JSON mode."""
    needs_reasoning: bool = False
    """Whether a replayed reply needs `reasoning_content`, even if another model wrote it."""
    strict_turns: bool = False
    """Whether turns must follow Mistral's order. Short messages are added where they do not."""
    call_id: Callable[[str], str] = _short_id
    """Turns any call id into one that the server accepts, always the same one."""
    edit_part: Callable[[dict[str, Any]], Mapping[str, Any] | None] | None = None
    """Rewrites an attachment's content part, or gives `None` for one that cannot be sent."""
    params: type[LLMParams] = OpenAIParams
    """The subclass whose own fields are sent, under their own names."""
    lacks: tuple[str, ...] = ()
    """Fields of `LLMParams` that the service has no place for. They are dropped with a warning."""
    adjust: Callable[[dict[str, Any], LLModel], None] | None = None
    """Edits the body last of all. It holds everything but `messages` and `tools`."""
    embedding_batch: int = 128
    """The most texts in one request for embeddings. Zero means that there are none."""
    embedding_bytes: int = 300_000
    """The most text in one such request. OpenAI takes this many tokens."""
    moderation: bool = True
    """Whether the service has `/moderations`."""
    efforts: Callable[[LLModel], Collection[str]] = efforts_of
    """The levels of `LLMParams.effort` that a model takes."""
    ask_for_effort: Callable[[str], Mapping[str, Any]] = _reasoning_effort
    """Turns one of those levels into fields of the body."""
    ask_for_cache: Callable[[str, LLModel], Mapping[str, Any]] | None = None
    """Turns `LLMParams.cache` into fields of the body. Most services cache without being asked."""
    provider_tools: Mapping[str, Mapping[str, Any]] = attrs.field(factory=dict, hash=False)
    """How the service's own tools are declared, by their names in `LLMParams.provider_tools`."""
    provider_tools_api: Literal["chat", "responses"] = "chat"
    """The API that has those tools."""
    error_rules: Sequence[ErrorRule] = attrs.field(default=(), hash=False)
    """The service's own wordings of errors."""
