"""One reply of either API."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import attrs

from koog.errors import ContentFiltered, RequestRejected
from koog.llm import ErrorRule, LLModel, StreamChunk, ToolNames, warn
from koog.prompt import Message, Prompt
from koog.provider import Exchange
from koog.tools import ToolDescriptor
from koog_openai._chat_reply import decode_reply
from koog_openai._chat_request import chat_encoder
from koog_openai._chat_stream import ChatStream
from koog_openai._generations import fit_params
from koog_openai._portable import in_own_terms
from koog_openai._quirks import Quirks
from koog_openai._reading import Origin
from koog_openai._responses_reply import decode_response
from koog_openai._responses_request import responses_encoder
from koog_openai._responses_stream import ResponsesStream

# Responses reports these inside a stream, with no status. Asking again would change nothing.
_ERROR_RULES = (
    ErrorRule(ContentFiltered, r"\b\w+_policy(_violation)?\b", (None,)),
    ErrorRule(
        RequestRejected,
        r"\b(image_(too|parse|file)_\w+|unsupported_image_media_type|empty_image_file"
        r"|failed_to_download_image|data_residency_mismatch)\b",
        (None, 404),
    ),
)


class _Exchange(Exchange):
    _encoder_for: Callable[[str, Quirks], Any]
    _decode: Callable[[Any, Origin], list[Message]]
    _stream_type: type[ChatStream | ResponsesStream]
    _api: str

    def __init__(
        self,
        prompt: Prompt,
        model: LLModel,
        tools: Sequence[ToolDescriptor],
        *,
        stream: bool,
        issuer: str,
        quirks: Quirks,
        reads_think_tags: bool = False,
    ) -> None:
        params = fit_params(in_own_terms(prompt.params, model, quirks, self._api), model)
        if params is not prompt.params:
            prompt = attrs.evolve(prompt, params=params)
        self.is_streamed = stream
        encoder = self._encoder_for(issuer, quirks)
        self._body: bytes = encoder.encode(prompt, model, tools, stream=stream)
        self._tools = tools
        self._origin = Origin(issuer, str(model), ToolNames(tools))
        self._origin.reads_think_tags = reads_think_tags
        if audio := params.additional_properties.get("audio") or getattr(params, "audio", None):
            self._origin.audio_format = audio.get("format", self._origin.audio_format)
        self._choices: list[Message] = []

    @cached_property
    def _stream(self) -> ChatStream | ResponsesStream:
        return self._stream_type(self._origin)

    def body(self) -> bytes:
        return self._body

    def read(self, reply: Any) -> None:
        self._choices = self._decode(reply, self._origin)

    def feed(self, frame: Any) -> list[StreamChunk]:
        return self._stream.feed(frame)

    @property
    def is_finished(self) -> bool:
        return self._stream.is_finished

    def message(self) -> Message:
        reply = self._stream.message() if self.is_streamed else self._choices[0]
        _check_for_unparsed_call(reply, self._tools)
        return reply


class ChatExchange(_Exchange):
    _encoder_for = staticmethod(chat_encoder)
    _decode = staticmethod(decode_reply)
    _stream_type = ChatStream
    _api = "chat"

    def choices(self) -> list[Message]:
        return [self.message(), *self._choices[1:]]


class ResponsesExchange(_Exchange):
    """The wire format of OpenAI's Responses API, for a service that speaks it.

    `issuer` marks the service's encrypted reasoning, and it is sent no other.
    """

    error_rules: Sequence[ErrorRule] = _ERROR_RULES
    """For the service's `Endpoint`."""

    _encoder_for = staticmethod(responses_encoder)
    _decode = staticmethod(decode_response)
    _stream_type = ResponsesStream
    _api = "responses"


def _check_for_unparsed_call(reply: Message, tools: Sequence[ToolDescriptor]) -> None:
    """Warn of a call that came as text. It is not run, since the model may only be quoting one."""
    if not tools or reply.tool_calls:
        return
    text = reply.text.strip()
    if text.startswith("<tool_call>") and text.endswith("</tool_call>"):
        warn(
            "tools",
            "…",
            f"the server does not parse the calls of {reply.model}, and sent one as text. "
            "Turn on its tool parser (llama.cpp: --jinja; vLLM: --tool-call-parser)",
        )
