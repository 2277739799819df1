"""What `"ollama:id"` resolves to."""

from collections.abc import Mapping
from typing import Any

from koog import LLMClient, PluginHost, RetryConfig, RetryingClient
from koog_ollama._client import OllamaClient


def ollama(
    host: PluginHost,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float = 600.0,
    headers: Mapping[str, str] | None = None,
    transport: Any = None,
    retry: RetryConfig | Mapping[str, Any] | bool = True,
) -> LLMClient:
    """Give an `OllamaClient` with retries."""
    client = OllamaClient(
        base_url=base_url, api_key=api_key, timeout=timeout, headers=headers, transport=transport
    )
    return RetryingClient(client, RetryConfig.of(retry))
