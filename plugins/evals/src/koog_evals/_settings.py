"""How an evaluation is run."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import attrs

from koog import ConfigError
from koog.plugins import Bounds, checked
from koog_cost import Price
from koog_evals._case import Case
from koog_evals._text import describe

Prices: TypeAlias = Mapping[str, Price | Mapping[str, Any]]
MakeDeps: TypeAlias = Callable[[Mapping[str, Any]], Any]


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
    deps: MakeDeps | None

    async def deps_for(self, case: Case) -> Any:
        if self.deps is None:
            return None
        try:
            deps = self.deps(copy.deepcopy(case._metadata))
            return await deps if inspect.isawaitable(deps) else deps
        except Exception as error:
            raise ConfigError(
                f'{case._where}: The deps function failed on this case\'s "metadata". '
                f"{describe(error)}"
            ) from error
