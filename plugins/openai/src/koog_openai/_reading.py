"""What every decoder needs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from koog.llm import ToolNames
from koog.prompt import Citation, Usage


@attrs.define
class Origin:
    """What a decoder has to know about the request."""

    provider: str
    model: str
    names: ToolNames
    audio_format: str = "wav"
    reads_think_tags: bool = False
    """Whether the server may leave the model's reasoning in the text."""


def string(value: Any) -> str:
    """Read text that may be null."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def read_arguments(arguments: Any) -> Any:
    """Undo the second encoding that some servers give a call's JSON."""
    if not (isinstance(arguments, str) and arguments.lstrip().startswith('"')):
        return arguments
    try:
        inner = json.loads(arguments)
    except ValueError:
        return arguments  # `ToolCall.parse` tells the model what is wrong with it
    return inner if inner.lstrip().startswith("{") else arguments


def read_citations(annotations: Any, offset: int) -> Iterator[Citation]:
    """Read the annotations of either API, for a text that starts at `offset` in the reply's."""
    for annotation in annotations or ():
        if not string(annotation.get("type")).endswith("_citation"):
            continue
        source = annotation.get("url_citation") or annotation
        title = source.get("title") or source.get("filename")
        citation = Citation(source.get("url"), title, source.get("content"))
        start = source.get("start_index", source.get("index"))
        end = source.get("end_index", start)
        if end and start is not None and start + offset >= 0:  # two zeros stand for no place
            citation = attrs.evolve(citation, start=start + offset, end=end + offset)
        yield citation


def read_usage(usage: Mapping[str, Any] | None) -> Usage | None:
    """Read the usage of either API."""
    if not usage:
        return None
    read = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    written = usage.get("completion_tokens_details") or usage.get("output_tokens_details") or {}
    input = _count(usage, "prompt_tokens", "input_tokens")
    output = _count(usage, "completion_tokens", "output_tokens")
    if not (input or output):
        return None  # no request is free, so the server is not counting
    return Usage(
        input,
        max(output, _count(usage, "total_tokens") - input),  # some count reasoning only there
        _count(read, "cached_tokens")
        or _count(usage, "prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens"),
        _count(read, "cache_write_tokens", "cache_creation_input_tokens"),
        _count(written, "reasoning_tokens"),
        web_searches=_count(usage.get("server_tool_use_details") or {}, "web_search_requests"),
    )


def _count(counts: Mapping[str, Any], *names: str) -> int:
    for name in names:
        if count := counts.get(name):
            if not 0 <= count < 2**63:
                raise ValueError(f"{name} is {count}")
            return int(count)
    return 0


def is_keep_alive(frame: Any) -> bool:
    """Whether a frame of either API's stream carries nothing."""
    if not isinstance(frame, dict):
        return False
    choices = frame.get("choices")
    if not isinstance(choices, list):
        return not frame or frame.get("type") in ("ping", "keepalive", "heartbeat")
    for choice in choices:
        try:
            delta = choice.get("delta") or {}
            if delta.get("content") or choice.get("finish_reason"):
                return False
        except AttributeError:
            return False  # the decoder says what is wrong with it
        if any(value for name, value in delta.items() if name != "role"):
            return False
    return not frame.get("usage")
