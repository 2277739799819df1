"""What `"google:id"` resolves to."""

from collections.abc import Mapping
from typing import Any

from koog import LLMClient, PluginHost, RetryConfig, RetryingClient
from koog_google._client import GoogleClient


def google(
    host: PluginHost,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float = 600.0,
    headers: Mapping[str, str] | None = None,
    transport: Any = None,
    version: str = "v1beta",
    retry: RetryConfig | Mapping[str, Any] | bool = True,
) -> LLMClient:
    """Give a `GoogleClient` with retries."""
    client = GoogleClient(
        base_url=base_url,
        api_key=api_key,
        timeout=timeout,
        headers=headers,
        transport=transport,
        version=version,
    )
    return RetryingClient(client, RetryConfig.of(retry))
