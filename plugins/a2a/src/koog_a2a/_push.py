"""Checking webhooks' URLs, and delivering notifications to them."""

from __future__ import annotations

import asyncio
import ipaddress
import socket
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeAlias

import httpx
from a2a.compat.v0_3.conversions import to_compat_stream_response
from a2a.server.tasks import (
    PushNotificationConfigStore,
    PushNotificationEvent,
    PushNotificationSender,
)
from a2a.utils.errors import InvalidParamsError
from a2a.utils.proto_utils import to_stream_response
from google.protobuf.json_format import MessageToDict

from koog import ConfigError, PerLoop, get_logger
from koog_a2a._push_store import PushConfigs, Target
from koog_supervisor import log_failure

Resolve: TypeAlias = Callable[[str], Awaitable[Sequence[str]]]

RETRY_SECONDS = (0.5, 2.0, 8.0)
_TIMEOUT_SECONDS = 10
_MAX_BACKLOG = 100


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Pusher(PushNotificationSender):
    """Delivers a task's notifications in order, in the background, with retries."""

    def __init__(
        self, configs: PushNotificationConfigStore, hosts: Iterable[str] | None, resolve: Resolve
    ) -> None:
        self.configs, self._resolve = configs, resolve
        hosts = [hosts] if isinstance(hosts, str) else hosts
        self._hosts = None if hosts is None else {_allowed(host) for host in hosts}
        self._backlogs: dict[str, deque[PushNotificationEvent]] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._transport = PerLoop(lambda: asyncio.create_task(asyncio.to_thread(_connect)), _close)

    @property
    def is_off(self) -> bool:
        return self._hosts is not None and not self._hosts

    async def check(self, url: str) -> bool:
        """Accept a webhook's URL, or raise `InvalidParamsError`."""
        try:
            return bool(await self._addresses(url))
        except OSError as error:  # the same words, so that nobody learns what names exist inside
            raise _not_public() from error

    async def send_notification(self, task_id: str, event: PushNotificationEvent) -> None:
        if task_id not in self._backlogs:
            self._backlogs[task_id] = deque(maxlen=_MAX_BACKLOG)
            self._workers.add(worker := asyncio.create_task(self._work(task_id)))
            worker.add_done_callback(self._workers.discard)
        (copy := type(event)()).CopyFrom(event)  # type: ignore[arg-type]
        self._backlogs[task_id].append(copy)

    async def drain(self, seconds: float) -> None:
        try:
            if self._workers:
                await asyncio.wait(self._workers, timeout=seconds)
        finally:
            for worker in self._workers:
                worker.cancel()
            await asyncio.gather(*self._workers, return_exceptions=True)
            self._backlogs.clear()
            await self._transport.aclose()

    async def _addresses(self, url: str) -> Sequence[str]:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        is_web = parsed.scheme in ("http", "https") and 0 < (parsed.port or 80) < 65536
        if not is_web or not parsed.raw_host or parsed.userinfo:
            raise InvalidParamsError("A push URL is http or https, with a host and no password.")
        host = parsed.raw_host.decode().removesuffix(".")
        if self._hosts is not None and host not in self._hosts:
            raise InvalidParamsError("The push URL's host is not among the server's push_hosts.")
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                addresses = await self._resolve(host)
        except UnicodeError as error:
            raise _not_public() from error
        if not addresses or (self._hosts is None and not all(map(_is_public, addresses))):
            raise _not_public()
        return addresses

    async def _work(self, task_id: str) -> None:
        backlog = self._backlogs[task_id]
        while backlog:
            event = backlog.popleft()
            try:
                if isinstance(self.configs, PushConfigs):
                    targets = await self.configs.targets(task_id)
                else:
                    targets = [*map(Target, await self.configs.get_info_for_dispatch(task_id))]
                await asyncio.gather(*(self._deliver(task_id, each, event) for each in targets))
            except Exception as error:
                log_failure("a2a", "could not send a notification", error, task=task_id)
        del self._backlogs[task_id]

    async def _deliver(self, task_id: str, target: Target, event: PushNotificationEvent) -> None:
        for delay in (0, *RETRY_SECONDS):
            await asyncio.sleep(delay)
            try:
                status = await self._post(target, event)
            except InvalidParamsError as error:
                reason = error.message
                break
            except (httpx.HTTPError, OSError, UnicodeError) as error:
                reason = type(error).__name__  # its text may hold the URL or a header
                continue
            if 200 <= status < 300:
                return
            reason = f"HTTP {status}"
            if status < 500 and status not in (408, 429):
                break
        get_logger("a2a").warning("a notification was not delivered", task=task_id, reason=reason)

    async def _post(self, target: Target, event: PushNotificationEvent) -> int:
        """Connect to an address that was just checked, so that DNS cannot answer differently."""
        config, transport = target.config, await asyncio.shield(await self._transport.get())
        addresses, url = await self._addresses(config.url), httpx.URL(config.url)
        headers = {"Host": url.netloc.decode()}
        if config.token:
            headers["X-A2A-Notification-Token"] = config.token
        if credentials := config.authentication.credentials:
            headers["Authorization"] = f"{config.authentication.scheme or 'Bearer'} {credentials}"
        body, extensions = _body(event, target), {"sni_hostname": url.raw_host.decode()}
        for address in addresses:
            pinned = url.copy_with(host=address)
            request = httpx.Request(
                "POST", pinned, headers=headers, json=body, extensions=extensions
            )
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    response = await transport.handle_async_request(request)
            except httpx.ConnectError:
                continue
            await response.aclose()
            return response.status_code
        raise httpx.ConnectError("No address took the connection.")


def _body(event: PushNotificationEvent, target: Target) -> Any:
    response = to_stream_response(event)
    if target.is_legacy:
        legacy = to_compat_stream_response(response).result
        return legacy.model_dump(mode="json", by_alias=True, exclude_none=True)
    return MessageToDict(response)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _not_public() -> InvalidParamsError:
    return InvalidParamsError(
        "The push URL's host has no public address. The server's push_hosts can allow it."
    )


def _allowed(host: str) -> str:
    try:
        if name := httpx.URL(scheme="http", host=host).raw_host.decode().removesuffix("."):
            if not {*"/%*"} & {*name}:
                return name
    except (httpx.InvalidURL, TypeError):
        pass
    raise ConfigError(f"push_hosts takes names or addresses without a port, not {host!r}.")


def _connect() -> httpx.AsyncHTTPTransport:
    # A bare transport follows no redirect and uses no proxy. Names may share an address, so a
    # connection whose certificate was checked for one of them is not kept.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.AsyncHTTPTransport(limits=limits)


async def _close(transport: asyncio.Task[httpx.AsyncHTTPTransport]) -> None:
    if not transport.cancelled():
        await (await transport).aclose()
