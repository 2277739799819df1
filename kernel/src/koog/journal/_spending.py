"""What a session has paid for: call by call in the latest run, and as running totals before it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

import attrs

from koog.journal import _changes as changes
from koog.journal._session import PARENT_KEY, Charge
from koog.journal._typed import TypedEntry
from koog.prompt import Message, Role, Usage

_SIZE_STEP = 8000
"""Prices that depend on a request's size change at multiples of this many tokens."""


class Totals:
    """Charges, added up where they have the same price: by model, month and size of request."""

    def __init__(self, charges: Iterable[Charge] = ()) -> None:
        self._by_price: dict[object, Charge] = {}
        for charge in charges:
            self.add(charge)

    def __iter__(self) -> Iterator[Charge]:
        return iter(self._by_price.values())

    def add(self, charge: Charge) -> None:
        usage = charge.usage
        size = None if usage is None else (usage.input_tokens // charge.calls - 1) // _SIZE_STEP
        key = (charge.model, time.gmtime(charge.time)[:2], size)
        total = attrs.evolve(charge, run="")
        if known := self._by_price.get(key):
            both = usage and known.usage and usage + known.usage
            total = attrs.evolve(total, usage=both, calls=charge.calls + known.calls)
        self._by_price[key] = total


class Spending:
    def __init__(self) -> None:
        self.inherited = Totals()
        """What the session that this one was forked from had spent. Only a cap counts it."""
        self.earlier = Totals()
        self.recent: list[Charge] = []

    @property
    def usage(self) -> Usage:
        own = (*self.earlier, *self.recent)
        return sum([charge.usage for charge in own if charge.usage], Usage())

    def add(self, entry: TypedEntry) -> None:
        if charge := charge_of(entry):
            self.recent.append(charge)
        elif isinstance(entry.change, changes.ReplyDiscarded):
            self.inherited.add(_as_charge(entry, entry.change))

    def add_up_all_but(self, run: str) -> None:
        for charge in self.recent:
            if charge.run != run:
                self.earlier.add(charge)
        self.recent = [charge for charge in self.recent if charge.run == run]

    def as_receipts(self) -> list[changes.ReplyDiscarded]:
        """Return the entries that give a new thread the same totals."""
        own = Totals([*self.earlier, *self.recent])
        return [
            changes.ReplyDiscarded(
                Message(Role.ASSISTANT, (), usage=total.usage, model=total.model),
                calls=total.calls,
                time=total.time,
                inherited=totals is self.inherited,
            )
            for totals in (self.inherited, own)
            for total in totals
        ]

    def inherit(self) -> None:
        self.inherited = Totals([*self.inherited, *self.earlier, *self.recent])
        self.earlier = Totals()
        self.recent = []


def charge_of(entry: TypedEntry) -> Charge | None:
    """Return what this entry cost the session itself, if anything."""
    change = entry.change
    if isinstance(change, changes.ModelReplied) and not change.unpaid:
        return Charge(entry.run, change.message.model or "", change.message.usage, entry.time)
    if isinstance(change, changes.ReplyDiscarded) and not change.inherited:
        return _as_charge(entry, change)
    return None


def _as_charge(entry: TypedEntry, receipt: changes.ReplyDiscarded) -> Charge:
    reply = receipt.message
    when = entry.time if receipt.time is None else receipt.time
    return Charge(entry.run, reply.model or "", reply.usage, when, receipt.calls)


def parent_in(entry: TypedEntry) -> str | None:
    """Return the session that this entry says a fork or a thread came from.

    Only the kernel sets that key outside a run, so metadata from users cannot change a lineage.
    """
    if isinstance(entry.change, changes.MetadataSet) and not entry.run:
        parent = entry.change.set.get(PARENT_KEY)
        return parent if isinstance(parent, str) else None
    return None


def is_fork_point(entry: TypedEntry) -> bool:
    """A thread names its parent in its first entry, and a fork after the entries that it copied."""
    return entry.seq > 1 and parent_in(entry) is not None
