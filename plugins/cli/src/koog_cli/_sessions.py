"""`koog sessions`."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import IO, Any

import attrs
import click

from koog import Attachment, ConfigError, Message, PluginHost, Session, ToolCall, ToolResult
from koog.errors import FormatError, SessionNotFound
from koog.journal import MemoryStore, SessionInfo, Sessions
from koog.prompt import Text
from koog_cli._agent import AgentOptions, agent_option, store_option
from koog_cli._display import show_call
from koog_cli._terminal import json_option, note, one_line, plain, print_json, print_table, visible
from koog_cli._turn import list_pending


def sessions(host: PluginHost) -> click.Command:
    return click.Group(
        "sessions",
        [_list, _show, _checkpoints, _fork, _export, _import, _delete],
        context_settings={"obj": host},
        help="List, show, fork, export, import and delete sessions.",
    )


def _on_store(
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


@click.command("list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--cursor", help="Go on from an earlier page.")
@click.option("--prefix", default="", help="Only the ids that start with this.")
@json_option
@_on_store
async def _list(stored: Sessions, as_json: bool, **paging: Any) -> None:
    """List sessions, newest first. Add --prefix koog: for the plugins' own records."""
    asked = paging["prefix"].startswith("koog:")
    rows: list[dict[str, Any]] = []
    while True:
        page = await stored.list(**paging)
        shown = [info for info in page.sessions if asked or not info.id.startswith("koog:")]
        rows += [await _summary(stored, info) for info in shown]
        paging.update(cursor=page.cursor, limit=paging["limit"] - len(shown))
        if page.cursor is None or not paging["limit"]:
            break
    if as_json:
        print_json({"sessions": rows, "cursor": page.cursor})
        return
    print_table(
        ("Session", "Status", "Updated", "Title"),
        [(row["id"], row["status"], _when(row["updated"]), row["title"]) for row in rows],
    )
    if page.cursor is not None:
        note(f"There are more. Add --cursor {visible(page.cursor)}")


async def _summary(stored: Sessions, info: SessionInfo) -> dict[str, Any]:
    try:
        session = await stored.get(info.id, follow=False)
    except (FormatError, SessionNotFound) as error:  # one bad session must not hide the others
        return attrs.asdict(info) | {"status": "unreadable", "title": str(error)}
    return attrs.asdict(info) | {"status": session.status.value, "title": session.title}


@click.command("show")
@click.argument("session")
@json_option
@_on_store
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


def print_messages(messages: Iterable[Message], *, brief: bool = False) -> None:
    """Print a conversation. With `brief`, tool results are cut short and all goes to stderr."""
    for message in messages:
        for part in message.parts:
            match part:
                case Text(text):
                    line = f"{message.role}: {text}"
                case ToolCall(_, tool, arguments):
                    line = f"→ {show_call(tool, arguments)}"
                case ToolResult(_, tool, output):
                    line = f"{'✗' if part.is_error else '←'} {tool}: {output}"
                    line = one_line(line, 100) if brief else line
                case Attachment():
                    line = f"{message.role}: [{part.name or part.media_type}]"
                case _:
                    continue
            # The indent keeps a line of someone's text from passing for another speaker.
            click.echo(plain(line).replace("\n", "\n    "), err=brief)


@click.command("checkpoints")
@click.argument("session")
@_on_store
async def _checkpoints(stored: Sessions, session: str) -> None:
    """List the points that a session can be forked from."""
    found = await stored.checkpoints(session)
    print_table(
        ("Checkpoint", "Time", "Before node"),
        [(each.checkpoint_id, _when(each.created_at), each.node_id) for each in found],
    )


@click.command("fork")
@click.argument("session")
@click.option("--checkpoint", type=int, help="Where to fork. The default is the last checkpoint.")
@click.option("--to", metavar="ID", help="The id of the copy.")
@_on_store
async def _fork(stored: Sessions, session: str, checkpoint: int | None, to: str | None) -> None:
    """Copy a session, and print the id of the copy."""
    click.echo(visible(await stored.fork(session, checkpoint, to=to)))


@click.command("export")
@click.argument("session")
@click.option("--no-follow", is_flag=True, help="Not the thread that it was compacted into.")
@_on_store
async def _export(stored: Sessions, session: str, no_follow: bool) -> None:
    """Print a session as JSON Lines."""
    click.echo(await stored.export(session, follow=not no_follow), nl=False)


@click.command("import")
@click.argument("file", type=click.File(encoding="utf-8-sig"), default="-")
@click.option("--to", metavar="ID", help="The id to store it under, if not its own.")
@functools.partial(_on_store, may_create=True)
async def _import(stored: Sessions, file: IO[str], to: str | None) -> None:
    """Store an exported session from FILE or stdin, and print its id."""
    try:
        exported = file.read()
    except UnicodeDecodeError as error:
        raise FormatError("The export is not UTF-8 text. Save it as UTF-8.") from error
    click.echo(visible(await stored.import_(exported, to=to)))


@click.command("delete")
@click.argument("ids", metavar="SESSION...", nargs=-1, required=True)
@_on_store
async def _delete(stored: Sessions, ids: tuple[str, ...]) -> None:
    """Delete sessions for good. Their forks stay."""
    if missing := [id for id in dict.fromkeys(ids) if not await stored.delete(id)]:
        names = ", ".join(map(repr, missing))
        raise SessionNotFound(f"The store has no session {names}. Check the id and the store.")


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
