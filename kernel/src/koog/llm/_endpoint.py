"""HTTP for providers: settings, pooling, streams and typed errors."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, asynccontextmanager, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from koog._loops import PerLoop
from koog._support import redact, remember_secrets, shorten
from koog.errors import (
    AuthenticationError,
    ConfigError,
    ProviderError,
    ProviderUnavailable,
    QuotaExhausted,
    ResponseError,
)
from koog.llm import _failures
from koog.llm._failures import COMMON_RULES, ErrorRule
from koog.llm._framing import Events, Lines, Patience, check_size, is_ping
from koog.llm._wire import dump_json
from koog.prompt._part_json import DAMAGE

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS = 10.0
_read_json = json.JSONDecoder().raw_decode  # `json.loads` would add a third to each chunk's parsing


def _bearer(key: str) -> Mapping[str, str]:
    return {"authorization": f"Bearer {key}"}


class Endpoint:
    """One provider's HTTP API. No error or repr holds the key.

    Args:
        provider: Its id. `<PROVIDER>_API_KEY` and `<PROVIDER>_BASE_URL` are read now.
        default_url: The hosted service, which needs a key. Any other URL may go without.
        base_url: Overrides the environment.
        api_key: Overrides the environment.
        key_variables: The vendor's own variables, read after ours.
        needs_key: Whether `default_url` needs a key.
        auth: Turns the key into headers. The default is a bearer token.
        headers: Sent with every request.
        timeout: The longest silence from the server, in seconds. Keep-alives count as silence.
        transport: `"aiohttp"`, which takes less CPU than the default `"httpx"`. Or an httpx async
            transport of your own, which you close.
        sign: Awaited with each `httpx.Request` before it is sent, to add credentials that change.
            It passes each of them to `keep_secret`.
        error_rules: Tried before the rules that all providers share.
        is_keep_alive: Whether an event of a stream carries nothing, if more than pings do not.
    """

    def __init__(
        self,
        provider: str,
        default_url: str | None = None,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        key_variables: Sequence[str] = (),
        needs_key: bool = True,
        auth: Callable[[str], Mapping[str, str]] = _bearer,
        headers: Mapping[str, str] | None = None,
        timeout: float = 600.0,
        transport: Any = None,
        sign: Callable[[httpx.Request], Awaitable[object]] | None = None,
        error_rules: Sequence[ErrorRule] = (),
        is_keep_alive: Callable[[Any], bool] = is_ping,
    ) -> None:
        import httpx

        from koog.llm._pool import Pool

        _check_options(base_url, api_key, headers, timeout)
        _check_transport(transport)
        self._provider = provider
        self._sign = sign
        self._error_rules = (*error_rules, *COMMON_RULES)
        self._is_keep_alive = is_keep_alive
        self._prefix = re.sub(r"\W", "_", provider).upper()
        self._key_variables = (f"{self._prefix}_API_KEY", *key_variables)
        if api_key is None:
            api_key = next(filter(None, map(os.environ.get, self._key_variables)), "")
        self._key = api_key.strip()
        given = (
            base_url or os.environ.get(f"{self._prefix}_BASE_URL") or default_url or ""
        ).strip()
        self._lacks_key = needs_key and not (self._key or sign) and given.rstrip("/") == default_url
        try:
            url = httpx.URL(given)
        except httpx.InvalidURL:
            url = httpx.URL()
        self._headers = {"user-agent": "koog", "content-type": "application/json"}
        if url.userinfo:
            pair = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            self._headers["authorization"] = f"Basic {pair}"
        extra = {**(auth(self._key) if self._key else {}), **(headers or {})}
        self._headers |= {name.lower(): value for name, value in extra.items()}
        private = [v for k, v in self._headers.items() if re.search("auth|key|token|secret", k)]
        secrets = {self._key, url.password, *[value.rpartition(" ")[2] for value in private]}
        secrets |= {v for k, v in url.params.items() if re.search("key|token|secret|sig", k, re.I)}
        self._secrets = sorted((each for each in secrets if len(each) > 3), key=len, reverse=True)
        remember_secrets(secrets)
        self._base = url = url.copy_with(username=None, password=None, userinfo=b"")
        self._prepared: dict[str, tuple[httpx.URL, httpx.Headers]] = {}
        waits = dict.fromkeys(("read", "write", "pool"), timeout)
        self._timeouts = {**waits, "connect": min(timeout, _CONNECT_SECONDS)}
        self._pools = PerLoop(lambda: Pool(url, transport), Pool.aclose)

    @property
    def base_url(self) -> str:
        """The URL without its credentials and query."""
        return str(self._base.copy_with(query=None)).rstrip("/")

    async def request(self, path: str, body: bytes | Mapping[str, Any] | None = None) -> Any:
        """POST `body`, or GET without one, and return the reply's JSON."""
        async with self._send(path, body) as response:
            return self._decode(await self._read(response))

    def events(self, path: str, body: bytes | Mapping[str, Any]) -> AsyncGenerator[Any, None]:
        """POST, and yield the JSON of each server-sent event. `data: [DONE]` gives `None`."""
        return self._frames(path, body, Events())

    def lines(self, path: str, body: bytes | Mapping[str, Any]) -> AsyncGenerator[Any, None]:
        """POST, and yield the JSON of each line."""
        return self._frames(path, body, Lines())

    async def pieces(
        self, path: str, body: bytes | Mapping[str, Any]
    ) -> AsyncGenerator[bytes, None]:
        """POST, and yield the reply's bytes as they arrive, for a stream that is not text."""
        size = 0
        async with self._send(path, body) as response, aclosing(_pieces(response)) as pieces:
            async for piece in pieces:
                size = check_size(size + len(piece))
                yield piece

    def error(
        self, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """Return the typed error that `body` stands for. Use it for errors inside a 200 reply."""
        headers = headers or {}
        detail, codes = _failures.detail_of(body)
        status = status or _failures.status_of(codes)
        words = f"{codes} {detail}"
        rule = next(each for each in self._error_rules if each.fits(status, words))
        kind = rule.error
        text = f"{self.base_url} answered {status or 'with an error'}: {self._show(detail)}"
        if rule.advice:
            text += f" ({rule.advice})"
        elif kind is AuthenticationError and status != 402 and not self._sign:
            text += f" ({'Check' if self._key else 'Set'} {self._key_variables[0]}.)"
        elif status and 300 <= status < 400:
            text += f" (Redirects are not followed. Set {self._prefix}_BASE_URL to the final URL.)"
        retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
        if issubclass(kind, QuotaExhausted):
            retryable = False
        wait = _failures.retry_after(headers)
        return kind(text, status=status, retry_after=wait, retryable=retryable)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Inside this block, a reply of the wrong shape raises `ResponseError`."""
        try:
            yield
        except DAMAGE as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ResponseError(
                f"The reply from {self.base_url} is not in the format of {self._provider} "
                f"({self._show(why)}). Check {self._prefix}_BASE_URL."
            ) from None

    async def aclose(self) -> None:
        """Close the connections."""
        await self._pools.aclose()

    def __repr__(self) -> str:
        return f"Endpoint({self._provider!r}, {self.base_url!r})"

    async def _frames(
        self, path: str, body: bytes | Mapping[str, Any], splitter: Lines
    ) -> AsyncGenerator[Any, None]:
        async with self._send(path, body) as response:
            if isinstance(splitter, Events) and "json" in response.headers.get("content-type", ""):
                reply = self._decode(await self._read(response))
                if isinstance(reply, dict) and reply.get("error"):
                    raise self.error(reply)
                raise ResponseError(
                    f"{self.base_url} answered a streaming request without a stream."
                )
            size = 0
            patience = Patience(self._timeouts["read"])
            async with aclosing(_pieces(response)) as pieces:
                async for piece in pieces:
                    size = check_size(size + len(piece))
                    for frame in splitter.feed(piece):
                        if frame := frame.strip():
                            decoded = None if frame == b"[DONE]" else self._decode(frame)
                            if self._is_keep_alive(decoded):
                                left = patience.left()
                                yield decoded
                                patience.renew(left)  # the reader's time is not the server's
                            else:
                                yield decoded
                                patience.renew()
                    patience.check()
            # Some servers leave out the last line break. Half a frame means a broken stream.
            for frame in splitter.feed(b"\n\n"):
                if frame := frame.strip():
                    try:
                        last = None if frame == b"[DONE]" else self._decode(frame)
                    except ResponseError:
                        raise ProviderUnavailable(f"{self.base_url} broke off its reply.") from None
                    yield last

    @asynccontextmanager
    async def _send(
        self, path: str, body: bytes | Mapping[str, Any] | None
    ) -> AsyncIterator[httpx.Response]:
        import httpx

        url, headers = self._prepared.get(path) or self._prepare(path)
        request = httpx.Request(
            "GET" if body is None else "POST",
            url,
            headers=headers,
            content=body if body is None or isinstance(body, bytes) else dump_json(body),
            extensions={"timeout": self._timeouts},
        )
        if self._sign:
            await self._sign(request)
        try:
            async with (await self._pools.get()).send(request) as response:
                if response.status_code < 300:
                    yield response
                    return
                content = await self._read(response)
        except (httpx.RequestError, OSError) as error:
            what = "Cannot reach" if isinstance(error, httpx.ConnectError) else "No full reply from"
            why = self._show(f"{type(error).__name__}: {error}".removesuffix(": "))
            advice = f"Check that the server is running, and {self._prefix}_BASE_URL."
            raise ProviderUnavailable(f"{what} {self.base_url} ({why}). {advice}") from None
        try:
            problem = json.loads(content)
        except (ValueError, RecursionError):
            problem = content.decode(errors="replace") or response.reason_phrase
        raise self.error(problem, response.status_code, response.headers)

    async def _read(self, response: httpx.Response) -> bytes:
        pieces = []
        size = 0
        patience = Patience(self._timeouts["read"])
        async for piece in _pieces(response):
            size = check_size(size + len(piece))
            pieces.append(piece)
            if not piece.isspace():  # some servers send line breaks while the model works
                patience.renew()
            patience.check()
        return b"".join(pieces)

    def _prepare(self, path: str) -> tuple[httpx.URL, httpx.Headers]:
        """Check the settings, which a client that only lists its catalogue never needs."""
        import httpx

        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise ConfigError(
                f"Set {self._prefix}_BASE_URL, or pass base_url=, to a URL that starts with "
                "http:// or https://."
            )
        if self._lacks_key:
            variables = " or ".join(self._key_variables)
            raise AuthenticationError(
                f"No key for {self._provider}. Set {variables}, or pass api_key=."
            )
        for name, value in self._headers.items():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise ConfigError(
                    f"The {name} header holds a character that HTTP does not allow. "
                    f"Check {self._key_variables[0]} and any headers that you set."
                )
        url = httpx.URL(self.base_url + path)
        if self._base.query:
            url = url.copy_merge_params(self._base.params)
        headers = httpx.Headers(self._headers)  # a request copies these faster than a dict
        if len(self._prepared) < 100:
            self._prepared[path] = url, headers
        return url, headers

    def _decode(self, content: bytes) -> Any:
        try:
            text = content.strip().decode()
            value, end = _read_json(text)
            if end == len(text):  # else something follows the value
                return value
        except (ValueError, RecursionError):
            pass
        shown = self._show(content.decode(errors="replace"))
        raise ResponseError(f"{self.base_url} did not answer with JSON: {shown}")

    def _show(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        text = redact(text)
        return shorten(" ".join(text[:4000].split()), 1000)


def keep_secret(credential: str) -> None:
    """Have a credential that was made while running hidden from errors, logs and the journal."""
    remember_secrets([credential])


def _check_options(base_url: object, api_key: object, headers: object, timeout: object) -> None:
    """These may come from an agent file. No value is repeated, since it could be a secret."""
    if not (isinstance(base_url, str | None) and isinstance(api_key, str | None)):
        raise ConfigError("base_url and api_key must be text.")
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise ConfigError("timeout must be a number of seconds above zero.")
    if headers is not None and not (
        isinstance(headers, Mapping) and all(isinstance(x, str) for p in headers.items() for x in p)
    ):
        raise ConfigError("headers must be a table of texts.")


def _check_transport(transport: object) -> None:
    if transport == "aiohttp" and find_spec("aiohttp") is None:
        raise ConfigError("That transport is an extra. Run: pip install 'koog-kernel[aiohttp]'")
    if isinstance(transport, str) and transport not in ("aiohttp", "httpx"):
        raise ConfigError(f'transport is "httpx" or "aiohttp", not {transport!r}.')


def _pieces(response: httpx.Response) -> Any:
    """The body's bytes. We ask for no compression, so httpx's decoding layers are rarely needed."""
    is_encoded = "content-encoding" in response.headers
    return response.aiter_bytes() if is_encoded else aiter(cast(Any, response.stream))
