"""Embeddings and moderation: their requests and replies."""

from collections.abc import Sequence
from typing import Any

from koog.errors import UnsupportedError
from koog.llm import LLMCapability, LLModel, ModerationCategoryResult, ModerationResult
from koog.prompt import Prompt, Text, ToolResult
from koog.provider import ReportedError
from koog_openai._media import chat_part


def decode_embeddings(body: Any) -> list[Any]:
    if body.get("error"):
        raise ReportedError(body)
    rows = sorted(body["data"], key=lambda row: row.get("index") or 0)
    return [row["embedding"] for row in rows]


def moderation_inputs(prompt: Prompt, model: LLModel) -> list[Any]:
    """Return the `input` of each request: the texts together, and each image alone."""
    texts: list[str] = []
    images: list[Any] = []
    for message in prompt.messages:
        for part in message.parts:
            if isinstance(part, Text | ToolResult):
                texts.append(part.text if isinstance(part, Text) else part.output)
        for attachment in message.attachments:
            content = chat_part(attachment) or {"type": None}
            if content["type"] == "text":
                texts.append(content["text"])
            elif content["type"] == "image_url" and model.supports(LLMCapability.VISION):
                images.append([content])
            else:
                raise UnsupportedError(
                    f"{model} cannot moderate this {attachment.media_type} attachment. "
                    "Send its content as text."
                )
    return images if images and not texts else ["\n\n".join(texts), *images]


def decode_moderation(bodies: Sequence[Any]) -> ModerationResult:
    """Return the worst verdict in each category."""
    harmful = False
    categories: dict[str, ModerationCategoryResult] = {}
    for body in bodies:
        if body.get("error"):
            raise ReportedError(body)
        if not body["results"]:
            raise ValueError("it has no verdict")
        for result in body["results"]:
            found, scores = result["categories"], result.get("category_scores") or {}
            if not (found or "flagged" in result):
                raise ValueError("it has no verdict")
            harmful = harmful or bool(result.get("flagged")) or any(found.values())
            for name, detected in found.items():
                before = categories.get(name, ModerationCategoryResult(False))
                known = [s for s in (before.confidence_score, scores.get(name)) if s is not None]
                worst = max(map(float, known), default=None)
                categories[name] = ModerationCategoryResult(
                    before.detected or bool(detected), worst
                )
    return ModerationResult(harmful, categories)
