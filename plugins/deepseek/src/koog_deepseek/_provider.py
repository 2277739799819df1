"""How DeepSeek departs from Chat Completions."""

from pathlib import Path
from typing import Any

import attrs

from koog.llm import LLModel, LLMProvider, read_catalogue, warn
from koog.prompt import LLMParams
from koog_openai import Quirks, client_factory

_PROVIDER = LLMProvider("deepseek", "DeepSeek")
_CATALOGUE = Path(__file__).with_name("models.toml")


@attrs.frozen(kw_only=True)
class DeepSeekParams(LLMParams):
    """`LLMParams` with DeepSeek's own tuning."""

    thinking: bool | None = None
    """Whether the model reasons before it answers."""
    reasoning_effort: str | None = None
    top_p: float | None = None


def _ask_for_effort(level: str) -> dict[str, Any]:
    return {"thinking": False} if level == "none" else {"reasoning_effort": level}


def _adjust(body: dict[str, Any], model: LLModel) -> None:
    if isinstance(body.get("thinking"), bool):
        body["thinking"] = {"type": "enabled" if body["thinking"] else "disabled"}
    if body.get("tool_choice") in (None, "auto", "none") or model.id == "deepseek-chat":
        return
    # A model that is thinking refuses to be forced to call a tool.
    if model.id != "deepseek-reasoner" and "thinking" not in body:
        body["thinking"] = {"type": "disabled"}
        warn("thinking", "default", f"{model} cannot think when a tool call is forced")
    elif body.get("thinking") != {"type": "disabled"}:
        warn("tool_choice", body.pop("tool_choice"), f"{model} cannot be forced while it thinks")


def deepseek_models() -> list[LLModel]:
    """Return the models in DeepSeek's catalogue. This needs no client and no key."""
    return list(read_catalogue(_PROVIDER, _CATALOGUE).values())


client = client_factory(
    _PROVIDER,
    Quirks(
        default_url="https://api.deepseek.com",
        empty_content="",
        schemas="json_object",
        needs_reasoning=True,
        edit_part=lambda part: part if part["type"] in ("text", "image_url") else None,
        params=DeepSeekParams,
        lacks=("number_of_choices", "speculation", "user"),
        adjust=_adjust,
        efforts=lambda _: ("none", "low", "high", "max"),
        ask_for_effort=_ask_for_effort,
        embedding_batch=0,
        moderation=False,
    ),
    _CATALOGUE,
)
