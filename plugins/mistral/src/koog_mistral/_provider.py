"""How Mistral departs from Chat Completions."""

import hashlib
from base64 import b64encode
from pathlib import Path
from typing import Any

import attrs

from koog.llm import LLModel, LLMProvider, read_catalogue
from koog.prompt import LLMParams
from koog_openai import Quirks, client_factory

_PROVIDER = LLMProvider("mistral", "Mistral AI")
_CATALOGUE = Path(__file__).with_name("models.toml")


@attrs.frozen(kw_only=True)
class MistralParams(LLMParams):
    """`LLMParams` with Mistral's own tuning."""

    top_p: float | None = None
    random_seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: str | None = None
    prompt_cache_key: str | None = None
    safe_prompt: bool | None = None


def _call_id(id: str) -> str:
    """Mistral takes exactly nine letters or digits."""
    if len(id) == 9 and id.isascii() and id.isalnum():
        return id
    digest = hashlib.sha256(id.encode(errors="surrogatepass")).digest()
    return b64encode(digest, altchars=b"00").decode()[:9]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if file := part.get("file"):
        url, name = file["file_data"], file["filename"]
        return {"type": "document_url", "document_url": url, "document_name": name}
    if sound := part.get("input_audio"):
        return {"type": "input_audio", "input_audio": sound["data"]}
    return part


def mistral_models() -> list[LLModel]:
    """Return the models in Mistral's catalogue. This needs no client and no key."""
    return list(read_catalogue(_PROVIDER, _CATALOGUE).values())


client = client_factory(
    _PROVIDER,
    Quirks(
        default_url="https://api.mistral.ai/v1",
        key_variables=("MISTRALAI_API_KEY",),
        empty_content="",
        stream_usage=False,
        schemas="strict",
        strict_turns=True,
        call_id=_call_id,
        edit_part=_part,
        params=MistralParams,
        lacks=("user",),
        efforts=lambda _: ("none", "high"),
        embedding_batch=32,
        embedding_bytes=32_000,
    ),
    _CATALOGUE,
)
