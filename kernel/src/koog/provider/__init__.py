"""The skeleton of a provider. A plugin adds a wire format, an address and a catalogue."""

from koog.provider._catalogue import Catalogue
from koog.provider._client import HttpClient
from koog.provider._credential import Credential
from koog.provider._effort import nearest_effort, thinking_budget
from koog.provider._exchange import EmbeddingRoute, Exchange, ReportedError, Route
from koog.provider._options import ClientOptions, factory_of

__all__ = [
    "Catalogue",
    "ClientOptions",
    "Credential",
    "EmbeddingRoute",
    "Exchange",
    "HttpClient",
    "ReportedError",
    "Route",
    "factory_of",
    "nearest_effort",
    "thinking_budget",
]
