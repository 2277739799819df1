"""The client: requests go out here, and everything else is a pure function."""

import os
import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import attrs

from koog import LLMClient, LLModel, LLMProvider, Message, Prompt, Role, ToolDescriptor, Usage
from koog.errors import ConfigError, ProviderError, ProviderUnavailable, RequestRejected
from koog.llm import Endpoint, Finish, StreamChunk, ToolNames, dump_json, read_catalogue, warn
from koog_anthropic._decode import decode_reply
from koog_anthropic._encode import adapt, encode_settings
from koog_anthropic._messages import FRESH_START, PROVIDER, encode_messages
from koog_anthropic._stream import StreamDecoder

VERSION = "2026-10-21"

_MAX_UNSTREAMED_TOKENS = 21_333  # more may take over ten minutes, and the connection is dropped
_MAX_REQUESTS = 10
_STALE_THINKING = re.compile(r"(signature|data)\W+in\W+(redacted_)?thinking|thinking\W+blocks in")


class AnthropicClient(LLMClient):
    """A client for the Messages API. It does not retry; `"anthropic:id"` gives one that does.

    Args:
        base_url: Overrides `ANTHROPIC_BASE_URL`. A final `/v1` is optional.
        api_key: Overrides `ANTHROPIC_API_KEY` and `ANTHROPIC_AUTH_TOKEN`.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request, such as `anthropic-beta`.
        transport: An httpx async transport to use instead of our pool.
        version: The `anthropic-version`. Only older ones, such as `2023-06-01`, take a temperature.
        key_header: Where the key goes. By default, older versions use `x-api-key`.
    """

    provider = LLMProvider(PROVIDER, "Anthropic")

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        headers: Mapping[str, str] | None = None,
        transport: Any = None,
        version: str = VERSION,
        key_header: Literal["authorization", "x-api-key"] | None = None,
    ) -> None:
        if not (isinstance(version, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", version)):
            raise ConfigError(f'version is a date in quotes, such as "{VERSION}".')
        if key_header not in (None, "authorization", "x-api-key"):
            raise ConfigError('key_header is "authorization" or "x-api-key".')
        self._is_older = version < VERSION
        is_token = not (api_key or os.environ.get("ANTHROPIC_API_KEY"))
        name = key_header or ("x-api-key" if self._is_older and not is_token else "authorization")
        if isinstance(headers, Mapping | None):  # the endpoint refuses anything else
            headers = {"anthropic-version": version, **(headers or {})}
        self._endpoint = Endpoint(
            PROVIDER,
            "https://api.anthropic.com",
            base_url=base_url,
            api_key=api_key,
            key_variables=["ANTHROPIC_AUTH_TOKEN"],
            auth=lambda key: {name: key if name == "x-api-key" else f"Bearer {key}"},
            headers=headers,
            timeout=timeout,
            transport=transport,
        )
        self._path = "/messages" if self._endpoint.base_url.endswith("/v1") else "/v1/messages"

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        return _catalogue()

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model. A dated snapshot has its family's limits."""
        family = re.sub(r"-(\d{8}|latest)$", "", id)
        known = self.catalogue.get(family) or self.catalogue.get(f"{family}-0")
        return attrs.evolve(known, id=id) if known else LLModel(self.provider, id)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        *_, finish = [chunk async for chunk in self._converse(prompt, model, tools, live=False)]
        assert isinstance(finish, Finish)
        assert finish.message is not None
        return finish.message

    def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        return self._converse(prompt, model, tools, live=True)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def __repr__(self) -> str:
        return f"AnthropicClient(base_url={self._endpoint.base_url!r})"

    async def _converse(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, live: bool
    ) -> AsyncGenerator[StreamChunk, None]:
        """Get one reply. A paused turn, or thinking that went stale, takes more requests."""
        prompt = adapt(prompt, model, tools, sampling=self._is_older)
        settings = encode_settings(prompt, model, tools)
        settings["stream"] = live or settings["max_tokens"] > _MAX_UNSTREAMED_TOKENS
        names = ToolNames(tools)
        picks_container = "container" not in prompt.params.additional_properties
        pieces: list[Message] = []
        blocks: list[Any] = []
        fresh_start = False
        while len(pieces) < _MAX_REQUESTS:
            messages = encode_messages(prompt.messages, fresh_start=fresh_start, paused=blocks)
            body = b'{"messages":%s,%s' % (messages, dump_json(settings)[1:])
            decoder = StreamDecoder(names, sum(len(piece.tool_calls) for piece in pieces))
            delivered = bool(pieces)
            try:
                if settings["stream"]:
                    async with aclosing(self._read(body, decoder)) as chunks:
                        async for chunk in chunks:
                            if live:
                                delivered = True
                                yield chunk
                else:
                    wire = await self._endpoint.request(self._path, body)
            except ProviderError as error:
                if delivered:
                    raise
                if _is_about_thinking(error) and not fresh_start:
                    # A signature covers what came before, which compaction or new tools may change.
                    warn("reasoning", "…", f"{model} no longer accepts its earlier thinking")
                    fresh_start = True
                elif picks_container and "container" in settings and _is_about_container(error):
                    warn("container", settings.pop("container"), "it is gone, and so are its files")
                else:
                    raise
                continue
            with self._endpoint.decoding():
                wire = decoder.reply() if settings["stream"] else self._checked(wire)
                pieces.append(decode_reply(wire, names))
            if wire.get("stop_reason") != "pause_turn":
                break
            blocks += wire["content"]
            if wire.get("container"):  # the paused turn goes on where it began
                settings["container"] = wire["container"]["id"]
        parts = [*[FRESH_START] * fresh_start, *[part for each in pieces for part in each.parts]]
        counted = [piece.usage for piece in pieces if piece.usage]
        usage, reason = sum(counted, Usage()) if counted else None, str(pieces[-1].finish_reason)
        if usage:
            yield usage
        yield Finish(reason, Message(Role.ASSISTANT, parts, reason, usage, str(model)))

    async def _read(self, body: bytes, decoder: StreamDecoder) -> AsyncGenerator[StreamChunk, None]:
        try:
            async with aclosing(self._endpoint.events(self._path, body)) as events:
                async for event in events:
                    with self._endpoint.decoding():
                        chunks = list(decoder.feed(self._checked(event or {})))
                    for chunk in chunks:
                        yield chunk
        except ProviderUnavailable:
            if not decoder.is_finished:
                raise

    def _checked(self, wire: Any) -> Any:
        if wire.get("error"):
            raise self._endpoint.error(wire)
        return wire


def _is_about_thinking(error: ProviderError) -> bool:
    return isinstance(error, RequestRejected) and bool(_STALE_THINKING.search(str(error)))


def _is_about_container(error: ProviderError) -> bool:
    return not error.retryable and "container" in str(error).lower()


@cache
def _catalogue() -> Mapping[str, LLModel]:
    path = Path(__file__).with_name("models.toml")
    return MappingProxyType(read_catalogue(AnthropicClient.provider, path))
