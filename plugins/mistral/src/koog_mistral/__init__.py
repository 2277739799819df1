"""Mistral's models."""

from koog_mistral._provider import MistralParams, mistral_models

__all__ = ["MistralParams", "mistral_models"]
