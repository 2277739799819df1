"""One reply of Converse."""

import re
from collections.abc import AsyncGenerator, Sequence
from typing import Any

import attrs

from koog import LLModel, Message, Prompt, ToolDescriptor
from koog.errors import ProviderError, RequestRejected
from koog.llm import Endpoint, StreamChunk, ToolNames, dump_json, warn
from koog.provider import Exchange
from koog_bedrock._families import family_of
from koog_bedrock._messages import encode_messages, fresh_start_mark
from koog_bedrock._reply import decode_reply
from koog_bedrock._request import adapt, cache_point, encode_settings
from koog_bedrock._stream import StreamDecoder, events_in

_STALE_REASONING = re.compile(r"(signature|data)\W+in\W+(redacted_)?thinking|thinking\W+blocks in")


class ConverseExchange(Exchange):
    def __init__(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> None:
        self.is_streamed = stream
        self._model = model
        self._family = family_of(model)
        self._prompt = adapt(prompt, model, tools, self._family)
        self._family = attrs.evolve(self._family, own_tools=self._prompt.params.provider_tools)
        self._cache = cache_point(self._prompt.params, model, self._family)
        self._settings = encode_settings(self._prompt, model, tools, self._family, self._cache)
        self._names = ToolNames(tools)
        self._decoder = StreamDecoder(self._names)
        self._whole: Any = None
        self._is_fresh_start = False

    def body(self) -> bytes:
        messages = encode_messages(
            self._prompt.messages,
            self._family,
            cache_point=self._cache,
            fresh_start=self._is_fresh_start,
        )
        rest = b",%s" % dump_json(self._settings)[1:-1] if self._settings else b""
        return b'{"messages":%s%s}' % (messages, rest)

    def frames(self, endpoint: Endpoint, path: str) -> AsyncGenerator[Any, None]:
        return events_in(endpoint.pieces(path, self.body()))

    def read(self, reply: Any) -> None:
        self._whole = reply

    def feed(self, frame: Any) -> list[StreamChunk]:
        return self._decoder.feed(*frame)

    @property
    def is_finished(self) -> bool:
        return self._decoder.is_finished

    def mend(self, error: ProviderError) -> bool:
        """A signature covers what came before it, which compaction or new tools may change."""
        is_stale = isinstance(error, RequestRejected) and _STALE_REASONING.search(str(error))
        if self._is_fresh_start or not is_stale:
            return False
        warn("reasoning", "…", f"{self._model} no longer accepts its earlier thinking")
        self._is_fresh_start = True
        return True

    def message(self) -> Message:
        wire = self._decoder.reply() if self.is_streamed else self._whole
        reply = decode_reply(wire, self._names, self._family.issuer)
        opening = [fresh_start_mark(self._family)] if self._is_fresh_start else []
        return attrs.evolve(reply, parts=[*opening, *reply.parts], model=str(self._model))
