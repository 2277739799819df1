"""Embeddings, in each maker's own format."""

from typing import Any

from koog import LLModel
from koog.errors import UnsupportedError
from koog.llm import Endpoint
from koog.provider import EmbeddingRoute
from koog_bedrock._models import name_of

_COHERE_BATCH = 96


def embedding_route(endpoint: Endpoint, path: str, model: LLModel) -> EmbeddingRoute:
    name = name_of(model.id)
    if name.startswith("cohere.embed"):
        return EmbeddingRoute(endpoint, path, _for_cohere, _from_cohere, _COHERE_BATCH)
    if name.startswith("amazon.titan-embed"):
        return EmbeddingRoute(
            endpoint,
            path,
            encode=lambda texts: {"inputText": texts[0]},
            decode=lambda reply: [reply["embedding"]],
            max_texts=1,
        )
    raise UnsupportedError(
        f"Koog gets no embeddings from {model}. Choose one of Titan's or Cohere's embedding "
        "models, such as bedrock:amazon.titan-embed-text-v2:0."
    )


def _for_cohere(texts: list[str]) -> dict[str, Any]:
    return {
        "texts": texts,
        "input_type": "search_document",
        "embedding_types": ["float"],
        "truncate": "NONE",  # a text that is too long is an error, and is not cut
    }


def _from_cohere(reply: Any) -> Any:
    return reply["embeddings"]["float"]
