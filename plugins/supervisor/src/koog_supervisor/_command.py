"""`koog supervise`."""

from __future__ import annotations

import asyncio
import logging
import signal
from typing import TYPE_CHECKING, Any

from koog import ConfigError, PluginHost, get_logger
from koog.agent import load_agent
from koog.journal import MemoryStore
from koog_supervisor._supervisor import Supervisor

if TYPE_CHECKING:
    import click


def supervise(host: PluginHost) -> click.Command:
    import click  # koog-cli brings it, and only koog-cli calls this

    from koog_cli import load_reference

    @click.command("supervise", context_settings={"show_default": True})
    @click.option(
        "--agent",
        "-a",
        "source",
        required=True,
        metavar="FILE",
        help="An agent file, or the module:attribute of an AIAgent.",
    )
    @click.option("--store", metavar="URL", help="The store, if not the agent's own.")
    @click.option(
        "--deps", metavar="MODULE:FUNCTION", help="Makes a run's deps from the session's metadata."
    )
    @click.option("--max-runs", default=1000, metavar="N", help="The most runs at once.")
    @click.option("--drain-seconds", default=25.0, help="How long a shutdown may take.")
    @click.option("--once", is_flag=True, help="Do what is due now, and exit.")
    def command(
        source: str, store: str | None, deps: str | None, once: bool, **options: Any
    ) -> None:
        """Wake an agent's waiting runs, run its inboxes, and resume it after crashes.

        SIGTERM or Ctrl-C lets the calls in progress finish, and leaves the rest to the next one.
        """
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
        log = logging.getLogger("koog.supervisor")
        log.setLevel(min(log.getEffectiveLevel(), logging.INFO))  # `koog --debug` has set less
        agent = load_agent(source, host=host, **({} if store is None else {"store": store}))
        if isinstance(agent.sessions.store, MemoryStore):
            raise ConfigError(
                "Nobody else can reach a store in memory. Pass --store sqlite:///agent.db."
            )
        make_deps = None if deps is None else load_reference(host, deps)
        asyncio.run(_supervise(Supervisor(agent, deps=make_deps, **options), once=once))

    return command


async def _supervise(supervisor: Supervisor, *, once: bool) -> None:
    async with supervisor.agent as agent:
        await agent.sessions.list(limit=1)  # a wrong address should end the command, and at once
        ending = asyncio.Event()
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, ending.set)
        async with supervisor:
            get_logger("supervisor").info("supervising", agent=agent.name)
            ends = [ending.wait(), *([supervisor.settle()] if once else [])]
            tasks = [asyncio.ensure_future(each) for each in ends]
            done, rest = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in rest:
                task.cancel()
            done.pop().result()
