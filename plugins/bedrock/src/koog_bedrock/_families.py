"""How the models behind Converse differ. The rules follow Pydantic AI's model profiles."""

import re
from collections.abc import Callable
from typing import Any

import attrs

from koog import LLMCapability, LLModel
from koog.provider import nearest_effort
from koog_bedrock._models import name_of

_REFUSES_STOP = re.compile(
    r"(qwen|google|zai|moonshot|xai|minimax|nvidia|openai|deepseek\.v3)"
    r"|mistral\.(devstral|magistral|ministral|mistral-large-3|voxtral)"
)
_CACHES_BRIEFLY = re.compile(r"amazon|anthropic\.claude-(3|\w+-4-(1|\d{8}))")
_THREE = "low", "medium", "high"


def _nested(level: str) -> dict[str, Any]:
    return {"reasoning": {"effort": level}}


def _flat(level: str) -> dict[str, Any]:
    return {"reasoning_effort": level}


def _nova(level: str) -> dict[str, Any]:
    if level == "none":
        return {}
    return {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": level}}


# By the start of a name: its levels of effort, and how it is asked. The first match counts.
_EFFORTS: dict[str, tuple[tuple[str, ...], Callable[[str], dict[str, Any]]]] = {
    "amazon.nova-2": (("none", *_THREE), _nova),
    "deepseek.v3": (("none", "high"), _flat),
    "openai.gpt-oss": (_THREE, _flat),
    "openai.": ((*_THREE, "xhigh"), _nested),
    "qwen.qwen3-coder": ((), _flat),
    "qwen.": (("none", "low", "high"), lambda level: {"reasoning_config": level}),
    "xai.": ((*_THREE, "xhigh"), _nested),
    "zai.glm-5.3": ((*_THREE, "xhigh", "max"), _flat),
    "zai.": (("none", "high"), _flat),
}
NOVA_TOOLS = {"web_search": "nova_grounding", "code_execution": "nova_code_interpreter"}


@attrs.frozen
class Family:
    """What one model takes. It is also the key of each message's cached encoding."""

    issuer: str
    """Marks its reasoning, which another maker's model would refuse."""
    is_claude: bool
    is_lenient: bool
    """Whether results have a status, and may share their turn with text and images."""
    takes_stop: bool
    cache_lifetimes: tuple[str, ...]
    own_tools: tuple[str, ...]


def family_of(model: LLModel) -> Family:
    name = name_of(model.id)
    is_claude = name.startswith("anthropic.")
    is_claude_or_nova = is_claude or name.startswith("amazon.nova")
    lifetimes = ("5m",) if _CACHES_BRIEFLY.match(name) else ("5m", "1h")
    return Family(
        issuer=f"bedrock.converse.{name.partition('.')[0]}",
        is_claude=is_claude,
        is_lenient=is_claude_or_nova,
        takes_stop=not _REFUSES_STOP.match(name),
        cache_lifetimes=lifetimes if is_claude_or_nova else (),
        own_tools=tuple(NOVA_TOOLS) if name.startswith("amazon.nova-2") else (),
    )


def effort_fields(effort: str, model: LLModel) -> dict[str, Any]:
    """Return the `additionalModelRequestFields` that ask a model other than Claude for effort."""
    name = name_of(model.id)
    matches = (row for start, row in _EFFORTS.items() if name.startswith(start))
    levels, ask = next(matches, ((), _flat))
    level = nearest_effort(effort, levels if model.supports(LLMCapability.THINKING) else (), model)
    return ask(level) if level else {}
