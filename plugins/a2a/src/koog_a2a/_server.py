"""An A2A server as an ASGI application, and the protocol `a2a`."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from email.utils import formatdate
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Any, Unpack, cast

from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import PushNotificationConfigStore, TaskStore
from a2a.types import AgentCard
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from koog import AIAgent, ConfigError, PluginHost
from koog.journal import MemoryStore
from koog.plugins import Bounds
from koog_a2a._agent_handler import AgentHandler
from koog_a2a._card import make_card, served_at
from koog_a2a._executor_handler import ExecutorHandler
from koog_a2a._handler import UNGUARDED_CALLER, Contexts, Discreet, Handler
from koog_a2a._push import Pusher, Resolve, look_up
from koog_a2a._push_store import PushConfigs
from koog_a2a._sdk_log import discreet_sdk_log
from koog_a2a._task_store import JournalTaskStore
from koog_server import Caller, GuardOptions, Listener, Service

_LAST_PUSH_SECONDS = 2
_MAX_VALUES = 20_000  # the SDK converts each one in Python, several times for one request
_MAX_DEPTH = 32  # protobuf reads 100 levels, and spends three on each JSON object
_OWNER = Caller()
_STREAMING = ("SendStreamingMessage", "SubscribeToTask", "message/stream", "tasks/resubscribe")


class A2AServer(Service):
    """An ASGI application that speaks A2A 1.0 and 0.3 over JSON-RPC.

    Args:
        agent: An agent, or your own `AgentExecutor`.
        store: Where tasks are kept. The default is the agent's store, or memory for an executor.
        card: The agent card. What it leaves out is filled in.
        url: The address that the card gives. The default is the one that the card was asked at.
        deps: Makes a run's `deps` from its `Caller` and its session's metadata. Plain or async.
        push_hosts: The only hosts that webhooks may have, public or not. The default is any host
            with public addresses, and an empty list turns push notifications off.
        push_store: Where push configs are kept. The default keeps credentials in memory only.
        resolve: An async function that returns the IP addresses of a webhook's host.
        show_arguments: The tools whose arguments a task's `pending` shows: all, none, or names.
        speak_0_3: Whether clients of 0.3 are served too. The card then has their fields as well.
        max_runs: The most runs at once.
        drain_seconds: How long a shutdown waits for runs to reach a point to resume from.
        **guard: Who may call, as in `koog_server.Guard`. The default is this machine only.
    """

    def __init__(
        self,
        agent: AIAgent | AgentExecutor,
        store: TaskStore | None = None,
        *,
        card: AgentCard | None = None,
        url: str | None = None,
        deps: Any = None,
        push_hosts: Iterable[str] | None = None,
        push_store: PushNotificationConfigStore | None = None,
        resolve: Resolve = look_up,
        show_arguments: bool | Collection[str] = True,
        speak_0_3: bool = True,
        max_runs: int = 1000,
        drain_seconds: float = 25,
        **guard: Unpack[GuardOptions],
    ) -> None:
        if url is not None and not str(url).startswith(("http://", "https://")):
            raise ConfigError(
                "url is where callers reach the server, such as https://example.com/."
            )
        if store is not None and not isinstance(store, TaskStore):
            raise ConfigError("store is a TaskStore. Wrap a Koog store in JournalTaskStore.")
        own = agent if isinstance(agent, AIAgent) else None
        journal = own.sessions.store if own else MemoryStore()
        card = make_card(own, card, has_token=guard.get("token") is not None)
        self._card, self._url = card, url
        self._has_0_3 = speak_0_3
        self._card_time = formatdate(usegmt=True)
        tasks = store or JournalTaskStore(journal, own.name if own else card.name)
        self._pusher = Pusher(push_store or PushConfigs(journal, tasks), push_hosts, resolve)
        if self._pusher.is_off:
            card.capabilities.push_notifications = False
        parts = tasks, served_at(card, url or "http://localhost/", has_0_3=speak_0_3), self._pusher
        limits: dict[str, Any] = {"max_runs": max_runs, "drain_seconds": drain_seconds}
        if isinstance(agent, AIAgent):
            self._handler: Handler = AgentHandler(
                agent, *parts, deps=deps, show_arguments=show_arguments, **limits
            )
        elif isinstance(agent, AgentExecutor) and deps is None:
            self._handler = ExecutorHandler(agent, *parts, **limits)
        else:
            raise ConfigError("Pass an AIAgent, or an AgentExecutor without deps.")
        handler = cast(RequestHandler, Discreet(self._handler))
        (self._rpc,) = create_jsonrpc_routes(handler, "/", Contexts(), enable_v0_3_compat=speak_0_3)
        routes = [
            Route("/", self._call, methods=["POST"]),
            Route(AGENT_CARD_WELL_KNOWN_PATH, self._show_card),
        ]
        guard.setdefault("max_values", _MAX_VALUES)
        guard.setdefault("max_depth", _MAX_DEPTH)
        super().__init__(routes, public=[AGENT_CARD_WELL_KNOWN_PATH], **guard)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with discreet_sdk_log():
            await super().__call__(scope, receive, send)

    def open(self) -> None:
        self._handler.open()

    async def drain(self) -> None:
        await self._handler.drain()
        await self._pusher.drain(_LAST_PUSH_SECONDS)

    async def handle(self, request: Any, caller: Caller = _OWNER) -> dict[str, Any]:
        """Answer one JSON-RPC request of either version, without HTTP. No guard is applied."""
        method = str(request.get("method")) if isinstance(request, dict) else ""
        if method in _STREAMING:
            error = {"code": -32004, "message": "A streaming method needs HTTP."}
            return {"jsonrpc": "2.0", "id": request.get("id"), "error": error}

        async def receive() -> dict[str, Any]:
            return {"type": "http.request", "body": json.dumps(request).encode()}

        headers = [(b"a2a-version", b"0.3" if "/" in method else b"1.0")]
        scope = {"type": "http", "method": "POST", "headers": headers, UNGUARDED_CALLER: caller}
        with discreet_sdk_log():
            response = await self._rpc.endpoint(Request(scope, receive))
        answer: dict[str, Any] = json.loads(response.body)
        return answer

    async def _call(self, request: Request) -> Response:
        """JSON is served under any Content-Type, since `curl -d` sends that of a form."""
        if "json" not in request.headers.get("content-type", "json").lower():
            try:
                await request.json()
            except ValueError:
                error = {"code": -32005, "message": "Send JSON, as application/json."}
                return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error})
        response: Response = await self._rpc.endpoint(request)
        return response

    async def _show_card(self, request: Request) -> Response:
        here = request.url.replace(path=f"{request.scope.get('root_path', '')}/", query="")
        card = served_at(self._card, self._url or str(here), has_0_3=self._has_0_3)
        (route,) = create_agent_card_routes(card, cache_control="private, max-age=300")
        response: Response = await route.endpoint(request)
        response.headers["Last-Modified"] = self._card_time
        return response


def create(
    host: PluginHost,
    *,
    agent: AIAgent,
    address: str | IPv4Address | IPv6Address = "127.0.0.1",
    port: int = 8000,
    url: str | None = None,
    push_hosts: str | Iterable[Any] | None = None,
    show_arguments: bool | list[str] = True,
    speak_0_3: bool = True,
    token: str | Mapping[str, str] | None = None,
    deps: Any = None,
    authenticate: Any = None,
    allowed_hosts: str | Iterable[object] | None = None,
    allowed_origins: str | Iterable[object] | None = None,
    max_body: int | None = None,
    max_values: int | None = None,
    max_depth: int | None = None,
    max_runs: Annotated[int, Bounds(ge=1)] | None = None,
    drain_seconds: float | None = None,
) -> Listener:
    """Make the server for `koog serve`. A function may be named as `"module:attribute"`."""
    options: dict[str, Any] = {
        name: host.resolve("protocols", value) if isinstance(value, str) else value
        for name, value in {"deps": deps, "authenticate": authenticate}.items()
    }
    options |= {"allowed_hosts": allowed_hosts, "allowed_origins": allowed_origins}
    options |= {"max_body": max_body, "max_values": max_values, "max_depth": max_depth}
    options |= {"max_runs": max_runs, "drain_seconds": drain_seconds}
    options |= {"show_arguments": show_arguments, "speak_0_3": speak_0_3}
    given = {name: value for name, value in options.items() if value is not None}
    server = A2AServer(agent, url=url, push_hosts=push_hosts, token=token, **given)
    return server.listener(str(address), port)
