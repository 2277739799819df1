"""Anthropic's Claude models, over the Messages API."""

from koog_anthropic._client import AnthropicClient
from koog_anthropic._params import AnthropicParams

__all__ = ["AnthropicClient", "AnthropicParams"]
