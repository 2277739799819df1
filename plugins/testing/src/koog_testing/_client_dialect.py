"""What a provider's author tells the contract, and how the contract asks for a reply."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import attrs
import pytest

from koog import LLMClient, LLModel, Message, Prompt, ToolDescriptor, Usage
from koog.llm import Finish, StreamAccumulator, StreamChunk
from koog_testing._client_server import Scripted, ScriptedServer

KEY = "key-that-must-stay-secret"


class Dialect:
    model: str | LLModel = "contract-model"
    """A model, or an id, that the client treats as able to do everything."""
    stream_type: str = "text/event-stream"
    """The content type of a stream."""
    finish_reasons: Collection[str] = ("length", "refusal", "content_filter")
    """The abnormal endings that the format can tell apart."""
    usage_details: Collection[str] = ("cached_input_tokens", "reasoning_tokens")
    """The fields of `Usage`, beyond input and output, that the format reports."""
    signs_reasoning: bool = False
    """Whether replies carry `provider_data.data["signature"]` of a `Reasoning` part."""

    def make_client(self, base_url: str, api_key: str) -> LLMClient:
        """Return the client under test, without retries."""
        raise NotImplementedError

    def encode_reply(self, reply: Message) -> Any:
        """Return the JSON with which the service would give this reply."""
        raise NotImplementedError

    def encode_stream(self, reply: Message) -> list[bytes]:
        """Return the frames of this reply. Its first word comes before the frame that ends it."""
        raise NotImplementedError

    def encode_stream_error(self) -> bytes:
        """Return the frame with which the service says, in mid-stream, that it is overloaded."""
        raise NotImplementedError

    def tool_names(self, request: Any) -> list[str]:
        """Return the names of the tools that a request's JSON declares."""
        raise NotImplementedError

    def check_request(self, request: Any) -> None:
        """Assert that the service would accept this JSON. It is called for every request."""

    @pytest.fixture
    def service(self) -> Iterator["Service"]:
        service = Service(self)
        try:
            yield service
        finally:
            service.server.close()
            asyncio.run(service.client.aclose())
        for request in service.server.requests:
            self.check_request(request)


class Service:
    """A client, and the server that answers it. Every call runs on a new event loop."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.server = dialect, ScriptedServer()
        self.client = dialect.make_client(self.server.url, KEY)
        model = dialect.model
        self.model = self.client.model(model) if isinstance(model, str) else model
        self.chunks: list[StreamChunk] = []

    def will_say(self, reply: Message, stream: bool) -> None:
        if stream:
            self.will_stream(self.dialect.encode_stream(reply))
        else:
            self.server.add(self.dialect.encode_reply(reply))

    def will_stream(self, pieces: Sequence[bytes]) -> None:
        self.server.script.append(Scripted(pieces, 200, {"content-type": self.dialect.stream_type}))

    def ask(
        self, stream: bool, prompt: Prompt | None = None, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        prompt = prompt or Prompt([Message.user("Hello?")])
        if stream:
            return asyncio.run(self._stream(prompt, tools))
        return asyncio.run(self.client.execute(prompt, self.model, tools))

    async def _stream(self, prompt: Prompt, tools: Sequence[ToolDescriptor]) -> Message:
        self.chunks, deltas = [], StreamAccumulator()
        async for chunk in self.client.stream(prompt, self.model, tools):
            self.chunks.append(chunk)
            deltas.push(chunk)
        reply = deltas.to_message()
        assert [isinstance(each, Finish) for each in self.chunks].count(True) == 1
        finish = self.chunks[-1]
        assert isinstance(finish, Finish), "Finish is the last chunk"
        assert finish.reason == reply.finish_reason
        totals = [each for each in self.chunks if isinstance(each, Usage)]
        assert (totals[-1] if totals else None) == reply.usage, "the last Usage is the reply's"
        deltas.push(attrs.evolve(finish, message=None))
        assert gist(deltas.to_message()) == gist(reply), "the deltas add up to the reply"
        return reply


def gist(reply: Message) -> tuple[str, list[Any]]:
    return reply.text, [(call.tool, call.arguments) for call in reply.tool_calls]
