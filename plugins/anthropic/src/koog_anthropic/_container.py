"""The container in which Claude runs code. Its files last only if the next request names it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from koog import Message
from koog.prompt import Opaque, ProviderData


def container_part(container: Mapping[str, Any], issuer: str) -> Opaque:
    """Return the part that keeps a reply's container. It is not sent as a block."""
    expiry = datetime.fromisoformat(container["expires_at"]).astimezone(UTC)
    data = {"container": str(container["id"]), "expires_at": expiry.isoformat()}
    return Opaque(provider_data=ProviderData(issuer, data))


def container_to_reuse(
    messages: Sequence[Message], tools: Sequence[Any], issuer: str
) -> str | None:
    """Return the conversation's newest container, if it is alive and the request can use it."""
    if not any(tool.get("type", "").startswith("code_execution") for tool in tools):
        return None
    for message in reversed(messages):
        for part in reversed(message.parts):
            data = part.data_for(issuer) or {}
            if "container" in data and "type" not in data:
                is_alive = datetime.fromisoformat(data["expires_at"]) > datetime.now(UTC)
                return data["container"] if is_alive else None
    return None
