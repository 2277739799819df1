"""An agent as an ASGI application for `useChat`, and the protocol `vercel`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from koog_server import ChatEndpoint, ChatHistory, ChatRequest, ChatWriter
from koog_vercel import _messages, _request
from koog_vercel._writer import Writer


class VercelEndpoint(ChatEndpoint):
    """Serves an agent over the AI SDK's UI message stream. Its options are `ChatEndpoint`'s."""

    protocol = "vercel"
    body_schema = _request.BODY
    stream_headers: ClassVar[Mapping[str, str]] = {"x-vercel-ai-ui-message-stream": "v1"}

    def read(self, body: dict[str, Any]) -> ChatRequest:
        return _request.read(body)

    def writer(self, session: str, body: dict[str, Any] | None) -> ChatWriter:
        is_continued = body is not None and body["messages"][-1]["role"] != "user"
        return Writer(body["messages"][-1] if body and is_continued else None)

    async def show(self, history: ChatHistory) -> Sequence[Mapping[str, Any]]:
        # In this order, a pending call is always among the messages.
        pending = await history.pending()
        return _messages.show(await history.messages(), pending)


create = VercelEndpoint.create
