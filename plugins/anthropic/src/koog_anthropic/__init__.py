"""Anthropic's Claude models, over the Messages API."""

from koog_anthropic._client import AnthropicClient, anthropic_models
from koog_anthropic._convert import from_anthropic_response, to_anthropic_request
from koog_anthropic._exchange import MessagesExchange
from koog_anthropic._params import AnthropicParams

__all__ = [
    "AnthropicClient",
    "AnthropicParams",
    "MessagesExchange",
    "anthropic_models",
    "from_anthropic_response",
    "to_anthropic_request",
]
