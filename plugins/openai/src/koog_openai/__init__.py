"""OpenAI, Azure and any OpenAI-compatible server."""

from koog_openai._client import OpenAiCompatibleClient
from koog_openai._exchange import ResponsesExchange
from koog_openai._factory import client_factory
from koog_openai._params import OpenAIParams
from koog_openai._providers import openai_models
from koog_openai._quirks import Quirks

__all__ = [
    "OpenAIParams",
    "OpenAiCompatibleClient",
    "Quirks",
    "ResponsesExchange",
    "client_factory",
    "openai_models",
]
