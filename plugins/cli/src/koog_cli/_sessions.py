"""`koog sessions`."""

import functools
from typing import IO, Any

import attrs
import click

from koog import PluginHost, Session
from koog.errors import SessionNotFound
from koog.journal import Sessions
from koog_cli import _changing as changing
from koog_cli import _finding as finding
from koog_cli import _reaching as reaching
from koog_cli._display import print_messages
from koog_cli._on_store import on_store
from koog_cli._pending import list_pending
from koog_cli._reading import decode, encoding_option
from koog_cli._rewinding import rewind
from koog_cli._terminal import json_option, one_line, print_json, print_table, visible
from koog_cli._times import when


def sessions(host: PluginHost) -> click.Command:
    return click.Group(
        "sessions",
        [
            *finding.COMMANDS,
            *changing.COMMANDS,
            *reaching.COMMANDS,
            rewind,
            _show,
            _checkpoints,
            _fork,
            _export,
            _import,
            _delete,
        ],
        context_settings={"obj": host},
        help="Find, read, reach, change, copy and erase sessions.",
    )


@click.command("show")
@click.argument("session")
@json_option
@on_store
async def _show(stored: Sessions, session: str, as_json: bool) -> None:
    """Print a session's conversation, and the calls that wait."""
    found = await stored.get(session)
    if as_json:
        print_json(_as_json(found))
        return
    click.echo(f"{visible(found.id)}: {found.status}, {found.usage.total_tokens} tokens\n")
    print_messages(found.messages)
    if found.error:
        click.echo(f"\nError: {one_line(found.error)}")
    if found.pending:
        click.echo(f"\nPending:\n{list_pending(found.pending)}")


def _as_json(session: Session) -> dict[str, Any]:
    return {
        "id": session.id,
        "status": session.status,
        "error": session.error,
        "metadata": dict(session.metadata),
        "usage": session.usage.to_json(),
        "pending": [attrs.asdict(call) for call in session.pending],
        "messages": [message.to_json() for message in session.messages],
    }


@click.command("checkpoints")
@click.argument("session")
@on_store
async def _checkpoints(stored: Sessions, session: str) -> None:
    """List the points that a session can be forked from."""
    found = await stored.checkpoints(session)
    print_table(
        ("Checkpoint", "Time", "Before node"),
        [(each.checkpoint_id, when(each.created_at), each.node_id) for each in found],
    )


@click.command("fork")
@click.argument("session")
@click.option("--checkpoint", type=int, help="Where to fork. The default is the last checkpoint.")
@click.option("--to", metavar="ID", help="The id of the copy.")
@on_store
async def _fork(stored: Sessions, session: str, checkpoint: int | None, to: str | None) -> None:
    """Copy a session, and print the id of the copy."""
    click.echo(visible(await stored.fork(session, checkpoint, to=to)))


@click.command("export")
@click.argument("session")
@click.option("--no-follow", is_flag=True, help="Not the thread that it was compacted into.")
@on_store
async def _export(stored: Sessions, session: str, no_follow: bool) -> None:
    """Print a session as JSON Lines."""
    click.echo(await stored.export(session, follow=not no_follow), nl=False)


@click.command("import")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--to", metavar="ID", help="The id to store it under, if not its own.")
@encoding_option
@functools.partial(on_store, may_create=True)
async def _import(stored: Sessions, file: IO[bytes], to: str | None, encoding: str) -> None:
    """Store an exported session from FILE or stdin, and print its id."""
    exported = decode(file.read(), encoding, "The export")
    click.echo(visible(await stored.import_(exported, to=to)))


@click.command("delete")
@click.argument("ids", metavar="SESSION...", nargs=-1, required=True)
@on_store
async def _delete(stored: Sessions, ids: tuple[str, ...]) -> None:
    """Delete sessions for good. Their forks stay, which erase removes too."""
    if missing := [id for id in dict.fromkeys(ids) if not await stored.delete(id)]:
        names = ", ".join(map(repr, missing))
        raise SessionNotFound(f"The store has no session {names}. Check the id and the store.")
