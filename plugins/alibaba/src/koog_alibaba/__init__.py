"""Alibaba's models."""

from koog_alibaba._provider import AlibabaParams

__all__ = ["AlibabaParams"]
