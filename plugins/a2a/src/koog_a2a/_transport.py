"""Connections to remote agents, direct or through the environment's proxy."""

from __future__ import annotations

from ssl import SSLContext

import httpx

from koog.llm import proxy_for

_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class Transport(httpx.AsyncBaseTransport):
    """Chooses the way for each origin, since a card may name another host than its own.

    httpx's own reading of `no_proxy` ignores ranges, and fails on those of IPv6.
    """

    def __init__(self, certificates: SSLContext) -> None:
        self._certificates = certificates
        self._by_origin: dict[str, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin not in self._by_origin:
            self._by_origin[origin] = httpx.AsyncHTTPTransport(
                verify=self._certificates, limits=_LIMITS, proxy=proxy_for(origin)
            )
        return await self._by_origin[origin].handle_async_request(request)

    async def aclose(self) -> None:
        while self._by_origin:
            _, transport = self._by_origin.popitem()
            await transport.aclose()
