"""Embeddings. A text that is too long is an error, and is not cut."""

from typing import Any

from koog import LLModel
from koog.llm import Endpoint
from koog.provider import EmbeddingRoute

_WHOLE = {"autoTruncate": False}
_BATCH = 100
_BATCH_BYTES = 40_000  # a request may hold 20,000 tokens


def embedding_route(endpoint: Endpoint, path: str, model: LLModel) -> EmbeddingRoute:
    if "gemini" in model.id:
        path += ":batchEmbedContents"
        return EmbeddingRoute(endpoint, path, _for_gemini, _from_gemini, _BATCH, _BATCH_BYTES)
    path += ":predict"
    return EmbeddingRoute(endpoint, path, _instances, _predictions, _BATCH, _BATCH_BYTES)


def _for_gemini(texts: list[str]) -> dict[str, Any]:
    contents = [{"parts": [{"text": text}]} for text in texts]
    return {"requests": [{"content": each, "embedContentConfig": _WHOLE} for each in contents]}


def _from_gemini(reply: Any) -> list[Any]:
    return [each["values"] for each in reply["embeddings"]]


def _instances(texts: list[str]) -> dict[str, Any]:
    return {"instances": [{"content": text} for text in texts], "parameters": _WHOLE}


def _predictions(reply: Any) -> list[Any]:
    return [each["embeddings"]["values"] for each in reply["predictions"]]
