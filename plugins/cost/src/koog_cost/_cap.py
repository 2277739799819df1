"""The spending cap."""

import asyncio
import time
from typing import Any, Literal

import attrs

from koog import Interceptor, Message, PluginHost, Usage
from koog.errors import LimitExceeded
from koog.plugins import checked
from koog.run import ModelRequest, Proceed, RunContext, RunRequest, TurnResult
from koog_cost._cost import Cost, cost_of_charge, unpriced_models
from koog_cost._prices import Dollars, Prices, dollars_if_given, price_of, read_prices


@attrs.define
class _Tally:
    """Running totals, so that each charge is priced once in a run."""

    counted: int = 0
    run: Cost = attrs.Factory(Cost)
    session: Cost = attrs.Factory(Cost)
    lock: asyncio.Lock = attrs.Factory(asyncio.Lock)


@checked
class SpendingCap(Interceptor):
    """Starts no model call once a cap is reached, and raises `LimitExceeded` instead.

    Spending is read from the journal, so it survives crashes and includes branches and sub-agents.
    Calls that are in flight finish, so the total may pass the cap by their cost. A run ends with a
    `Custom` event labelled `"cost"`, even if there is no cap.

    Args:
        run: The cap on one run, in US dollars.
        session: The cap on all the runs of a session.
        prices: Your own prices by `"provider:id"` or `"provider:*"`.
        unpriced: With `"refuse"`, a cost that is unknown stops the run. With `"allow"`, the cap
            counts only what is known.
    """

    def __init__(
        self,
        *,
        run: Dollars | None = None,
        session: Dollars | None = None,
        prices: Prices | None = None,
        unpriced: Literal["refuse", "allow"] = "refuse",
    ) -> None:
        caps = {"run": dollars_if_given(run), "session": dollars_if_given(session)}
        self._caps = {name: cap for name, cap in caps.items() if cap is not None}
        self._prices, self._is_strict = read_prices(prices), unpriced == "refuse"
        self._priced: set[str] = set()
        self._tallies: dict[tuple[str, str], _Tally] = {}

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        context = request.context
        key = context.session_id, context.run_id
        if key in self._tallies:  # a sub-agent, whose parent is counting
            return await proceed(request)
        tally = self._tallies[key] = _Tally()
        try:
            return await proceed(request)
        finally:
            del self._tallies[key]
            await self._count(context, tally)
            report = {
                name: {"usd": str(cost.total), "unpriced": sorted(cost.unpriced)}
                for name, cost in (("run", tally.run), ("session", tally.session))
            }
            context.emit("cost", report)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        if self._caps:
            context = request.context
            tally = self._tallies.get((context.session_id, context.run_id)) or _Tally()
            if self._is_strict and not await self._has_price(str(request.model)):
                raise _unknown(str(request.model))
            await self._count(context, tally)
            for name, cap in self._caps.items():
                spent: Cost = getattr(tally, name)
                if spent.total >= cap:
                    raise LimitExceeded(
                        f"The {name} has cost {spent}, and its cap is ${cap}. "
                        f"To allow more, raise SpendingCap({name}=…).",
                        limit="cost",
                    )
                if self._is_strict and unpriced_models(spent):
                    raise _unknown(", ".join(unpriced_models(spent)))
        return await proceed(request)

    async def _has_price(self, model: str) -> bool:
        if model not in self._priced:
            sample = model, Usage(1, 1), time.time(), self._prices
            if await asyncio.to_thread(price_of, *sample) is not None:
                self._priced.add(model)
        return model in self._priced

    async def _count(self, context: RunContext, tally: _Tally) -> None:
        # In a thread, since loading the price list or pricing a long session takes a while.
        async with tally.lock:
            if new := context.spending[tally.counted :]:
                costs = await asyncio.to_thread(
                    lambda: [cost_of_charge(charge, self._prices) for charge in new]
                )
                tally.counted += len(new)
                for charge, cost in zip(new, costs, strict=True):
                    tally.session += cost
                    if charge.run == context.run_id:
                        tally.run += cost


def _unknown(models: str) -> LimitExceeded:
    return LimitExceeded(
        f"The spending cap cannot count {models}: its price or its usage is unknown. "
        'Give it a price in prices=, or set unpriced="allow".',
        limit="cost",
    )


def cost(
    host: PluginHost,
    run: Dollars | None = None,
    session: Dollars | None = None,
    prices: Prices | None = None,
    unpriced: Literal["refuse", "allow"] = "refuse",
) -> SpendingCap:
    return SpendingCap(run=run, session=session, prices=prices, unpriced=unpriced)
