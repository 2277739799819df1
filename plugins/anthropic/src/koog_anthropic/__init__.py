"""Anthropic's Claude models, over the Messages API."""

from koog_anthropic._client import AnthropicClient
from koog_anthropic._convert import from_anthropic_response, to_anthropic_request
from koog_anthropic._params import AnthropicParams

__all__ = ["AnthropicClient", "AnthropicParams", "from_anthropic_response", "to_anthropic_request"]
