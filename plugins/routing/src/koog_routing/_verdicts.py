"""What a guard may say, and how the journal keeps it."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import attrs

from koog import RunContext
from koog.errors import ModelRefused
from koog.plugins import checked

V = TypeVar("V")


@checked
@attrs.frozen
class Retry:
    """A guardrail returns this to drop a reply, and ask the model again with `reason`."""

    reason: str


@checked
@attrs.frozen
class Block:
    """A guardrail returns this to refuse something. `reason` is shown, so keep secrets out."""

    reason: str


class GuardrailBlocked(ModelRefused):
    """A guardrail refused a run's input or a reply. The message is its reason."""


class Verdicts(Generic[V]):
    """The verdicts given at one place in a run. Each is a step, so it is given only once.

    A resume may meet the verdict on a reply that a crash lost, where it now has another reply to
    judge. So each is stored with a digest of its subject, and is found by that.
    """

    def __init__(self, context: RunContext, step_name: str, kind: type[V]) -> None:
        self._context = context
        self._step_name = step_name
        self._stored_type: Any = tuple[str, kind | None]  # type: ignore[valid-type]
        self._known: dict[str, V] = {}

    async def on(
        self, subject: object, judge: Callable[[], Awaitable[V]], *, has_effects: bool = False
    ) -> V:
        """Return the verdict on a JSON value. `has_effects` says that `judge` uses the context."""
        context = self._context
        digest = hashlib.sha256(json.dumps(subject).encode()).hexdigest()

        async def give() -> tuple[str, V | None]:
            # If judging was cut off, the journal would serve what a model said of the lost reply.
            if has_effects and await context.step("subject", lambda: digest) != digest:
                return "", None
            return digest, await judge()

        while digest not in self._known:
            about, verdict = await context.step(self._step_name, give, returns=self._stored_type)
            if verdict is not None:
                self._known[about] = verdict
        return self._known[digest]
