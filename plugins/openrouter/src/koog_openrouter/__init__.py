"""OpenRouter's models."""

from koog_openrouter._provider import OpenRouterParams

__all__ = ["OpenRouterParams"]
