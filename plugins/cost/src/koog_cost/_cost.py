"""Totals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from decimal import Decimal

import attrs

from koog import Session, Usage
from koog.journal import Charge
from koog_cost._prices import Price, Priced, Prices, price_of, read_prices

_OF = " of "


@attrs.frozen
class Cost:
    """An estimate in US dollars. What is unknown is named, and never counted as free."""

    total: Decimal = Decimal(0)
    """What the calls with a known price cost."""
    unpriced: frozenset[str] = frozenset()
    """The models that have no price, or that reported no usage.

    A provider's own tool that has no price is named like `"code_execution of openai:gpt-5.5"`.
    """

    @property
    def is_partial(self) -> bool:
        """Whether `total` leaves out some calls."""
        return bool(self.unpriced)

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.total + other.total, self.unpriced | other.unpriced)

    def __str__(self) -> str:
        amount = f"${self.total:,.4f}" if self.total >= 1 else f"${self.total:.6f}"
        unknown = ", ".join(sorted(self.unpriced))
        return f"at least {amount} (unknown: {unknown})" if self.unpriced else amount


def cost_by_run(
    source: Session | Iterable[Charge], prices: Prices | None = None
) -> dict[str, Cost]:
    """Return the cost of each run by its id, oldest first. The arguments are `cost_of`'s."""
    own = read_prices(prices)
    runs: dict[str, Cost] = {}
    for charge in source.charges if isinstance(source, Session) else source:
        runs[charge.run] = runs.get(charge.run, Cost()) + cost_of_charge(charge, own)
    return runs


def cost_of(source: Session | Iterable[Charge], prices: Prices | None = None) -> Cost:
    """Return the cost of every model call, each at the price of its day.

    Args:
        source: A session, or charges such as `context.charges`.
        prices: Your own prices by `"provider:id"` or `"provider:*"`. They come before the list.
    """
    return sum(cost_by_run(source, prices).values(), Cost())


def cost_of_charge(charge: Charge, own: Mapping[str, Price]) -> Cost:
    unknown = Cost(unpriced=frozenset([charge.model]))
    if charge.usage is None:
        price = own.get(charge.model) or own.get(f"{charge.model.partition(':')[0]}:*")
        return Cost() if price and not any(attrs.astuple(price)) else unknown
    if not charge.usage.total_tokens:
        return Cost()  # it came from a cache
    priced = _price_of_calls(charge, charge.usage, own)
    if priced is None:
        return unknown
    tools = [f"{tool}{_OF}{charge.model}" for tool in priced.unpriced_tools]
    return Cost(priced.amount, frozenset(tools))


def unpriced_models(cost: Cost) -> list[str]:
    return sorted(name for name in cost.unpriced if _OF not in name)


def _price_of_calls(charge: Charge, total: Usage, own: Mapping[str, Price]) -> Priced | None:
    """A running total is priced as calls of its average size, since large requests cost more."""
    if charge.calls == 1:
        return price_of(charge.model, total, charge.time, own)
    counts = total.to_json()
    average = Usage.from_json({name: n // charge.calls for name, n in counts.items()})
    remainder = Usage.from_json({name: n % charge.calls for name, n in counts.items()})
    each = price_of(charge.model, average, charge.time, own)
    last = price_of(charge.model, average + remainder, charge.time, own)
    if each is None or last is None:
        return None
    return Priced(each.amount * (charge.calls - 1) + last.amount, last.unpriced_tools)
