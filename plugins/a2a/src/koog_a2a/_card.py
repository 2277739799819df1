"""The agent card."""

from __future__ import annotations

from fnmatch import fnmatchcase

from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message
from a2a.utils.errors import ContentTypeNotSupportedError

from koog import AIAgent

# What some provider takes as an attachment.
_FILE_TYPES = (
    "text/*",
    "image/*",
    "audio/*",
    "video/*",
    "application/pdf",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/xml",
    "application/yaml",
)


def make_card(agent: AIAgent | None, given: AgentCard | None, *, has_token: bool) -> AgentCard:
    """Fill in what the given card leaves out. Anyone may read it, so it names no tools."""
    card = AgentCard()
    card.CopyFrom(given or card)
    card.name = card.name or (agent.name if agent else "agent")
    card.description = card.description or (agent and agent.description) or card.name
    card.version = card.version or "1"
    if not card.HasField("capabilities"):
        card.capabilities.CopyFrom(AgentCapabilities(streaming=True, push_notifications=True))
    if not card.skills:
        about = {"name": card.name, "description": card.description}
        card.skills.append(AgentSkill(id=card.name, tags=["general"], **about))  # type: ignore[arg-type]
    if not card.default_input_modes:
        card.default_input_modes.extend(["text/plain", "application/json"])
        card.default_input_modes.extend(_FILE_TYPES if agent else ())
    if not card.default_output_modes:
        card.default_output_modes.append("text/plain")
    if has_token and not card.security_schemes:
        card.security_schemes["token"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["token"].SetInParent()
    return card


def served_at(card: AgentCard, url: str, *, has_0_3: bool) -> AgentCard:
    placed = AgentCard()
    placed.CopyFrom(card)
    if not placed.supported_interfaces:
        placed.supported_interfaces.extend(
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in (["1.0", "0.3"] if has_0_3 else ["1.0"])
        )
    return placed


def check_media_types(message: Message, card: AgentCard) -> None:
    """Refuse an inline file of a type that the card does not list. Other parts become text.

    The SDK's own check knows no `image/*`.
    """
    modes = [*card.default_input_modes, *(m for skill in card.skills for m in skill.input_modes)]
    for part in message.parts:
        kind = _essence(part.media_type)
        if part.HasField("raw") and kind and not any(fnmatchcase(kind, _essence(m)) for m in modes):
            raise ContentTypeNotSupportedError(
                f"The agent takes no file of the type {kind[:100]!r}. Its card lists those it does."
            )


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()
