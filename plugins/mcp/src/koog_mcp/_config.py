"""Servers that are named in files: an `mcpServers` file, or an agent file."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from koog import ConfigError, PluginHost, ToolSource, get_logger
from koog_mcp._client import McpClient, McpTool
from koog_mcp._elicit import Elicit
from koog_mcp._file import client_options, expand, is_enabled, read_servers
from koog_mcp._policy import Names, NeedsApproval, Policy


class McpConfig(ToolSource):
    """The servers in an `mcpServers` JSON file. Their tools are called `<server>_<tool>`.

    Args:
        path: The file, which may have comments. `${NAME}` and `${NAME:-default}` in it are read
            from the environment.
        servers: The servers to use, if not all that are enabled.
        allow: As for `McpClient`, over the tools of all the servers.
        deny: Likewise.
        needs_approval: Likewise.
        idempotent: Likewise.
        sequential: Likewise.
        optional: The servers that a run can do without when they are down, or `True` for all.
        elicit: As for `McpClient`, for all the servers.
        timeout: Seconds that one request may take.
        connect_timeout: Seconds for starting a server and the handshake.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        servers: Sequence[str] | None = None,
        allow: Names = True,
        deny: Names = False,
        needs_approval: NeedsApproval = False,
        idempotent: Names = False,
        sequential: Names = False,
        optional: bool | Sequence[str] = False,
        elicit: Elicit | None = None,
        timeout: float = 300,
        connect_timeout: float = 60,
    ) -> None:
        self._policy = Policy(allow, deny, needs_approval, idempotent, sequential)
        entries = read_servers(path)
        if servers is None:
            servers = [name for name, entry in entries.items() if is_enabled(entry)]
        if isinstance(optional, bool):
            optional = [*entries] if optional else []
        for option, names in ("servers", servers), ("optional", optional):
            if not isinstance(names, list | tuple) or not {*map(str, names)} <= {*entries}:
                raise ConfigError(
                    f"{option} is a list of names in {path}. Choose from: {[*entries]}."
                )
        clients = {}
        for name in servers:
            try:
                clients[name] = McpClient(
                    **client_options(entries[name], path),
                    name=name,
                    prefix=f"{name}_",
                    optional=name in optional,
                    elicit=elicit,
                    timeout=timeout,
                    connect_timeout=connect_timeout,
                )
            except ConfigError as error:
                raise ConfigError(f"{path}, server {name!r}: {error}") from error
        self.clients: Mapping[str, McpClient] = MappingProxyType(clients)
        """By the servers' names, for their resources and prompts."""

    async def tools(self) -> list[McpTool]:
        """Connect to all the servers at once, and return the allowed tools."""
        pending = [client._usable_tools() for client in self.clients.values()]
        listings = await asyncio.gather(*pending, return_exceptions=True)
        found: list[McpTool] = []
        down: list[str] = []
        for name, listing in zip(self.clients, listings, strict=True):
            if isinstance(listing, BaseException):
                raise listing
            if listing is None:
                down.append(name)
            else:
                found += listing
        return self._policy.apply(found, lambda pattern: self._is_excused(pattern, down))

    async def aclose(self) -> None:
        """Disconnect from all the servers."""
        await asyncio.gather(*[client.aclose() for client in self.clients.values()])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<McpConfig {[*self.clients]}>"

    def _is_excused(self, pattern: str, down: Sequence[str]) -> bool:
        """Whether a pattern that matches no tool may be meant for one that cannot be had now."""
        if any(client._has_left_out(pattern) for client in self.clients.values()):
            return True
        owners = [name for name in self.clients if pattern.startswith(f"{name}_")]
        if owners:
            return any(name in down for name in owners)
        if down:
            event = "a name matches no tool, and is taken for one of a server that is down"
            get_logger("mcp").warning(event, name=pattern)
        return bool(down)


def create(
    host: PluginHost,
    *,
    command: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    url: str | None = None,
    headers: Mapping[str, str] | None = None,
    sse: bool | None = None,
    prefix: str | None = None,
    config: str | None = None,
    servers: Sequence[str] | None = None,
    allow: Names = True,
    deny: Names = False,
    needs_approval: NeedsApproval = False,
    idempotent: Names = False,
    sequential: Names = False,
    optional: bool | Sequence[str] = False,
    timeout: float = 300,
    connect_timeout: float = 60,
) -> ToolSource:
    """Make the source for `use = "mcp"`."""
    place = dict(command=command, env=env, cwd=cwd, url=url, headers=headers, sse=sse)  # noqa: C408
    given = {key: value for key, value in (place | {"prefix": prefix}).items() if value is not None}
    terms: dict[str, Any] = {"allow": allow, "deny": deny, "needs_approval": needs_approval}
    terms |= {"idempotent": idempotent, "sequential": sequential, "optional": optional}
    terms |= {"timeout": timeout, "connect_timeout": connect_timeout}
    if config is None:
        if servers is not None or (command is None and url is None):
            raise ConfigError('"mcp" needs a command, a url, or a config (which servers narrows).')
        return McpClient(**expand(given), **terms)
    if given:
        raise ConfigError(f"{min(given)} does not go with config, whose file sets up each server.")
    return McpConfig(expand(config), servers=servers, **terms)
