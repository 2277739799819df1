"""The client for Anthropic's own service."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from koog import LLModel, LLMProvider, Prompt, ToolDescriptor
from koog.errors import ConfigError, QuotaExhausted
from koog.llm import Endpoint, ErrorRule
from koog.provider import Catalogue, HttpClient, Route, factory_of
from koog_anthropic._exchange import VERSION, MessagesExchange
from koog_anthropic._messages import PROVIDER

_ANTHROPIC = LLMProvider(PROVIDER, "Anthropic")
_CATALOGUE = Catalogue(_ANTHROPIC, Path(__file__).with_name("models.toml"))
_ERROR_RULES = [ErrorRule(QuotaExhausted, r"reached your .{0,40}usage limits", (None, 400, 429))]


class AnthropicClient(HttpClient):
    """A client for the Messages API. It does not retry; `"anthropic:id"` gives one that does.

    Args:
        base_url: Overrides `ANTHROPIC_BASE_URL`. A final `/v1` is optional.
        api_key: Overrides `ANTHROPIC_API_KEY` and `ANTHROPIC_AUTH_TOKEN`.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request, such as `anthropic-beta`.
        transport: An httpx async transport to use instead of our pool.
        version: The `anthropic-version`. Only older ones, such as `2023-06-01`, take a temperature.
        key_header: Where the key goes. By default, older versions use `x-api-key`.
    """

    provider = _ANTHROPIC

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        headers: Mapping[str, str] | None = None,
        transport: Any = None,
        version: str = VERSION,
        key_header: Literal["authorization", "x-api-key"] | None = None,
    ) -> None:
        if not (isinstance(version, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", version)):
            raise ConfigError(f'version is a date in quotes, such as "{VERSION}".')
        if key_header not in (None, "authorization", "x-api-key"):
            raise ConfigError('key_header is "authorization" or "x-api-key".')
        self._version = version
        is_older = version < VERSION
        is_token = not (api_key or os.environ.get("ANTHROPIC_API_KEY"))
        name = key_header or ("x-api-key" if is_older and not is_token else "authorization")
        if isinstance(headers, Mapping | None):  # the endpoint refuses anything else
            headers = {"anthropic-version": version, **(headers or {})}
        self._endpoint = Endpoint(
            PROVIDER,
            "https://api.anthropic.com",
            base_url=base_url,
            api_key=api_key,
            key_variables=["ANTHROPIC_AUTH_TOKEN"],
            auth=lambda key: {name: key if name == "x-api-key" else f"Bearer {key}"},
            headers=headers,
            timeout=timeout,
            transport=transport,
            error_rules=_ERROR_RULES,
        )
        self._path = "/messages" if self._endpoint.base_url.endswith("/v1") else "/v1/messages"
        super().__init__(self.provider, self._endpoint, catalogue=_CATALOGUE)

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        exchange = MessagesExchange(prompt, model, tools, stream=stream, version=self._version)
        return Route(self._endpoint, self._path, exchange)


anthropic = factory_of(AnthropicClient)


def anthropic_models() -> list[LLModel]:
    """Return the models in Anthropic's catalogue. This needs no client and no key."""
    return list(_CATALOGUE.values())
