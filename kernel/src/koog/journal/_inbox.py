"""A session's inbox: what anyone can send to it, whoever has claimed it.

Kind      Asks to                                 `name`                 `value`
message   start a run                             its waiter, if any     the input
outcome   start a run with a background outcome   the call's session
signal    end a wait                              the signal's           the signal's
update    change the metadata
cancel    cancel a run                            the run's id
stop      stop a run at its next boundary         the run's id
look      sort the inbox again
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

import attrs

from koog._frozen import frozen
from koog.errors import ConfigError, FormatError, SessionBusy
from koog.journal import _bell as bell
from koog.journal._due import AT_ONCE
from koog.journal._ids import new_id
from koog.journal._index import InboxRow
from koog.journal._marks import as_number
from koog.journal._store import Store
from koog.prompt import Message
from koog.prompt._part_json import DAMAGE, field

MAX_ITEMS = 1000
MAX_BYTES = 32 * 2**20

Kind: TypeAlias = Literal["message", "outcome", "signal", "update", "cancel", "stop", "look"]
HALTS = ("cancel", "stop")
INPUTS = ("message", "outcome")
_LIMITED = ("message", "signal", "update")
"""The others come from Koog itself, and must get through to a full inbox."""


@frozen
class InboxItem:
    """Something that was sent to a session, and that its journal does not have yet."""

    kind: Kind
    name: str = ""
    """The signal's, if this is one."""
    value: Any = attrs.field(default=None, repr=False)
    """A signal's JSON, or a message's text or `Message`."""
    id: str = attrs.field(factory=new_id, kw_only=True)
    """Its `request_id`, or one that was made for it."""
    time: float = attrs.field(factory=lambda: time.time(), kw_only=True)
    """When it was sent."""
    at: float | None = attrs.field(default=None, kw_only=True)
    """The time that a message waits for."""
    metadata: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True, repr=False)
    """What it merges into the session's."""
    number: int = attrs.field(default=0, kw_only=True, repr=False)
    """Its place in the store's order of posting."""


def queue_of(agent: str) -> int:
    return as_number(f"inbox of {agent}")


def halt_queue_of(agent: str) -> int:
    """Halts have a queue of their own, which is short, since every live run watches it."""
    return as_number(f"halts of {agent}")


def due_of(item: InboxItem) -> float:
    return AT_ONCE if item.at is None else item.at


class Inbox:
    """Raises `UnsupportedError` if the store has no index."""

    def __init__(self, store: Store, session: str) -> None:
        self.store = store
        self.session = session
        self.index = store.session_index()

    async def items(self) -> list[InboxItem]:
        return [load_item(row) for row in await self.index.inbox(self.session)]

    async def post(self, item: InboxItem, agent: str) -> None:
        """Store an item for the supervisors of an agent."""
        text = _dump_item(item)
        if item.kind in _LIMITED:
            self._check_room(await self.index.inbox(self.session), len(text))
        queue = halt_queue_of(agent) if item.kind in HALTS else queue_of(agent)
        if item.kind == "update":
            queue = 0
        await self.index.post(self.session, text, queue=queue, due=due_of(item))
        bell.ring(self.session, is_work=True)

    async def discard(self, items: Iterable[InboxItem]) -> None:
        if numbers := [item.number for item in items]:
            await self.index.discard(numbers)

    def _check_room(self, rows: Sequence[InboxRow], size: int) -> None:
        if size > MAX_BYTES:
            raise ConfigError("An inbox holds 32 MB at most. Send a link to what is larger.")
        if len(rows) >= MAX_ITEMS or size + sum(len(row.text) for row in rows) > MAX_BYTES:
            raise SessionBusy(
                f"The inbox of session {self.session!r} is full: it holds {MAX_ITEMS:,} items or "
                "32 MB. Try again when its runs have taken some, or withdraw some."
            )


def ready_inputs(items: Iterable[InboxItem], now: float) -> list[InboxItem]:
    """Return the items that may start a run now, in their order.

    That is the order of posting, but a message that waited for a time counts as sent then.
    """
    timed = []
    latest = 0.0  # the senders' clocks may disagree, and must not change the order
    for item in items:
        latest = max(latest, item.time)
        if item.kind in INPUTS and due_of(item) <= now:
            timed.append((max(latest, due_of(item)), item))
    return [item for _, item in sorted(timed, key=lambda pair: pair[0])]


def updated(metadata: Mapping[str, Any], items: Iterable[InboxItem]) -> dict[str, Any]:
    """Return the metadata as it will be once the updates are taken in."""
    merged = dict(metadata)
    for item in items:
        if item.kind == "update":
            merged.update(item.metadata)
    return merged


def _dump_item(item: InboxItem) -> str:
    data = attrs.asdict(item, recurse=False, filter=lambda each, _: each.name != "number")
    if isinstance(item.value, Message):
        data["value"] = item.value.to_json()
    return json.dumps(data, separators=(",", ":"))


def load_item(row: InboxRow) -> InboxItem:
    try:
        data = json.loads(row.text)
        kind = data["kind"]
        value = data["value"]
        if kind not in get_args(Kind):
            raise ValueError(f"no item is a {kind!r}")
        if kind == "message" and not isinstance(value, str):
            value = Message.from_json(value)
        return InboxItem(
            kind,
            field(data, "name", str),
            value,
            id=field(data, "id", str),
            time=float(data["time"]),
            at=None if data["at"] is None else float(data["at"]),
            metadata=field(data, "metadata", dict),
            number=row.number,
        )
    except DAMAGE as error:
        raise FormatError(f"An inbox is damaged ({error!r}). Restore a backup.") from error
