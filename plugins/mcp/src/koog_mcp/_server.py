"""Tools, or an agent, for any MCP client."""

from __future__ import annotations

import asyncio
import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from ipaddress import IPv4Address, IPv6Address
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, Unpack

from koog import AIAgent, ConfigError, PluginHost, Tool, ToolSource
from koog.plugins import Bounds, checked
from koog_mcp._served import ServedTools
from koog_mcp._served_agent import tool_name
from koog_mcp._settings import MakeDeps, Settings

if TYPE_CHECKING:
    from koog_mcp._handlers import Handlers
    from koog_mcp._http import HttpApp
    from koog_server import Guard, GuardOptions

_Seconds: TypeAlias = Annotated[float, Bounds(ge=0, lt=math.inf)]


@checked
class McpServer:
    """Serves tools, or an agent as one tool.

    Arguments are checked before a tool runs. A call that needs approval is put to the client's
    user through MCP's elicitation, and does not run without a yes. One that names an `approver`
    is never put to them.

    Args:
        served: An agent; or a registry, or any other collection of tools, functions and sources.
        name: What clients call the server.
        instructions: What they may tell their model about it.
        deps: A function, plain or async, that makes `deps` from the caller and the session's
            metadata. The caller's `id` is empty on stdio, and on a server with one token or none.
        ask_client: Whether the client's user may decide on calls. If not, a tool that needs
            approval is refused, and an agent stays paused until you resume it.
        max_calls: The most calls at one time. More are refused.
        drain_seconds: Seconds that running calls are given at shutdown.
        auto_resume: Whether the next server finishes a call's run that a shutdown or a crash cut
            off. If not, that run waits for its client to call again.
    """

    def __init__(
        self,
        served: AIAgent | ToolSource | Iterable[Tool | ToolSource | Callable[..., Any]],
        *,
        name: str | None = None,
        instructions: str | None = None,
        deps: MakeDeps | None = None,
        ask_client: bool = True,
        max_calls: Annotated[int, Bounds(ge=1)] = 1000,
        drain_seconds: _Seconds = 25,
        auto_resume: bool = False,
    ) -> None:
        offer = served if isinstance(served, AIAgent) else ServedTools(served)
        name = name or (tool_name(offer) if isinstance(offer, AIAgent) else offer.name)
        self._settings = Settings(
            offer, name, instructions, deps, ask_client, max_calls, drain_seconds, auto_resume
        )
        self._app: HttpApp | None = None

    async def serve(
        self, *, port: int | None = None, address: str = "127.0.0.1", **guard: Unpack[GuardOptions]
    ) -> None:
        """Serve until SIGTERM, Ctrl-C or cancellation, and then drain.

        Args:
            port: Serve Streamable HTTP at `/mcp` on this port. Without one, serve on stdio.
            address: Where to listen. Any but a loopback address needs authentication.
            **guard: `token` and the other options of `koog_server.Guard`.
        """
        await asyncio.to_thread(importlib.import_module, "koog_mcp._handlers")
        if port is not None:
            await self._http().serve(address, port, guard)
        elif address != "127.0.0.1":
            raise ConfigError("Without a port, MCP is served on stdio. Give a port for HTTP.")
        else:
            from koog_mcp._stdio import serve_stdio

            await serve_stdio(self._settings)

    def asgi(self, **guard: Unpack[GuardOptions]) -> Guard:
        """Return an ASGI application that answers at `/mcp`, or at the path where it is mounted.

        The arguments are those of `koog_server.Guard`.
        """
        return self._http().guarded(guard)

    async def handle(self, request: Mapping[str, Any]) -> dict[str, Any] | None:
        """Answer one JSON-RPC request without a transport. A notification has no answer."""
        await asyncio.to_thread(importlib.import_module, "koog_mcp._handlers")
        return await self._handlers(is_lasting=False).handle(request)

    async def aclose(self) -> None:
        """Drain a mounted application's calls. What is served stays open."""
        if self._app:
            await self._app.aclose()

    def __repr__(self) -> str:
        return f"<McpServer {self._settings.name!r}>"

    def _in_process(self) -> object:
        return self._handlers().server

    def _handlers(self, *, is_lasting: bool = True) -> Handlers:
        from koog_mcp._handlers import Handlers

        return Handlers(self._settings, is_lasting=is_lasting)

    def _http(self) -> HttpApp:
        try:
            from koog_mcp._http import HttpApp
        except ModuleNotFoundError as error:
            if error.name != "koog_server":
                raise
            raise ConfigError("To serve MCP over HTTP: pip install 'koog-mcp[http]'") from error
        self._app = self._app or HttpApp(self._settings)
        return self._app


def create(
    host: PluginHost,
    *,
    agent: AIAgent,
    address: str | IPv4Address | IPv6Address = "127.0.0.1",
    port: int | None = None,
    token: str | Mapping[str, str] | None = None,
    authenticate: Callable[..., Any] | str | None = None,
    deps: MakeDeps | str | None = None,
    allowed_hosts: str | Iterable[object] = (),
    allowed_origins: str | Iterable[object] = (),
    expose: Literal["agent", "tools"] = "agent",
    ask_client: bool = True,
    max_calls: Annotated[int, Bounds(ge=1)] = 1000,
    max_body: int = 32 * 2**20,
    max_values: int = 250_000,
    drain_seconds: _Seconds = 25,
    auto_resume: bool = False,
) -> object:
    """Make the server for `koog serve`. A function may be named as `"module:attribute"`."""
    if isinstance(authenticate, str):
        authenticate = host.resolve("protocols", authenticate)
    server = McpServer(
        agent if expose == "agent" else agent.tools,
        deps=host.resolve("protocols", deps) if isinstance(deps, str) else deps,
        ask_client=ask_client,
        max_calls=max_calls,
        drain_seconds=drain_seconds,
        auto_resume=auto_resume,
    )
    guard: dict[str, Any] = {"token": token, "authenticate": authenticate}
    guard |= {"max_body": max_body, "max_values": max_values}
    guard |= {"allowed_hosts": allowed_hosts, "allowed_origins": allowed_origins}
    return SimpleNamespace(serve=partial(server.serve, port=port, address=str(address), **guard))
