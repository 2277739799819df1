"""DeepSeek's models."""

from koog_deepseek._provider import DeepSeekParams, deepseek_models

__all__ = ["DeepSeekParams", "deepseek_models"]
