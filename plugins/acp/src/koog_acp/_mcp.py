"""The MCP servers that an editor names for a session."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from acp import schema

from koog import ConfigError, Tool, ToolSource, get_logger
from koog_acp._settings import Settings, includes

servers_of_run: ContextVar[Sequence[ToolSource]] = ContextVar("servers_of_run", default=())


class EditorsTools(ToolSource):
    """One agent serves every session, so this gives each run the tools of its own."""

    async def tools(self) -> list[Tool]:
        return [tool for server in servers_of_run.get() for tool in await server.tools()]


def require_client() -> None:
    if importlib.util.find_spec("koog_mcp") is None:
        raise ConfigError("To use an editor's MCP servers: pip install 'koog-acp[mcp]'")


def clients_for(servers: Sequence[Any], cwd: str, settings: Settings) -> list[ToolSource]:
    """An editor names all its servers to every agent, so one that is not allowed is no error."""
    clients = []
    for server in servers:
        place = _place_of(server, cwd)
        if place and includes(settings.mcp_servers, server.name):
            clients.append(_client(server.name, place, settings))
        else:
            event = "an MCP server of the editor's is left out; see the option mcp_servers"
            get_logger("acp").warning(event, server=server.name)
    return clients


def _client(name: str, place: dict[str, Any], settings: Settings) -> ToolSource:
    from koog_mcp import McpClient

    prefix = re.sub(r"[^A-Za-z0-9_-]", "_", name) + "_"
    needs_approval = settings.mcp_needs_approval
    return McpClient(
        **place, name=name, prefix=prefix, needs_approval=needs_approval, optional=True
    )


def _place_of(server: object, cwd: str) -> dict[str, Any] | None:
    if isinstance(server, schema.McpServerStdio):
        env = {each.name: each.value for each in server.env}
        return {"command": [server.command, *server.args], "env": env, "cwd": cwd}
    if isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {each.name: each.value for each in server.headers}
        is_sse = isinstance(server, schema.SseMcpServer)
        return {"url": server.url, "headers": headers, "sse": is_sse}
    return None
