"""What the subcommands of `koog sessions` share."""

import asyncio
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import click

from koog import ConfigError, PluginHost
from koog.journal import MemoryStore, Sessions, Store
from koog_cli._agent import AgentOptions, agent_option, store_option


def on_store(
    command: Callable[..., Awaitable[None]], *, may_create: bool = False, as_agent: bool = False
) -> Callable[..., None]:
    """Run an async command on the sessions that --store or --agent names."""

    async def perform(agent: str | None, store: str | None, **arguments: Any) -> None:
        host: PluginHost = click.get_current_context().obj
        opening = open_sessions(host, agent, store, may_create=may_create, as_agent=as_agent)
        async with opening as stored:
            await command(stored, **arguments)

    @agent_option
    @store_option
    @functools.wraps(command)
    def blocking(**arguments: Any) -> None:
        asyncio.run(perform(**arguments))

    return blocking


@asynccontextmanager
async def open_sessions(
    host: PluginHost,
    agent: str | None,
    store: str | None,
    *,
    may_create: bool = False,
    as_agent: bool = False,
) -> AsyncIterator[Sessions]:
    """With `as_agent`, an agent is loaded even beside a store, since new sessions take its name."""
    if agent is not None and (as_agent or not store):
        stored = AgentOptions(agent, store=store or None).load(host).sessions
    elif store:
        stored = Sessions(host.open_store(store))
    else:
        raise click.UsageError("Pass --store, such as sqlite:///agent.db, or --agent FILE.")
    require_durable(stored.store)
    async with stored.store:
        if not may_create:
            await stored.store.require_existing()
        yield stored


def require_durable(store: Store) -> None:
    if isinstance(store, MemoryStore):
        raise ConfigError(
            "This store is in memory, so it keeps nothing between commands. "
            "Pass --store sqlite:///agent.db, or set store in the agent file."
        )
