"""The subcommands of `koog sessions` that find and read conversations."""

import json
from typing import Any

import attrs
import click

from koog import Message, SessionStatus
from koog.errors import FormatError, SessionNotFound
from koog.journal import SessionInfo, Sessions, StoredRequest
from koog.tools import to_json
from koog_cli._agent import parse_options
from koog_cli._display import print_messages
from koog_cli._on_store import on_store
from koog_cli._pauses import describe_wait, is_waiting
from koog_cli._pending import list_pending
from koog_cli._terminal import json_option, note, print_json, print_table, visible
from koog_cli._times import when

_WAITING = "waiting"


def parse_metadata(pairs: tuple[str, ...]) -> dict[str, Any]:
    """Read values as other options are read. Metadata is JSON, so a date stays as it was typed."""
    values = {}
    for pair in pairs:
        [(key, value)] = parse_options([pair]).items()
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            value = pair.partition("=")[2]
        values[key] = value
    return values


@click.command("list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--cursor", help="Go on from an earlier page.")
@click.option("--prefix", default="", help="Only the ids that start with this.")
@click.option(
    "--status",
    type=click.Choice(
        [*[status.value for status in SessionStatus], _WAITING], case_sensitive=False
    ),
    help="Only those whose last run stands so.",
)
@click.option("--pending", is_flag=True, help="Only those with a call that needs a decision.")
@click.option("--approver", metavar="ROLE", help="Only those with a call for this role to decide.")
@click.option(
    "--where", multiple=True, metavar="KEY=VALUE", help="Only with this metadata. May be repeated."
)
@click.option(
    "--order",
    type=click.Choice(["created", "updated"], case_sensitive=False),
    default="created",
    show_default=True,
    help="Which time counts as newest.",
)
@json_option
@on_store
async def _list(
    stored: Sessions, where: tuple[str, ...], status: str | None, as_json: bool, **query: Any
) -> None:
    """List sessions, newest first. Add --prefix koog: for the plugins' own records."""
    stored_status = SessionStatus.PAUSED if status == _WAITING else status
    page = await stored.list(where=parse_metadata(where), status=stored_status, **query)
    rows = [await _row(stored, info) for info in page.sessions]
    if status == _WAITING:
        rows = [row for row in rows if row["waiting"]]
    if as_json:
        print_json({"sessions": rows, "cursor": page.cursor})
        return
    _print_rows(rows)
    if page.cursor is not None:
        note(f"There are more. Add --cursor {visible(page.cursor)}")


def _print_rows(rows: list[dict[str, Any]]) -> None:
    columns = {
        "Session": [row["id"] for row in rows],
        "Status": [_WAITING if row["waiting"] else row["status"] for row in rows],
        "Updated": [when(row["updated"]) for row in rows],
        "Wakes": [row["wake_at"] and when(row["wake_at"]) for row in rows],
        "Title": [row["title"] for row in rows],
    }
    if not any(columns["Wakes"]):
        del columns["Wakes"]
    print_table(list(columns), zip(*columns.values(), strict=True))


async def _row(stored: Sessions, info: SessionInfo) -> dict[str, Any]:
    if info.status is None:  # the store has no index, or the session is damaged
        try:
            info = await stored.info(info.id, follow=False)
        except (FormatError, SessionNotFound) as error:  # one bad session must not hide the others
            return info_as_json(info) | {"status": "unreadable", "title": str(error)}
    return info_as_json(info)


def info_as_json(info: SessionInfo) -> dict[str, Any]:
    return attrs.asdict(info, recurse=False) | {
        "title": info.title,
        "waiting": is_waiting(info),
        "background": dict(info.background),
        "metadata": dict(info.metadata),
        "pending": [attrs.asdict(call) for call in info.pending],
        "usage": info.usage.to_json(),
    }


