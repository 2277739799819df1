"""An agent as an ASGI application for AG-UI clients, and the protocol `ag-ui`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from koog_agui import _messages, _request
from koog_agui._writer import Writer
from koog_server import ChatEndpoint, ChatHistory, ChatRequest, ChatWriter


class AguiEndpoint(ChatEndpoint):
    """Serves an agent over AG-UI 1.0. Its options are `ChatEndpoint`'s."""

    protocol = "ag-ui"

    def read(self, body: dict[str, Any]) -> ChatRequest:
        return _request.read(body)

    def writer(self, session: str, body: dict[str, Any] | None) -> ChatWriter:
        return Writer(session, body.get("runId") if body else None)

    async def show(self, history: ChatHistory) -> Sequence[Mapping[str, Any]]:
        return _messages.show(await history.messages())


create = AguiEndpoint.create
