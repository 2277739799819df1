"""The transport that `transport="aiohttp"` names. It behaves as httpx's own, on less CPU."""

from __future__ import annotations

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import aiohttp
import httpx
from yarl import URL

_LONGEST_HEADER = 2**16  # aiohttp's own limit is an eighth of that, and httpx's is higher


class AiohttpTransport(httpx.AsyncBaseTransport):
    """It follows no redirect, keeps no cookie, adds no header and decodes nothing."""

    def __init__(self, tls: ssl.SSLContext, proxy: str | None, idle_seconds: float) -> None:
        self._proxy = proxy
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=idle_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding"),
            auto_decompress=False,
            max_field_size=_LONGEST_HEADER,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions["timeout"]
        waits = aiohttp.ClientTimeout(connect=seconds["connect"], sock_read=seconds["read"])
        with _as_httpx_errors():
            # aiohttp has no limit on a write, so a server that reads nothing would hold us.
            async with asyncio.timeout(seconds["connect"] + seconds["write"] + seconds["read"]):
                reply = await self._session.request(
                    request.method,
                    URL(str(request.url), encoded=True),  # as it was signed
                    headers=request.headers.multi_items(),
                    data=request.content or None,
                    allow_redirects=False,
                    proxy=self._proxy,
                    timeout=waits,
                )
        return httpx.Response(reply.status, headers=reply.raw_headers, stream=_Body(reply))

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            while piece := await self._reply.content.readany():
                yield piece

    async def aclose(self) -> None:
        self._reply.release()  # which closes the connection if the body is unfinished


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except aiohttp.ConnectionTimeoutError:
        raise httpx.ConnectTimeout("") from None
    except TimeoutError:
        raise httpx.ReadTimeout("") from None
    except aiohttp.ClientConnectorError as error:
        raise httpx.ConnectError(str(error)) from None
    except aiohttp.ClientHttpProxyError as error:  # its text has the proxy's password
        raise httpx.ProxyError(f"{error.status} {error.message}") from None
    except aiohttp.ClientResponseError as error:  # its text has the URL's query
        raise httpx.RemoteProtocolError(error.message) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
        raise httpx.ReadError(str(error)) from None
