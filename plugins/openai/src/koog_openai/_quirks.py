"""The ways in which compatible servers differ."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs

from koog.llm import LLModel
from koog.prompt import Attachment, LLMParams
from koog_openai import _media
from koog_openai._params import OpenAIParams


def _short_id(id: str) -> str:
    if 0 < len(id) <= 40 and id.isascii():
        return id
    import hashlib

    return "call_" + hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()[:24]


def _bearer(key: str) -> Mapping[str, str]:
    return {"authorization": f"Bearer {key}"}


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
    """Whether only the assistant may follow a tool result, and no system message a reply."""
    call_id: Callable[[str], str] = _short_id
    """Turns any call id into one that the server accepts, always the same one."""
    attachment: Callable[[Attachment], Mapping[str, Any] | None] = _media.chat_part
    """Turns an attachment into a content part, or gives `None` for one that cannot be sent."""
    params: type[LLMParams] = OpenAIParams
    """The subclass whose own fields are sent, under their own names."""
    lacks: tuple[str, ...] = ()
    """Fields of `LLMParams` that the service has no place for. They are dropped with a warning."""
    adjust: Callable[[dict[str, Any], LLModel], None] | None = None
    """Edits the body last of all. It holds everything but `messages` and `tools`."""
    embedding_batch: int = 128
    """The most texts in one request for embeddings. Zero means that there are none."""
    moderation: bool = True
    """Whether the service has `/moderations`."""
