"""One connection to a server. The SDK must open and close it in one task, so it gets its own."""

from __future__ import annotations

import asyncio
import contextvars
import math
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar, cast

import anyio
import httpx2
import pydantic
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from koog import ConfigError, get_logger
from koog_mcp._delivery import Delivery, Transport, delivery
from koog_mcp._elicit import Elicit, answer
from koog_mcp._errors import Lost, McpError, Unsent
from koog_mcp._listing import Listings
from koog_mcp._target import Target

T = TypeVar("T")

MAX_EVENT_BYTES = 64 * 2**20
_STDERR_BYTES = 4000
# The SDK reports an answer that it cannot read as if the server had sent one of these errors.
_UNREADABLE = (
    "Failed to parse JSON response",
    "Failed to parse SSE message",
    "Redirect to",
    "SSE stream failed",
    "Unexpected content type",
    "server answered a request with 202",
)
_FORMS_ONLY = types.ElicitationCapability(form=types.FormElicitationCapability())
_INFO = types.Implementation(name="koog", version=version("koog-mcp"))


class Connection:
    def __init__(
        self, target: Target, name: str, timeout: float, listings: Listings, elicit: Elicit | None
    ) -> None:
        self._answer = partial(answer, elicit) if elicit else None
        self._target = target
        self._listings = listings
        self._name = name
        self._timeout = timeout
        self._client: Client | None = None
        self._failure: BaseException | None = None
        self._stderr: _Stderr | None = None
        self._handshake = Delivery()
        self._has_exited: Callable[[], bool] = lambda: False
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        # An empty context, so that the connection does not hold on to the run that opened it.
        self._task = asyncio.create_task(self._own(), context=contextvars.Context())

    @property
    def is_usable(self) -> bool:
        return not (self._task.done() or self._scope.cancel_called or self._has_exited())

    def end(self) -> bool:
        """Start to close, and say whether that is over."""
        self._scope.cancel()
        return self._task.done()

    async def aclose(self) -> None:
        self.end()
        await asyncio.wait([self._task])

    async def send(self, request: Callable[[Client], Awaitable[T]], timeout: float | None) -> T:
        """Raise `Unsent` only with proof, and a plain `McpError` for the server's own answer."""
        client = await self._connected()
        server = f"The MCP server {self._name!r}"
        if not self.is_usable:
            raise Unsent(f"{server} closed the connection.{self._last_words()}")
        record = Delivery()
        token = delivery.set(record)
        deadline = asyncio.timeout(timeout)
        try:
            async with deadline:
                return await request(client)
        except Exception as error:
            failure = error
        finally:
            delivery.reset(token)
        if deadline.expired():
            raise McpError(f"{server} did not answer in {timeout:g} s. Raise timeout.")

        is_forgotten = await self._is_forgotten(client, failure, record)
        if is_forgotten or isinstance(failure, ConnectionClosedError):
            # Over Streamable HTTP, one broken request leaves those beside it whole.
            if is_forgotten or not self._target.url or self._target.sse:
                await self.aclose()
            kind = Unsent if record.is_unsent else Lost
            raise kind(f"{server} is out of reach: {self._explain(failure, record)}")
        is_certain = record.is_unsent or _is_an_answer(failure, record)
        code = failure.code if isinstance(failure, MCPError) else None
        message = f"{server} failed: {self._explain(failure, record)}"
        raise McpError(message, code=code) if is_certain else Lost(message, code=code)

    async def _connected(self) -> Client:
        await self._settled.wait()
        if self._client is not None:
            return self._client
        cause = _first(self._failure)
        if isinstance(cause, ConfigError):  # the proxy variables
            raise ConfigError(str(cause))
        why = self._explain(cause, self._handshake)
        raise McpError(f"Cannot connect to the MCP server {self._name!r}: {why}")

    async def _is_forgotten(self, client: Client, failure: Exception, record: Delivery) -> bool:
        """Whether the server has lost our MCP session, as it does when it restarts."""
        if not isinstance(failure, SessionNotFoundError):
            return False
        if record.status == 404:
            return True
        # A 400 may also be a tool's own failure. Then the session still answers.
        try:
            async with asyncio.timeout(self._timeout):
                await client.session.send_ping()
        except Exception as error:
            return isinstance(error, SessionNotFoundError) or not self.is_usable
        return False

    async def _own(self) -> None:
        delivery.set(self._handshake)
        self._scope.deadline = anyio.current_time() + self._timeout
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    client = Client(
                        await self._transport(stack),
                        client_info=_INFO,
                        elicitation_callback=self._answer,
                        elicitation_capabilities=_FORMS_ONLY,
                        middleware=[self._listings.mend_tools],
                        cache=None,  # every run sees the tools as they are now
                        # A result that misses its output schema is still what the call did.
                        validate_tool_results=False,
                    )
                    self._client = await stack.enter_async_context(client)
                    self._scope.deadline = math.inf
                    self._settled.set()
                    await anyio.sleep_forever()
            if anyio.current_time() >= self._scope.deadline:
                self._failure = TimeoutError()
        except Exception as error:
            self._failure = error
        finally:
            try:
                if self._stderr:
                    await self._stderr.finish()
            finally:
                self._settled.set()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        target = self._target
        if target.transport:
            return target.transport()
        if target.url is None:
            return self._stdio()
        headers = {name: value.strip() for name, value in target.headers.items()}

        def http_client(**settings: Any) -> httpx2.AsyncClient:
            return httpx2.AsyncClient(transport=Transport(), **settings)

        if target.sse:
            return sse_client(
                target.url,
                headers,
                self._timeout,
                httpx_client_factory=cast(Any, http_client),
                auth=target.auth,
                max_sse_event_size=MAX_EVENT_BYTES,
            )
        timeout = httpx2.Timeout(self._timeout, read=None, pool=None)
        http = http_client(headers=headers, auth=target.auth, timeout=timeout)
        return streamable_http_client(
            target.url,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        )

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        target = self._target
        program, *arguments = target.command or ()
        folder = None if target.cwd is None else os.fspath(target.cwd)
        parameters = StdioServerParameters(
            command=program, args=arguments, env=dict(target.env), cwd=folder
        )
        self._stderr = _Stderr(target, self._name)
        async with stdio_client(parameters, self._stderr.pipe) as streams:
            incoming: Any = streams[0]
            self._has_exited = lambda: not incoming.statistics().open_send_streams
            yield streams

    def _explain(self, error: BaseException | None, record: Delivery) -> str:
        error = _first(error)
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__ or error
        status = record.status
        match error:
            case None:
                text = "the client was closed"
            case TimeoutError():
                text = f"it did not answer in {self._timeout:g} s. Raise connect_timeout"
            case pydantic.ValidationError():
                first = error.errors()[0]
                place = ".".join(map(str, first["loc"]))
                text = f"its answer breaks the protocol at {place}: {first['msg']}"
            case httpx2.HTTPStatusError():
                text = "it refused"
                status = error.response.status_code
            case httpx2.RequestError():
                text = f"{str(error) or type(error).__name__}. Check the url, and that it is up"
            case OSError():
                text = f"{error}. Check command and cwd"
            case MCPError(data=data) if data:
                text = f"{error} {data}"
            case _:
                text = str(error) or type(error).__name__
        text = _printable(self._target.hide(text))[:_STDERR_BYTES].rstrip(". ")
        if status in (401, 403):
            text += f" (HTTP {status}). Check headers or auth"
        elif status in (404, 405) and self._client is None:
            text += f" (HTTP {status}). Check the url's path; an older server needs sse=True"
        elif status:
            text += f" (HTTP {status})"
        return f"{text}.{self._last_words()}"

    def _last_words(self) -> str:
        said = self._stderr.tail() if self._stderr and not self.is_usable else ""
        return f" Its stderr ends:\n{said}" if said else ""


