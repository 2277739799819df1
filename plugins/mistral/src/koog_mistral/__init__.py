"""Mistral's models."""

from koog_mistral._provider import MistralParams

__all__ = ["MistralParams"]
