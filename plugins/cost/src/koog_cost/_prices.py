"""The price of one model call."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, TypeAlias

import attrs

from koog import Usage
from koog.errors import ConfigError

Dollars: TypeAlias = Decimal | float | str
_PROVIDERS = {"mistralai": "mistral", "xai": "x-ai", "bedrock": "aws", "vertex": "google"}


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
    long_cache_write: Decimal | None = attrs.field(default=None, converter=dollars_if_given)
    """For what is cached for an hour. Unless set, twice the price of input, as Claude's is."""
    web_search: Decimal | None = attrs.field(default=None, converter=dollars_if_given)
    code_execution: Decimal | None = attrs.field(default=None, converter=dollars_if_given)
    """With `web_search`, dollars for one use of the provider's own tool. Unless set, unknown."""


class Priced(NamedTuple):
    amount: Decimal
    unpriced_tools: list[str]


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
                f"The price of {model} needs input and output, and may have cached_input, "
                f"cache_write, long_cache_write, web_search and code_execution. It has {price!r}."
            ) from None
    return found


def price_of(model: str, usage: Usage, time: float, own: Mapping[str, Price]) -> Priced | None:
    """Return what a call cost, or `None` if nobody knows."""
    provider, _, id = model.partition(":")
    # A server may leave cached tokens out of its input, or long writes out of its writes.
    written = max(usage.cache_write_tokens, usage.long_cache_write_tokens)
    input = max(usage.input_tokens, usage.cached_input_tokens + written)
    usage = attrs.evolve(usage, input_tokens=input, cache_write_tokens=written)
    if price := own.get(model) or own.get(f"{provider}:*"):
        return _by_own_price(usage, price)
    return _by_the_list(usage, provider, id, time)


def _by_own_price(usage: Usage, price: Price) -> Priced:
    fresh = usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens
    briefly_written = usage.cache_write_tokens - usage.long_cache_write_tokens
    tokens = (
        fresh * price.input
        + usage.cached_input_tokens * _or(price.cached_input, price.input)
        + briefly_written * _or(price.cache_write, price.input)
        + usage.long_cache_write_tokens * _or(price.long_cache_write, 2 * price.input)
        + usage.output_tokens * price.output
    )
    searches = usage.web_searches * (price.web_search or 0)
    executions = usage.code_executions * (price.code_execution or 0)
    unpriced = _unpriced_tools(usage, price.web_search, price.code_execution)
    return Priced(tokens / 1_000_000 + searches + executions, unpriced)


def _or(price: Decimal | None, usual: Decimal) -> Decimal:
    return usual if price is None else price


def _unpriced_tools(usage: Usage, search_price: object, execution_price: object) -> list[str]:
    names = []
    if usage.web_searches and search_price is None:
        names.append("web_search")
    if usage.code_executions and execution_price is None:
        names.append("code_execution")
    return names


def _by_the_list(usage: Usage, provider: str, id: str, time: float) -> Priced | None:
    import genai_prices

    provider = _PROVIDERS.get(provider, provider)
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_input_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.long_cache_write_tokens,
        web_searches=usage.web_searches,
        code_executions=usage.code_executions,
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
    if not is_listed:
        return None
    listed = found.model_price
    unpriced = _unpriced_tools(usage, listed.web_searches_kcount, listed.code_executions_kcount)
    return Priced(found.total_price, unpriced)
