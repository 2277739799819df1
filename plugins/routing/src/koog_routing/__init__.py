"""Routing, fallback, rate limits, caching, guardrails and moderation."""

from koog_routing._cache import CachingClient
from koog_routing._fallback import Fallback
from koog_routing._guardrails import Guardrails
from koog_routing._limit import RateLimitedClient
from koog_routing._moderation import ContentFlagged, Moderation
from koog_routing._multi import MultiLLMClient
from koog_routing._verdicts import Block, GuardrailBlocked, Retry

__all__ = [
    "Block",
    "CachingClient",
    "ContentFlagged",
    "Fallback",
    "GuardrailBlocked",
    "Guardrails",
    "Moderation",
    "MultiLLMClient",
    "RateLimitedClient",
    "Retry",
]
