"""How Alibaba's Model Studio (DashScope) departs from Chat Completions."""

from pathlib import Path

import attrs

from koog.llm import LLMProvider
from koog.prompt import LLMParams
from koog_openai import Quirks, client_factory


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
        embedding_batch=10,
        moderation=False,
    ),
    Path(__file__).with_name("models.toml"),
)
