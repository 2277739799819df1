"""`koog inspect`."""

import asyncio
import os
import sys

import click

from koog import AIAgent, ConfigError, PluginHost
from koog.agent import load_agent
from koog.journal import MemoryStore, Store
from koog_inspector._inspector import Inspector, announce


def create(host: PluginHost) -> click.Command:
    @click.command("inspect")
    @click.argument("store", metavar="[STORE_URL]", required=False)
    @click.option(
        "--agent",
        "-a",
        metavar="FILE",
        help="An agent file, or the module:attribute of an AIAgent, to approve, deny and fork.",
    )
    @click.option(
        "--deps",
        metavar="MODULE:FUNCTION",
        help="Makes a resumed run's deps from the caller and the session's metadata.",
    )
    @click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any.")
    @click.option(
        "--address", default="127.0.0.1", help="Where to listen. All but loopback need KOOG_TOKEN."
    )
    @click.option(
        "--open/--no-open", "browse", default=None, help="Open a browser. At a terminal, it does."
    )
    def inspect(
        store: str | None,
        agent: str | None,
        deps: str | None,
        port: int,
        address: str,
        browse: bool | None,
    ) -> None:
        """Show a store's sessions and runs in a web page.

        STORE_URL is such as sqlite:///agent.db. Without it, the agent's store is shown. If the
        environment sets KOOG_TOKEN, the page asks for it.
        """
        from koog_cli import load_reference  # only koog-cli runs a command

        source: AIAgent | Store
        if agent:
            source = _load(host, agent, store)
        elif store is not None:
            source = host.open_store(store)
        else:
            raise click.UsageError("Name a store, such as sqlite:///agent.db, or pass --agent.")
        make_deps = None if deps is None else load_reference(host, deps)
        inspector = Inspector(source, host=host, token=os.environ.get("KOOG_TOKEN"), deps=make_deps)

        def ready(url: str) -> None:
            announce(url)
            if sys.stderr.isatty() if browse is None else browse:
                click.launch(url)

        async def serve() -> None:
            shown = source.sessions.store if isinstance(source, AIAgent) else source
            await shown.require_existing()
            async with source:
                await inspector.serve(address=address, port=port, on_ready=ready)

        asyncio.run(serve())

    return inspect


def _load(host: PluginHost, name: str, store: str | None) -> AIAgent:
    overrides = {"store": store} if store else {}
    agent = load_agent(name, host=host, **overrides)
    if isinstance(agent.sessions.store, MemoryStore):
        raise ConfigError(
            "This agent keeps its sessions in memory, so there is nothing to show. "
            "Name a store, such as sqlite:///agent.db."
        )
    return agent
