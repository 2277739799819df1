"""Models, the client contract, streams, retries, and HTTP for providers."""

from koog.llm._adapt import adapt_prompt, warn
from koog.llm._client import (
    DelegatingClient,
    Embedder,
    LLMClient,
    ModerationCategoryResult,
    ModerationResult,
    resolve_model,
)
from koog.llm._endpoint import Endpoint, keep_secret
from koog.llm._failures import ErrorRule
from koog.llm._model import LLMCapability, LLModel, LLMProvider, read_catalogue
from koog.llm._proxy import proxy_for
from koog.llm._retry import RetryConfig, RetryingClient, RetryPattern
from koog.llm._stream import (
    Finish,
    ReasoningDelta,
    StreamAccumulator,
    StreamChunk,
    TextDelta,
    ToolCallDelta,
    ToolCallSnapshot,
)
from koog.llm._wire import ToolNames, dump_json, encode_all

__all__ = [
    "DelegatingClient",
    "Embedder",
    "Endpoint",
    "ErrorRule",
    "Finish",
    "LLMCapability",
    "LLMClient",
    "LLMProvider",
    "LLModel",
    "ModerationCategoryResult",
    "ModerationResult",
    "ReasoningDelta",
    "RetryConfig",
    "RetryPattern",
    "RetryingClient",
    "StreamAccumulator",
    "StreamChunk",
    "TextDelta",
    "ToolCallDelta",
    "ToolCallSnapshot",
    "ToolNames",
    "adapt_prompt",
    "dump_json",
    "encode_all",
    "keep_secret",
    "proxy_for",
    "read_catalogue",
    "resolve_model",
    "warn",
]
