"""The subcommands of `koog sessions` that change and remove conversations."""

import sys
from datetime import timedelta

import click

from koog.errors import SessionNotFound
from koog.journal import Sessions
from koog_cli._finding import parse_metadata, print_info
from koog_cli._on_store import on_store
from koog_cli._terminal import json_option, note, print_json, visible
from koog_cli._times import read_age


@click.command("update")
@click.argument("session")
@click.argument("pairs", metavar="KEY=VALUE...", nargs=-1, required=True)
@json_option
@on_store
async def _update(stored: Sessions, session: str, pairs: tuple[str, ...], as_json: bool) -> None:
    """Merge values into a session's metadata. title=TEXT renames it."""
    metadata = parse_metadata(pairs)
    if not isinstance(metadata.get("title", ""), str):  # title=2026 is meant as text
        metadata["title"] = dict(pair.split("=", 1) for pair in pairs)["title"]
    await stored.update(session, metadata)
    print_info(await stored.info(session), as_json=as_json)


@click.command("erase")
@click.argument("ids", metavar="SESSION...", nargs=-1, required=True)
@json_option
@on_store
async def _erase(stored: Sessions, ids: tuple[str, ...], as_json: bool) -> None:
    """Erase sessions for good, with their forks, threads and plugins' records."""
    erased: list[str] = []
    missing = []
    try:
        for id in ids:
            # `erase` names conversations only, and not the records that go with them.
            is_record = id.startswith("koog:") and await stored.store.read(id)
            erased += await stored.erase(id)
            if is_record:
                erased.append(id)
            if id not in erased:
                missing.append(id)
    finally:  # what went before a busy session is gone all the same
        _print_erased(erased, as_json=as_json)
    if missing:
        names = ", ".join(map(repr, missing))
        raise SessionNotFound(f"The store has no session {names}. Check the id and the store.")


@click.command("prune")
@click.option(
    "--older-than", required=True, metavar="AGE", callback=read_age, help="Such as 90d or 12h."
)
@json_option
@on_store
async def _prune(stored: Sessions, older_than: timedelta, as_json: bool) -> None:
    """Erase the sessions that have not changed for this long.

    One that runs or waits stays, and so does one with a fork that is newer, runs or waits.
    """
    _print_erased(await stored.prune(older_than=older_than), as_json=as_json)


def _print_erased(ids: list[str], *, as_json: bool) -> None:
    if as_json:
        print_json({"erased": ids})
        return
    for id in ids:
        click.echo(visible(id))
    note(f"Erased {_count(len(ids))}.")


@click.command("reindex")
@json_option
@on_store
async def _reindex(stored: Sessions, as_json: bool) -> None:
    """Make the index and the snapshots anew. Run it once after upgrading a large store."""
    progress = _Progress()
    try:
        await stored.reindex(progress=progress.show)
    finally:
        progress.end()
    if as_json:
        print_json({"indexed": progress.done})
    else:
        click.echo(f"Indexed {_count(progress.done)}.")


class _Progress:
    """A terminal gets one line that counts up, and a log gets a line for each tenth."""

    def __init__(self) -> None:
        self.done = 0
        self._is_live = sys.stderr.isatty()

    def show(self, done: int, total: int) -> None:
        steps = 1000 if self._is_live else 10
        if done * steps // total > self.done * steps // total:
            line = f"Indexing: {done:,} of {total:,} ({done * 100 // total}%)"
            click.echo(f"\r{line}" if self._is_live else line, err=True, nl=not self._is_live)
        self.done = done

    def end(self) -> None:
        if self._is_live and self.done:
            click.echo(err=True)


def _count(sessions: int) -> str:
    return "1 session" if sessions == 1 else f"{sessions:,} sessions"


COMMANDS = [_update, _erase, _prune, _reindex]
