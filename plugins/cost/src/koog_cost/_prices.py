"""The price of one model call."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any, TypeAlias

import attrs

from koog import Usage
from koog.errors import ConfigError

Dollars: TypeAlias = Decimal | float | str
_PROVIDERS = {"mistralai": "mistral", "xai": "x-ai"}


def dollars(value: Dollars) -> Decimal:
    try:
        amount = Decimal(str(value))
        if amount.is_finite() and amount >= 0:
            return amount
    except InvalidOperation:
        pass
    raise ConfigError(f"An amount is a number of US dollars from 0 up, such as 0.5, not {value!r}.")


def dollars_if_given(value: Dollars | None) -> Decimal | None:
    return None if value is None else dollars(value)


@attrs.frozen
class Price:
    """US dollars for a million tokens. Cache reads and writes cost as much as input unless set."""

    input: Decimal = attrs.field(converter=dollars)
    output: Decimal = attrs.field(converter=dollars)
    cached_input: Decimal | None = attrs.field(default=None, converter=dollars_if_given)
    cache_write: Decimal | None = attrs.field(default=None, converter=dollars_if_given)


Prices: TypeAlias = Mapping[str, Price | Mapping[str, Any]]


def read_prices(prices: Prices | None) -> dict[str, Price]:
    if not isinstance(prices, Mapping | None):
        raise ConfigError('prices is a table, such as {"ollama:*": Price(0, 0)}.')
    found = {}
    for model, price in (prices or {}).items():
        provider, _, id = model.partition(":")
        if not id:
            raise ConfigError(f"A price is for 'provider:id' or 'provider:*', not {model!r}.")
        try:
            found[f"{provider.lower()}:{id}"] = (
                price if isinstance(price, Price) else Price(**price)
            )
        except TypeError:
            raise ConfigError(
                f"The price of {model} needs input and output, and may have cached_input and "
                f"cache_write. It has {price!r}."
            ) from None
    return found


def price_of(model: str, usage: Usage, time: float, own: Mapping[str, Price]) -> Decimal | None:
    """Return what a call cost, or `None` if nobody knows."""
    provider, _, id = model.partition(":")
    read, written = usage.cached_input_tokens, usage.cache_write_tokens
    input = max(usage.input_tokens, read + written)
    if price := own.get(model) or own.get(f"{provider}:*"):
        return (
            (input - read - written) * price.input
            + read * (price.input if price.cached_input is None else price.cached_input)
            + written * (price.input if price.cache_write is None else price.cache_write)
            + usage.output_tokens * price.output
        ) / 1_000_000
    import genai_prices

    provider = _PROVIDERS.get(provider, provider)
    counts = genai_prices.Usage(
        input_tokens=input,
        output_tokens=usage.output_tokens,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
    try:
        found = genai_prices.calc_price(
            counts,
            id,
            provider_id=provider or "unknown",
            genai_request_timestamp=datetime.fromtimestamp(time, UTC),
        )
    except LookupError:
        return None
    # The library matches providers loosely, and lists some models without any price.
    is_listed = found.provider.id == provider and (found.total_price or id.endswith(":free"))
    return found.total_price if is_listed else None
