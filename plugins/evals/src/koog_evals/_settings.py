"""How an evaluation is run."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import attrs

from koog.plugins import Bounds, checked
from koog_cost import Price

Prices: TypeAlias = Mapping[str, Price | Mapping[str, Any]]


@checked
@attrs.frozen(kw_only=True)
class Settings:
    """`evaluate` says what each means."""

    allow: Sequence[str]
    repeats: Annotated[int, Bounds(ge=1, le=1000)]
    concurrency: Annotated[int, Bounds(ge=1, le=1000)]
    max_cost: Annotated[float, Bounds(ge=0)] | None
    pass_rate: Annotated[float, Bounds(ge=0, le=1)]
    prices: Prices | None
    resume: bool | str
    deps: Any = attrs.field(repr=False)
