"""Messages, their parts, and the prompt that carries them to a model."""

from koog.prompt._message import FinishReason, Message, Role, Usage
from koog.prompt._pairing import exchanges, keep_last, pair_calls
from koog.prompt._parts import (
    Attachment,
    Citation,
    MessagePart,
    Opaque,
    ProviderData,
    Reasoning,
    Text,
    ToolCall,
    ToolOutcome,
    ToolResult,
)
from koog.prompt._prompt import LLMParams, Prompt, PromptBuilder, Schema, ToolChoice

__all__ = [
    "Attachment",
    "Citation",
    "FinishReason",
    "LLMParams",
    "Message",
    "MessagePart",
    "Opaque",
    "Prompt",
    "PromptBuilder",
    "ProviderData",
    "Reasoning",
    "Role",
    "Schema",
    "Text",
    "ToolCall",
    "ToolChoice",
    "ToolOutcome",
    "ToolResult",
    "Usage",
    "exchanges",
    "keep_last",
    "pair_calls",
]
