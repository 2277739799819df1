"""An agent on the process's stdin and stdout."""

from __future__ import annotations

import asyncio
import math
import os
import signal
import sys
from collections.abc import Collection
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, TypedDict, Unpack, cast

import acp
from acp.core import AgentSideConnection

from koog import AIAgent, ConfigError, PluginHost
from koog.plugins import Bounds, checked
from koog_acp._mcp import require_client
from koog_acp._methods import Methods
from koog_acp._settings import MakeDeps, Names, Settings


@checked
class AcpServer:
    """Serves an agent to the editor that started this process.

    Args:
        agent: The agent. Its store must have an index, as all of Koog's own do.
        deps: Makes a run's `deps` from its session's metadata, in which `"acp:cwd"` is the
            editor's folder. Plain or async.
        roles: The `approver` roles whose calls the editor's user may decide.
        show_arguments: The tools whose arguments the editor sees: `True`, `False`, or their names.
        show_results: The same for their results.
        mcp_servers: Which of the editor's MCP servers the agent uses: `True`, `False`, or names.
        mcp_needs_approval: Whether each call of their tools is put to the user first.
        folder: Where the agent's file and shell tools work.
        drain_seconds: How long the calls in progress are given when the editor goes.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        deps: MakeDeps | None = None,
        roles: str | Collection[str] = (),
        show_arguments: Names = True,
        show_results: Names = True,
        mcp_servers: Names = False,
        mcp_needs_approval: bool = True,
        folder: str | Path = ".",
        drain_seconds: Annotated[float, Bounds(ge=0, lt=math.inf)] = 25,
    ) -> None:
        agent.sessions.agenda()  # a store without an index says so here, and what it lacks
        if deps is None:
            agent.check_deps(None)
        if mcp_servers:
            require_client()
        self._agent = agent
        self._settings = Settings(
            folder=Path(os.path.abspath(os.path.expanduser(folder))),
            deps=deps,
            roles=roles,
            show_arguments=show_arguments,
            show_results=show_results,
            mcp_servers=mcp_servers,
            mcp_needs_approval=mcp_needs_approval,
            drain_seconds=drain_seconds,
        )

    async def serve(self) -> None:
        """Serve until stdin ends, SIGTERM, Ctrl-C or cancellation, and then drain.

        From here on, whatever the process and its children print goes to stderr.
        """
        reader, writer = await _take_stdio()
        loop = asyncio.get_running_loop()
        ending = asyncio.Event()
        with ExitStack() as undo:
            for number in signal.SIGINT, signal.SIGTERM:
                with suppress(RuntimeError):  # only the main thread gets signals
                    loop.add_signal_handler(number, ending.set)
                    undo.callback(loop.remove_signal_handler, number)
            await self._serve(reader, writer, ending)

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, ending: asyncio.Event
    ) -> None:
        methods = Methods(self._agent, self._settings)
        # The SDK's type wants every method, and the SDK itself refuses those that are left out.
        connection = AgentSideConnection(cast(acp.Agent, methods), writer, reader, listening=False)
        listening = asyncio.create_task(connection.listen())
        listening.add_done_callback(lambda _: ending.set())
        try:
            async with methods.supervisor:
                await ending.wait()
        finally:
            await methods.aclose()
            await connection.close()
            writer.close()
        await listening


async def _take_stdio() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """The SDK's streams are on copies of the descriptors, so the originals can lead elsewhere."""
    try:
        streams = await acp.stdio_streams()
    except ValueError as error:
        raise ConfigError("ACP is spoken over pipes. Have an editor start this.") from error
    os.dup2(2, 1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)  # a tool's child process must not eat requests
    os.close(nothing)
    return streams


class _Options(TypedDict, total=False):
    """Those of `AcpServer`, so that the host can name one that is misspelt."""

    roles: str | Collection[str]
    show_arguments: Names
    show_results: Names
    mcp_servers: Names
    mcp_needs_approval: bool
    folder: str | Path
    drain_seconds: float


def create(
    host: PluginHost,
    *,
    agent: AIAgent,
    deps: MakeDeps | str | None = None,
    token: str | None = None,
    **options: Unpack[_Options],
) -> AcpServer:
    """Make the server for `koog serve`, which passes any KOOG_TOKEN. Pipes need none."""
    with redirect_stdout(sys.stderr):  # the user's module may print as it is imported
        make_deps = host.resolve("protocols", deps) if isinstance(deps, str) else deps
    return AcpServer(agent, deps=make_deps, **options)
