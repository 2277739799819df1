"""What every request passes before it reaches an application."""

from __future__ import annotations

import hmac
import inspect
import ipaddress
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, TypeAlias, TypedDict

import attrs
from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from koog import ConfigError
from koog.plugins import Bounds, checked
from koog_server._caller import SCOPE_KEY, Caller, as_set
from koog_server._refusal import Refusal
from koog_server._shape import MAX_DEPTH, MAX_VALUES, ShapeCheck
from koog_supervisor import log_failure

_Identity: TypeAlias = Caller | str | None
Authenticate: TypeAlias = Callable[[HTTPConnection], _Identity | Awaitable[_Identity]]
Roles: TypeAlias = Mapping[str, str | Collection[str]]
Count: TypeAlias = Annotated[int, Bounds(ge=1)]
Depth: TypeAlias = Annotated[int, Bounds(ge=1, le=MAX_DEPTH)]
Names: TypeAlias = str | Iterable[object]
"""One name or several. Each is read with `str`, so an address or a URL object will do."""

MAX_BODY = 32 * 2**20

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")
_ORIGIN = re.compile(rf"[a-z][a-z0-9+.-]*://{_HOST.pattern}")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class GuardOptions(TypedDict, total=False):
    """The keyword arguments of `Guard` that a server passes on."""

    token: str | Mapping[str, str] | None
    authenticate: Authenticate | None
    roles: Roles | None
    allowed_hosts: Names
    allowed_origins: Names
    max_body: Count
    max_values: Count
    max_depth: Depth


