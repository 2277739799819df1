"""Sending HTTP requests by the right proxy, and noting whether the server may have them.

The SDK's errors cannot tell us that. It reports a failed attempt to resume a response with the same
`ConnectError` as a request that never left, and a gateway's 502 as the server's own answer.
"""

from __future__ import annotations

import asyncio
from contextvars import ContextVar

import attrs
import httpx2

from koog.llm import proxy_for

# Each is raised before the first byte of a request is written.
_NEVER_LEFT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


@attrs.define
class Delivery:
    """What became of one call's POSTs. A redirect, a login or a question makes it several."""

    posted: int = 0
    turned_away: int = 0
    """Those that never left, or were redirected or refused."""
    status: int | None = None
    """Of the last, if it was an error."""

    @property
    def is_unsent(self) -> bool:
        """Whether there is proof that the server did nothing. Having seen no POST is no proof."""
        return self.posted > 0 and self.turned_away == self.posted


delivery: ContextVar[Delivery] = ContextVar("delivery")
"""The SDK sends each message in the context of the task that asked for it."""


class Transport(httpx2.AsyncBaseTransport):
    """A client that is given a transport does not read the proxy variables in its own way."""

    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx2.AsyncBaseTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        route = await self._route(request.url)
        if request.method != "POST":
            return await route.handle_async_request(request)
        record = delivery.get(Delivery())
        record.posted += 1
        record.status = None
        try:
            response = await route.handle_async_request(request)
        except _NEVER_LEFT:
            record.turned_away += 1
            raise
        # After 302 or 303 the work may be done, and a 5xx may come from a gateway that gave up.
        if response.status_code in (307, 308) or response.is_client_error:
            record.turned_away += 1
        if response.is_error:
            record.status = response.status_code
        if response.status_code == 400 and "mcp-session-id" in request.headers:
            response.status_code = 404  # many servers say 400 for a session that they forgot
        return response

    async def aclose(self) -> None:
        for route in self._by_proxy.values():
            await route.aclose()

    async def _route(self, url: httpx2.URL) -> httpx2.AsyncBaseTransport:
        proxy = proxy_for(str(url))  # for each request, since a login may be on another host
        if proxy not in self._by_proxy:
            # In a thread, because it reads the certificate store.
            route = await asyncio.to_thread(httpx2.AsyncHTTPTransport, proxy=proxy)
            self._by_proxy.setdefault(proxy, route)
        return self._by_proxy[proxy]
