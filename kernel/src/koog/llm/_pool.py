"""Connections to one server, on one event loop."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx

from koog.llm._proxy import proxy_for

MAX_CONNECTIONS = 1000
_IDLE_SECONDS = 30
_ONE = httpx.Limits(max_connections=1, max_keepalive_connections=1, keepalive_expiry=_IDLE_SECONDS)


class Pool:
    """Many pools of one connection each, made on demand.

    httpcore looks at every connection for every waiting request whenever one comes or goes, so at
    hundreds of concurrent runs a single pool costs more than all the rest of the framework.
    """

    def __init__(self, url: httpx.URL, shared: httpx.AsyncBaseTransport | str | None) -> None:
        self._is_secure = url.scheme == "https"
        self._proxy = proxy_for(str(url))
        self._own = self._aiohttp() if shared == "aiohttp" else None
        self._shared = self._own if isinstance(shared, str) else shared
        self._gate = asyncio.Semaphore(MAX_CONNECTIONS)
        self._all: list[httpx.AsyncBaseTransport] = []
        self._idle: list[httpx.AsyncBaseTransport] = []

    @asynccontextmanager
    async def send(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        async with self._gate:
            transport = self._idle.pop() if self._idle else self._shared or self._connect()
            try:
                response = await transport.handle_async_request(request)
                try:
                    yield response
                finally:
                    await response.aclose()
            except BaseException:
                if transport in self._all:  # a cancelled request can leave its one slot taken
                    self._all.remove(transport)
                    await transport.aclose()
                raise
            self._idle.append(transport)

    def _connect(self) -> httpx.AsyncBaseTransport:
        tls = _tls(self._is_secure)
        self._all.append(httpx.AsyncHTTPTransport(verify=tls, limits=_ONE, proxy=self._proxy))
        return self._all[-1]

    def _aiohttp(self) -> httpx.AsyncBaseTransport | None:
        if self._proxy and not self._proxy.lower().startswith("http://"):
            return None  # aiohttp knows no SOCKS, and would trust other certificates for a proxy
        from koog.llm._aiohttp import AiohttpTransport

        return AiohttpTransport(_tls(self._is_secure), self._proxy, _IDLE_SECONDS)

    async def aclose(self) -> None:
        self._idle.clear()
        if self._own:
            await self._own.aclose()
        while self._all:
            await self._all.pop().aclose()


@cache
def _tls(is_needed: bool) -> ssl.SSLContext:
    # Loading the certificates is slow. Plain HTTP gets a context that trusts nobody.
    return httpx.create_ssl_context() if is_needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
