"""What `koog cases` does."""

import json
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import redirect_stdout

import click

from koog import ConfigError, PluginHost, SessionStatus
from koog.agent import load_agent
from koog.journal import Sessions
from koog_evals._export import case_from_session
from koog_evals._text import counted


async def print_cases(
    host: PluginHost,
    *,
    ids: Sequence[str],
    store: str | None,
    agent: str | None,
    prefix: str,
    limit: int,
    rubric: str | None,
) -> None:
    if store:
        sessions = Sessions(host.open_store(store))
    elif agent:
        with redirect_stdout(sys.stderr):  # the user's modules may print as they are imported
            sessions = load_agent(agent, host=host).sessions
    else:
        raise click.UsageError("Pass --store, such as sqlite:///agent.db, or --agent FILE.")

    async with sessions.store:
        await sessions.store.require_existing()
        ids = ids or [id async for id in _newest(sessions, prefix, limit)]
        if not ids:
            raise ConfigError("No session there has completed a run. Check the store and --prefix.")
        for id in ids:
            click.echo(json.dumps(await case_from_session(sessions, id, rubric=rubric)))
    click.echo(f"Made {counted(len(ids), 'case')}.", err=True)


async def _newest(sessions: Sessions, prefix: str, limit: int) -> AsyncIterator[str]:
    cursor = None
    while limit:
        page = await sessions.list(prefix=prefix, status=SessionStatus.COMPLETED, cursor=cursor)
        for info in page.sessions:
            # The thread that a session was compacted into stands for it.
            is_wanted = not info.moved_to and not info.agent.startswith("eval:")
            if is_wanted and limit:
                limit -= 1
                yield info.id
        cursor = page.cursor
        if cursor is None:
            return
