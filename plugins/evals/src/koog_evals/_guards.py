"""The interceptors that halt a run for a reason that says nothing about the agent."""

from __future__ import annotations

import time
from decimal import Decimal

from koog import Interceptor, Message, Usage
from koog.errors import (
    ModelRefused,
    OutputTruncated,
    ProviderError,
    RequestRejected,
    RunInterrupted,
)
from koog.journal import Charge
from koog.run import ModelRequest, Proceed
from koog_cost import Cost, cost_of
from koog_evals._settings import Prices


class Halted(RunInterrupted):
    """As an interruption, this passes through tools, and leaves a run that can be resumed."""


class OutageGuard(Interceptor):
    """Outermost, so that it sees only what retries and fallbacks could not mend.

    A provider's error inside a sub-agent would otherwise become a tool's result. The parent would
    answer as best it could, and the outage would be scored.
    """

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        try:
            return await proceed(request)
        except RequestRejected:
            raise  # it is about this request, and the agent may have a way to go on
        except ProviderError as error:
            raise Halted(str(error)) from error


class Budget(Interceptor):
    """One cap on all the runs of an evaluation. Innermost, so that it sees each paid call."""

    def __init__(self, cap: Decimal | None, prices: Prices | None) -> None:
        self.spent = Cost()
        self._cap = cap
        self._prices = prices

    def require_money(self) -> None:
        if self._cap is None:
            return
        if self.spent.is_partial:
            raise Halted(f"The cap cannot be kept: the evaluation has cost {self.spent}.")
        if self.spent.total >= self._cap:
            raise Halted(f"The evaluation reached its cap of ${self._cap}. Raise it to go on.")

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        if self._cap is None:
            return await proceed(request)
        self.require_money()
        model = str(request.model)
        if not has_price(model, self._prices):
            raise Halted(no_price(model, "The cap on spending"))
        try:
            reply = await proceed(request)
        except (ModelRefused, OutputTruncated) as error:
            if error.reply:  # it was paid for all the same
                self.spent += _cost(model, error.reply.usage, self._prices)
            raise
        self.spent += _cost(reply.model or model, reply.usage, self._prices)
        return reply


def has_price(model: str, prices: Prices | None) -> bool:
    return not _cost(model, Usage(1, 1), prices).is_partial


def no_price(model: str, needer: str) -> str:
    return f"{needer} needs the price of {model}. Give it with --price, or prices= in Python."


def _cost(model: str, usage: Usage | None, prices: Prices | None) -> Cost:
    return cost_of([Charge("", model, usage, time.time())], prices)
