"""The models on Amazon Bedrock."""

from koog_bedrock._client import BedrockClient

__all__ = ["BedrockClient"]
