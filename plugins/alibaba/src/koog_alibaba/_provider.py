"""How Alibaba's Model Studio (DashScope) departs from Chat Completions."""

import re
from pathlib import Path
from typing import Any

import attrs

from koog.errors import ContentFiltered, QuotaExhausted, RateLimitError
from koog.llm import ErrorRule, LLModel, LLMProvider, warn
from koog.prompt import LLMParams
from koog.provider import thinking_budget
from koog_openai import Quirks, client_factory

_THINKS_BY_DEFAULT = re.compile(r"qwen(3\.[5-9]|[4-9])")
_ERROR_RULES = (
    ErrorRule(QuotaExhausted, r"arrearage|free (allocated quota|tier)|FreeTierOnly"),
    # At OpenAI this code means that the credit is spent. Here it is the limit on tokens a minute.
    ErrorRule(RateLimitError, r"insufficient_quota", (None, 429)),
    ErrorRule(ContentFiltered, r"data_?inspection_?failed"),
)


@attrs.frozen(kw_only=True)
class AlibabaParams(LLMParams):
    """`LLMParams` with Alibaba's own tuning."""

    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    parallel_tool_calls: bool | None = None
    enable_thinking: bool | None = None
    thinking_budget: int | None = None
    enable_search: bool | None = None


def _ask_for_effort(level: str) -> dict[str, Any]:
    if level == "none":
        return {"enable_thinking": False}
    return {"enable_thinking": True, "thinking_budget": thinking_budget(level)}


def _adjust(body: dict[str, Any], model: LLModel) -> None:
    """A model that is thinking refuses to be forced to call a tool."""
    if body.get("tool_choice") in (None, "auto", "none"):
        return
    if body.get("enable_thinking"):
        warn("tool_choice", body.pop("tool_choice"), f"{model} cannot be forced while it thinks")
    elif "enable_thinking" not in body and _THINKS_BY_DEFAULT.match(model.id):
        body["enable_thinking"] = False
        warn("enable_thinking", "default", f"{model} cannot think when a tool call is forced")


client = client_factory(
    LLMProvider("alibaba", "Alibaba"),
    Quirks(
        default_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variables=("DASHSCOPE_API_KEY",),
        empty_content="",
        schemas="json_object",
        edit_part=lambda part: part if part["type"] in ("text", "image_url") else None,
        params=AlibabaParams,
        lacks=("speculation",),
        adjust=_adjust,
        efforts=lambda _: ("none", "minimal", "low", "medium", "high", "xhigh", "max"),
        ask_for_effort=_ask_for_effort,
        error_rules=_ERROR_RULES,
        embedding_batch=10,
        moderation=False,
    ),
    Path(__file__).with_name("models.toml"),
)
