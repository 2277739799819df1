"""DeepSeek's models."""

from koog_deepseek._provider import DeepSeekParams

__all__ = ["DeepSeekParams"]
