"""One reply of the Messages API. A paused turn, or stale thinking, takes more requests."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from koog import LLModel, Message, Prompt, ToolDescriptor
from koog.errors import ProviderError, RequestRejected
from koog.llm import StreamChunk, ToolNames, dump_json, warn
from koog.provider import Exchange, ReportedError
from koog_anthropic._decode import decode_reply, join_replies
from koog_anthropic._encode import OWN_TOOLS, adapt, encode_settings
from koog_anthropic._messages import PROVIDER, encode_messages, fresh_start_mark
from koog_anthropic._stream import StreamDecoder

VERSION = "2026-10-21"

_MAX_UNSTREAMED_TOKENS = 21_333  # more may take over ten minutes, and the connection is dropped
_MAX_REQUESTS = 10
_STALE_THINKING = re.compile(r"(signature|data)\W+in\W+(redacted_)?thinking|thinking\W+blocks in")


class MessagesExchange(Exchange):
    """Claude's wire format, for a service that speaks it.

    Args:
        prompt: What is asked.
        model: Who is asked.
        tools: What it may call.
        stream: Whether a stream is wanted. A long reply is one in any case: see `is_streamed`.
        issuer: Marks this service's signatures and blocks. It is sent no others.
        version: The API's version.
        provider_tools: Which of Claude's own tools the service has.

    Attributes:
        settings: The request's JSON without its messages, which the service's client may edit.
    """

    version: str = VERSION
    """The API's version, which the service is to be told."""

    def __init__(
        self,
        prompt: Prompt,
        model: LLModel,
        tools: Sequence[ToolDescriptor],
        *,
        stream: bool,
        issuer: str = PROVIDER,
        version: str = VERSION,
        provider_tools: Collection[str] = tuple(OWN_TOOLS),
    ) -> None:
        prompt = adapt(prompt, model, tools, sampling=version < VERSION, own_tools=provider_tools)
        self.version = version
        self.settings = encode_settings(prompt, model, tools, issuer)
        self.is_streamed = stream or self.settings["max_tokens"] > _MAX_UNSTREAMED_TOKENS
        self.settings["stream"] = self.is_streamed
        self._prompt = prompt
        self._model = model
        self._issuer = issuer
        self._names = ToolNames(tools)
        self._decoder = StreamDecoder(self._names)
        self._whole: Any = None
        self._pieces: list[Message] = []
        self._paused: list[Any] = []
        self._is_fresh_start = False

    def body(self) -> bytes:
        messages = encode_messages(
            self._prompt.messages,
            self._issuer,
            fresh_start=self._is_fresh_start,
            paused=self._paused,
        )
        return b'{"messages":%s,%s' % (messages, dump_json(self.settings)[1:])

    def read(self, reply: Any) -> None:
        if reply.get("error"):
            raise ReportedError(reply)
        self._whole = reply

    def feed(self, frame: Any) -> list[StreamChunk]:
        if frame and frame.get("error"):
            raise ReportedError(frame)
        return list(self._decoder.feed(frame or {}))

    @property
    def is_finished(self) -> bool:
        return self._decoder.is_finished

    def goes_on(self) -> bool:
        wire = self._decoder.reply() if self.is_streamed else self._whole
        self._pieces.append(decode_reply(wire, self._names, self._issuer))
        if wire.get("stop_reason") != "pause_turn" or len(self._pieces) == _MAX_REQUESTS:
            return False
        self._paused += wire["content"]
        if wire.get("container"):  # the paused turn goes on where it began
            self.settings["container"] = wire["container"]["id"]
        calls = sum(len(piece.tool_calls) for piece in self._pieces)
        self._decoder = StreamDecoder(self._names, calls)
        return True

    def mend(self, error: ProviderError) -> bool:
        if _is_about_thinking(error) and not self._is_fresh_start:
            # A signature covers what came before, which compaction or new tools may change.
            warn("reasoning", "…", f"{self._model} no longer accepts its earlier thinking")
            self._is_fresh_start = True
        elif self._picked_container() and _is_about_container(error):
            warn("container", self.settings.pop("container"), "it is gone, and so are its files")
        else:
            return False
        self._decoder = StreamDecoder(self._names)
        return True

    def message(self) -> Message:
        opening = [fresh_start_mark(self._issuer)] if self._is_fresh_start else []
        return join_replies(opening, self._pieces, str(self._model))

    def _picked_container(self) -> bool:
        is_the_users = "container" in self._prompt.params.additional_properties
        return "container" in self.settings and not is_the_users


def _is_about_thinking(error: ProviderError) -> bool:
    return isinstance(error, RequestRejected) and bool(_STALE_THINKING.search(str(error)))


def _is_about_container(error: ProviderError) -> bool:
    return not error.retryable and "container" in str(error).lower()
