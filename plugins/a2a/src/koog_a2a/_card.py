"""The agent card."""

from __future__ import annotations

from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill

from koog import AIAgent

_VERSIONS = ("1.0", "0.3")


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
    if not card.default_output_modes:
        card.default_output_modes.append("text/plain")
    if has_token and not card.security_schemes:
        card.security_schemes["token"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["token"].SetInParent()
    return card


def served_at(card: AgentCard, url: str) -> AgentCard:
    placed = AgentCard()
    placed.CopyFrom(card)
    if not placed.supported_interfaces:
        placed.supported_interfaces.extend(
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in _VERSIONS
        )
    return placed