@checked
class Guard:
    """ASGI middleware that checks the peer, Host, Origin, credentials and body of each request.

    Without `token` or `authenticate`, it serves this machine only. `Caller.of(scope)` tells the
    application who called.

    Args:
        app: The application to protect.
        token: The bearer token, or callers' ids mapped to their tokens.
        authenticate: Your own check, plain or async. It takes a Starlette `HTTPConnection` and
            returns the caller's id, a `Caller` with roles, or `None` to refuse.
        roles: Callers' ids mapped to their roles.
        allowed_hosts: The server's names besides `localhost` and IP addresses. `*.example.com`
            allows subdomains, and `*` allows any name.
        allowed_origins: Other sites whose pages may call, such as `https://app.example.com`.
        max_body: The most bytes in a request's body.
        max_values: The most values in a body that is JSON.
        max_depth: How deep such a body may nest. It can only be lowered.
        public: Paths that anyone may `GET` without credentials. They have no caller.
    """

    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str | Mapping[str, str] | None = None,
        authenticate: Authenticate | None = None,
        roles: Roles | None = None,
        allowed_hosts: Names = (),
        allowed_origins: Names = (),
        max_body: Count = MAX_BODY,
        max_values: Count = MAX_VALUES,
        max_depth: Depth = MAX_DEPTH,
        public: Iterable[str] = (),
    ) -> None:
        if token is not None and authenticate is not None:
            raise ConfigError("Pass either token or authenticate, not both.")
        self._app = app
        self._authenticate = authenticate
        self._tokens = _read_tokens(token)
        self._roles = {id: as_set(names) for id, names in (roles or {}).items()}
        known = {caller.id for caller in self._tokens.values() if caller.id}
        if authenticate is None and (strangers := sorted(self._roles.keys() - known)):
            raise ConfigError(
                f"roles names {strangers[0]!r}, who has no token. Map callers' ids to their tokens."
            )
        self._hosts = [_allowed_host(host) for host in _names(allowed_hosts)]
        self._origins = [_allowed_origin(origin) for origin in _names(allowed_origins)]
        self._max_body = max_body
        self._max_values = max_values
        self._max_depth = max_depth
        self._public = frozenset(public)
        self._entry: ASGIApp = self._check
        if self._origins:
            self._entry = CORSMiddleware(self._check, self._origins, ["*"], ["*"], True)

    @property
    def authenticates(self) -> bool:
        """Whether callers must prove who they are."""
        return bool(self._tokens) or self._authenticate is not None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._app if scope["type"] == "lifespan" else self._entry)(scope, receive, send)

    async def _check(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        try:
            self._check_route_here(connection)
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if path not in self._public or scope.get("method") not in ("GET", "HEAD"):
                scope = {**scope, SCOPE_KEY: self._with_roles(await self._identify(connection))}
            if scope["type"] == "http":
                receive = await self._read_body(connection, receive)
        except Refusal as refusal:
            if scope["type"] == "http":
                await refusal.response()(scope, receive, send)
            else:
                await send({"type": "websocket.close", "code": 1008})
        else:
            await self._app(scope, receive, send)

    def _check_route_here(self, connection: HTTPConnection) -> None:
        headers, peer = connection.headers, connection.client
        if not self.authenticates:
            is_proxied = any(name in headers for name in _PROXY_HEADERS)
            if is_proxied or (peer is not None and not is_loopback(peer.host)):
                advice = "To serve others, set a token or your own authentication."
                raise Refusal(403, "loopback_only", f"Only this machine is served. {advice}")
        host = headers.get("host", "").lower()
        if not self._is_our_host(host):
            advice = "If it is, add it to allowed_hosts."
            raise Refusal(421, "unknown_host", f"The Host header is not this server. {advice}")
        origin = headers.get("origin", "").lower()
        if origin and origin not in (f"http://{host}", f"https://{host}", *self._origins):
            advice = "To let it, add its origin to allowed_origins."
            raise Refusal(403, "unknown_origin", f"That site may not call this server. {advice}")

    def _is_our_host(self, host: str) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        name = (match[1] or match[2]).removesuffix(".")
        if name == "localhost" or _address(name):  # no DNS record can rebind these
            return True
        return any(name.endswith(h[1:]) if h[0] == "*" else name == h for h in self._hosts)

    async def _identify(self, connection: HTTPConnection) -> Caller:
        if self._authenticate is not None:
            try:
                found = await call_hook(self._authenticate, connection)
                caller = found if isinstance(found, Caller) else Caller(found)
                if not isinstance(caller.id, str | None):
                    kind = type(caller.id).__name__
                    raise ConfigError(f"authenticate gave a {kind}, not text, a Caller or None.")
            except Refusal:
                raise
            except Exception as error:
                log_failure("server", "authentication failed", error)
                raise Refusal(500, "internal", "Authentication failed. See the log.") from error
            if caller.id:
                return caller
            raise Refusal(401, "unauthorized", "The credentials are missing or wrong.")
        if not self._tokens:
            return Caller()
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        for token, caller in self._tokens.items():
            if hmac.compare_digest(given.strip().encode(), token) and scheme.lower() == "bearer":
                return caller
        raise Refusal(401, "unauthorized", "Send the server's token as Authorization: Bearer ….")

    def _with_roles(self, caller: Caller) -> Caller:
        more = self._roles.get(caller.id)
        return attrs.evolve(caller, roles=caller.roles | more) if more else caller

    async def _read_body(self, connection: HTTPConnection, receive: Receive) -> Receive:
        """Read the whole body first, so that an application never acts on part of one."""
        declared = connection.headers.get("content-length", "")
        if declared.isdecimal():
            self._check_size(float(declared))  # int() refuses very long numbers
        # This holds whatever the Content-Type says, since routes ignore that.
        shape = ShapeCheck(self._max_values, self._max_depth)
        pieces: list[bytes] = []
        size = 0
        has_more = True
        while has_more:
            message = await receive()
            if message["type"] != "http.request":
                raise Refusal(400, "bad_request", "The body broke off.")
            piece = message.get("body", b"")
            size += len(piece)
            self._check_size(size)
            shape.feed(piece)
            pieces.append(piece)
            has_more = message.get("more_body", False)
        unread: list[Message] = [{"type": "http.request", "body": b"".join(pieces)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _check_size(self, size: float) -> None:
        if size > self._max_body:
            text = f"The body is over {self._max_body:,} bytes. Send less, or raise max_body."
            raise Refusal(413, "too_large", text)


async def call_hook(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a user's function, off the loop if it is a plain one."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await run_in_threadpool(function, *arguments)
    return await result if inspect.isawaitable(result) else result


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _names(given: Names) -> list[str]:
    return [str(name).strip().lower() for name in ([given] if isinstance(given, str) else given)]


def _allowed_host(host: str) -> str:
    if host == "*":
        return host
    if not (match := _HOST.fullmatch(host.removeprefix("*."))):
        raise ConfigError(f"allowed_hosts takes names such as agent.example.com, not {host!r}.")
    return ("*." if host.startswith("*.") else "") + (match[1] or match[2]).removesuffix(".")


def _allowed_origin(origin: str) -> str:
    if not _ORIGIN.fullmatch(origin := origin.removesuffix("/")):
        raise ConfigError(
            f"allowed_origins takes the likes of https://example.com, not {origin!r}."
        )
    return origin


def _read_tokens(token: str | Mapping[str, str] | None) -> dict[bytes, Caller]:
    if token is None:
        return {}
    if isinstance(token, Mapping) and not (token and all(token)):
        raise ConfigError("A mapping of tokens needs callers, each with an id that is not empty.")
    tokens = dict[bytes, Caller]()
    for id, secret in token.items() if isinstance(token, Mapping) else [("", token)]:
        if not re.fullmatch(r"[!-~]+", secret.strip()):
            raise ConfigError(
                "A token is ASCII text without spaces, and not empty. Check its value."
            )
        if tokens.setdefault(secret.strip().encode(), Caller(id)).id != id:
            raise ConfigError(f"Caller {id!r} has another caller's token. Give each its own.")
    return tokens
