"""Routing, fallback, rate limits, caching and moderation."""

from koog_routing._cache import CachingClient
from koog_routing._fallback import Fallback
from koog_routing._limit import RateLimitedClient
from koog_routing._moderation import ContentFlagged, Moderation
from koog_routing._multi import MultiLLMClient

__all__ = [
    "CachingClient",
    "ContentFlagged",
    "Fallback",
    "Moderation",
    "MultiLLMClient",
    "RateLimitedClient",
]
