"""What `"anthropic:id"` resolves to."""

from collections.abc import Mapping
from typing import Any, Literal

from koog import LLMClient, PluginHost, RetryConfig, RetryingClient
from koog_anthropic._client import VERSION, AnthropicClient


def anthropic(
    host: PluginHost,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float = 600.0,
    headers: Mapping[str, str] | None = None,
    transport: Any = None,
    version: str = VERSION,
    key_header: Literal["authorization", "x-api-key"] | None = None,
    retry: RetryConfig | Mapping[str, Any] | bool = True,
) -> LLMClient:
    """Give an `AnthropicClient` with retries."""
    client = AnthropicClient(
        base_url=base_url,
        api_key=api_key,
        timeout=timeout,
        headers=headers,
        transport=transport,
        version=version,
        key_header=key_header,
    )
    return RetryingClient(client, RetryConfig.of(retry))
