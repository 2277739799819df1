"""One reply of `generateContent`, which may take several requests."""

from collections.abc import Sequence
from typing import Any

from koog import LLModel, Message, Prompt, ToolDescriptor
from koog.llm import StreamChunk
from koog.provider import Exchange
from koog_google._contents import PROVIDER
from koog_google._decode import ReplyDecoder, require_reply
from koog_google._encode import encode_request, with_fields

_MAX_CONTINUATIONS = 9


class GeminiExchange(Exchange):
    """Gemini's wire format, for a service that speaks it.

    Args:
        prompt: What is asked.
        model: Who is asked.
        tools: What it may call.
        stream: Whether the request goes to `streamGenerateContent`.
        issuer: Marks this service's signatures. It is sent no others.
    """

    def __init__(
        self,
        prompt: Prompt,
        model: LLModel,
        tools: Sequence[ToolDescriptor],
        *,
        stream: bool,
        issuer: str = PROVIDER,
    ) -> None:
        self.is_streamed = stream
        self._model = model
        self._first_body = encode_request(prompt, model, tools, issuer=issuer)
        self._token: str | None = None
        self._decoder = ReplyDecoder(tools, _MAX_CONTINUATIONS, issuer=issuer)

    def body(self) -> bytes:
        continuation = {"continuationToken": self._token} if self._token else {}
        return with_fields(self._first_body, continuation)

    def read(self, reply: Any) -> None:
        self._decoder.feed(require_reply(reply))

    def feed(self, frame: Any) -> list[StreamChunk]:
        return self._decoder.feed(frame or {})

    @property
    def is_finished(self) -> bool:
        return self._decoder.is_finished

    def goes_on(self) -> bool:
        self._token = self._decoder.resume()
        return bool(self._token)

    def message(self) -> Message:
        return self._decoder.message(self._model)
