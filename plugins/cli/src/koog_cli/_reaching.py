"""The subcommands of `koog sessions` that reach a session while it runs or waits."""

import functools
import json
from typing import Any

import click

from koog import Message
from koog.errors import SessionError, SessionNotFound
from koog.journal import InboxItem, Sessions
from koog_cli._finding import parse_metadata
from koog_cli._on_store import on_store
from koog_cli._reading import attach_option, encoding_option, parse_json, read_input
from koog_cli._terminal import json_option, note, one_line, print_json, print_table, visible
from koog_cli._times import read_moment, when

_request_id_option = click.option(
    "--request-id", metavar="ID", help="An id of your own. A repeat with the same one is dropped."
)


@click.command("send")
@click.argument("session")
@click.argument("prompt", nargs=-1)
@click.option(
    "--at", metavar="TIME", callback=read_moment, help="Not before this: '2030-01-31 09:00', or 2h."
)
@attach_option
@encoding_option
@_request_id_option
@json_option
@functools.partial(on_store, may_create=True, as_agent=True)
async def _send(
    stored: Sessions,
    session: str,
    prompt: tuple[str, ...],
    at: float | None,
    attach: tuple[str, ...],
    encoding: str,
    request_id: str | None,
    as_json: bool,
) -> None:
    """Leave a message for a supervisor to run, and print its id.

    Text on stdin is the message, or is added to PROMPT.
    """
    id = await stored.send(
        session, read_input(prompt, attach, encoding), at=at, request_id=request_id
    )
    _print_id(id, as_json=as_json)
    note(
        f"Stored. A supervisor runs it {f'from {when(at)}' if at else 'once the session is free'}."
    )
    try:
        await stored.info(session)
    except SessionNotFound:  # a mistyped id or store would otherwise go unnoticed
        note(visible(f"Session {session!r} is new. This message begins it."), "yellow")


@click.command("signal")
@click.argument("session")
@click.argument("name")
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--value", metavar="JSON", help="The whole value, in place of the pairs.")
@_request_id_option
@json_option
@on_store
async def _signal(
    stored: Sessions,
    session: str,
    name: str,
    pairs: tuple[str, ...],
    value: str | None,
    request_id: str | None,
    as_json: bool,
) -> None:
    """Send a signal to a run that waits for it, or will, and print its id."""
    if pairs and value is not None:
        raise click.UsageError("Give KEY=VALUE pairs or --value, not both.")
    content = parse_metadata(pairs) or None
    if value is not None:
        content = parse_json(value, "--value")
    _print_id(await stored.signal(session, name, content, request_id=request_id), as_json=as_json)
    awaited = (await stored.info(session)).signals
    if awaited and name not in awaited:
        names = " or ".join(map(repr, awaited))
        note(visible(f"The run waits for {names}. {name!r} is kept for a later wait."), "yellow")


def _print_id(id: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"id": id})
    else:
        click.echo(visible(id))


@click.command("cancel")
@click.argument("session")
@json_option
@on_store
async def _cancel(stored: Sessions, session: str, as_json: bool) -> None:
    """Cancel a session's run, whether it runs, waits or has crashed."""
    was_cancelled = await stored.cancel(session)
    if as_json:
        print_json({"cancelled": was_cancelled})
    else:
        click.echo("Cancelled the run." if was_cancelled else "There was no run to cancel.")


@click.command("inbox")
@click.argument("session")
@json_option
@on_store
async def _inbox(stored: Sessions, session: str, as_json: bool) -> None:
    """List the messages, signals and background outcomes that wait, the oldest first."""
    items = await stored.inbox(session)
    if not items:
        await stored.info(session)  # it raises if the id is mistyped
    if as_json:
        print_json({"items": [_item_as_json(item) for item in items]})
        return
    print_table(
        ("Id", "Kind", "Not before", "Content"),
        [(item.id, item.kind, item.at and when(item.at), _summary(item)) for item in items],
    )


def _item_as_json(item: InboxItem) -> dict[str, Any]:
    value = item.value.to_json() if isinstance(item.value, Message) else item.value
    return {"id": item.id, "kind": item.kind, "name": item.name, "value": value, "at": item.at}


def _summary(item: InboxItem) -> str:
    if item.kind == "message":
        return one_line(item.value.text if isinstance(item.value, Message) else item.value, 60)
    value = "" if item.value is None else json.dumps(item.value, ensure_ascii=False)
    return one_line(f"{item.name} {value}", 60)


@click.command("withdraw")
@click.argument("session")
@click.argument("id")
@on_store
async def _withdraw(stored: Sessions, session: str, id: str) -> None:
    """Take a message or a signal back out of the inbox."""
    if not await stored.withdraw(session, id):
        raise SessionError(
            f"The inbox of {session!r} has no {id!r}. It was used already, or the id is wrong."
        )


COMMANDS = [_send, _signal, _cancel, _inbox, _withdraw]