@click.command("info")
@click.argument("session")
@json_option
@on_store
async def _info(stored: Sessions, session: str, as_json: bool) -> None:
    """Print how a session stands, without its messages."""
    print_info(await stored.info(session), as_json=as_json)


def print_info(info: SessionInfo, *, as_json: bool) -> None:
    if as_json:
        print_json(info_as_json(info))
        return
    facts = {
        "Session": info.id,
        "Title": info.title,
        "Status": _describe_status(info),
        "Agent": info.agent,
        "Created": when(info.created),
        "Updated": when(info.updated),
        "Wakes": info.wake_at and when(info.wake_at),
        "Calls": info.background and f"{len(info.background)} unfinished in the background",
        "Tokens": str(info.usage.total_tokens),
        "Metadata": json.dumps(dict(info.metadata), ensure_ascii=False),
    }
    for name, value in facts.items():
        if value:
            click.echo(f"{name + ':':10}{visible(str(value))}")
    if info.pending:
        click.echo(f"Pending:\n{list_pending(info.pending)}")


def _describe_status(info: SessionInfo) -> str | None:
    if is_waiting(info):
        return f"waiting {describe_wait(info)}"
    if info.status is SessionStatus.RUNNING and info.alive is False:
        return "running, but no process holds it"
    if info.status is SessionStatus.SET_ASIDE:
        return "set_aside, since its process kept dying. Mend that, and resume it or cancel it."
    return info.status


@click.command("history")
@click.argument("session")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--before", metavar="MESSAGE", help="Only what came before the message with this id.")
@json_option
@on_store
async def _history(
    stored: Sessions, session: str, limit: int, before: str | None, as_json: bool
) -> None:
    """Print the newest messages, with their ids and times. This reaches through compactions."""
    messages = await stored.history(session, limit=limit, before=before)
    earlier = None
    if len(messages) == limit:
        # Results are put in the order of their calls, so the first need not be the oldest.
        oldest = min(messages, key=lambda message: message.time or 0).id
        earlier = oldest if await stored.history(session, limit=1, before=oldest) else None
    if as_json:
        print_json({"messages": [_message_as_json(each) for each in messages], "before": earlier})
        return
    for message in messages:
        click.secho(f"[{message.id}] {when(message.time or 0)}", dim=True)
        print_messages([message])
    if earlier:
        note(f"There are earlier ones. Add --before {earlier}")


def _message_as_json(message: Message) -> dict[str, Any]:
    return {"id": message.id, "time": message.time, **message.to_json()}


@click.command("requests")
@click.argument("session")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@json_option
@on_store
async def _requests(stored: Sessions, session: str, limit: int | None, as_json: bool) -> None:
    """Print what each model call was sent, if the agent had keep_requests."""
    requests = await stored.requests(session)
    shown = requests[-limit:] if limit else requests
    if not requests:
        note("This session has no stored requests. Turn on keep_requests in its agent.")
    if as_json:
        print_json({"requests": [_request_as_json(each) for each in shown]})
        return
    for number, request in enumerate(shown, len(requests) - len(shown) + 1):
        click.secho(visible(f"Request {number}: {request.model}, {when(request.time)}"), bold=True)
        if request.tools:
            click.echo(visible(f"Tools: {', '.join(tool.name for tool in request.tools)}"))
        if params := _params(request):
            click.echo(f"Parameters: {json.dumps(params)}")
        print_messages(request.prompt.messages)
        click.echo()


def _params(request: StoredRequest) -> dict[str, Any]:
    every = {**to_json(request.prompt.params), **request.provider_params}
    return {name: value for name, value in every.items() if value not in (None, [], {})}


def _request_as_json(request: StoredRequest) -> dict[str, Any]:
    return {
        "time": request.time,
        "run": request.run,
        "path": request.path,
        "model": request.model,
        "params": _params(request),
        "tools": to_json(request.tools),
        "messages": [message.to_json() for message in request.prompt.messages],
    }


COMMANDS = [_list, _info, _history, _requests]