def _is_an_answer(failure: Exception, record: Delivery) -> bool:
    """Whether the server itself said that the request failed."""
    if not isinstance(failure, MCPError) or failure.message.startswith(_UNREADABLE):
        return False
    # A server that shuts down says this of the calls that it cuts off, and a relay passes it on.
    if failure.message == "Connection closed" or failure.code == types.REQUEST_TIMEOUT:
        return False
    return record.status is None or record.status < 500


def _first(error: BaseException | None) -> BaseException | None:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class _Stderr:
    """Reads a child's stderr, so that it never fills up, and keeps the end."""

    def __init__(self, target: Target, name: str) -> None:
        self._target, self._name, self._kept = target, name, b""
        source, sink = os.pipe()
        self.pipe = os.fdopen(sink, "w")
        self._thread = threading.Thread(target=self._read, args=[source], daemon=True)
        self._thread.start()

    def _read(self, source: int) -> None:
        with os.fdopen(source, "rb") as lines:
            while line := lines.readline(2**16):
                self._kept = (self._kept + line)[-4 * _STDERR_BYTES :]
                get_logger("mcp").debug("stderr", server=self._name, line=self._clean(line))

    async def finish(self) -> None:
        self.pipe.close()
        for _ in range(50):  # not for ever: a grandchild may hold the pipe open
            if not self._thread.is_alive():
                return
            await asyncio.sleep(0.01)

    def tail(self) -> str:
        return self._clean(self._kept)[-_STDERR_BYTES:]

    def _clean(self, raw: bytes) -> str:
        return _printable(self._target.hide(raw.decode(errors="replace"))).strip()


def _printable(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
