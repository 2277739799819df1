"""What the subcommands of `koog sessions` share."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any

import click

from koog import ConfigError, PluginHost
from koog.journal import MemoryStore, Sessions
from koog_cli._agent import AgentOptions, agent_option, store_option


def on_store(
    command: Callable[..., Awaitable[None]], *, may_create: bool = False
) -> Callable[..., None]:
    """Run an async command on the sessions that --store or --agent names."""

    async def perform(agent: str | None, store: str | None, **arguments: Any) -> None:
        host: PluginHost = click.get_current_context().obj
        if store is None and agent is None:
            raise click.UsageError("Pass --store, such as sqlite:///agent.db, or --agent FILE.")
        opened = host.open_store(store) if store else AgentOptions(agent).load(host).sessions.store
        if isinstance(opened, MemoryStore):
            raise ConfigError(
                "This store is in memory, so it keeps nothing between commands. "
                "Pass --store sqlite:///agent.db, or set store in the agent file."
            )
        async with opened:
            if not may_create:
                await opened.require_existing()
            await command(Sessions(opened), **arguments)

    @agent_option
    @store_option
    @functools.wraps(command)
    def blocking(**arguments: Any) -> None:
        asyncio.run(perform(**arguments))

    return blocking


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
