"""Crashing an agent at every journal write."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from koog import AIAgent, KoogError
from koog.agent import Input
from koog.errors import StoreError
from koog.journal import Claim, Entry, IndexUpdate, MemoryStore
from koog_testing._conversation import Decide, finish


class RepeatedEffect(KoogError, AssertionError):
    """A crash made a side effect happen more often than it does without one."""


class Effects:
    """Stands for the outside world. Call it wherever your code has a side effect."""

    def __init__(self) -> None:
        self._seen: list[tuple[str, object]] = []

    def __call__(self, label: str, *, key: str | None = None) -> None:
        """Note an effect. Two with one `key` count once, as at a service that takes such keys."""
        self._seen.append((label, object() if key is None else key))

    def _counts(self) -> Counter[str]:
        return Counter(label for label, _ in set(self._seen))


class _Crash(StoreError):
    pass


class _CrashingStore(MemoryStore):
    """Dies at one write, before or after that write lands."""

    def __init__(self, at: int, lands: bool) -> None:
        super().__init__()
        self.at, self.lands, self.writes = at, lands, 0
        self.place = ""

    async def claim(self, session: str) -> Claim:
        return _CrashingClaim(self, await super().claim(session))


class _CrashingClaim(Claim):
    def __init__(self, store: _CrashingStore, inner: Claim) -> None:
        self.store, self.inner, self.token = store, inner, inner.token

    def stage_index_update(self, update: IndexUpdate) -> None:
        self.inner.stage_index_update(update)

    async def append(self, entries: Sequence[Entry]) -> None:
        store = self.store
        store.writes += 1
        if store.writes != store.at or store.lands:
            await self.inner.append(entries)
        if store.writes == store.at:
            store.place = f"{entries[-1].type} {entries[-1].path}".strip()
            raise _Crash("This crash was staged by koog-testing.")

    async def release(self) -> None:
        await self.inner.release()


async def crash_at_every_write(
    build: Callable[[Effects], AIAgent],
    input: Input,
    *,
    decide: Decide = lambda call: True,
    deps: Any = None,
    output: Any = None,
) -> int:
    """Crash a run just before and just after each of its writes, and resume it each time.

    Raises `RepeatedEffect` if an effect happens more often than in a run with no crash, and returns
    the number of writes.

    Args:
        build: Makes the agent, anew after each crash as a new process would. Its tools and nodes
            report to the `Effects` that it is given. Its model must answer by what it is asked,
            such as `MockClient(function)`, and not from a list.
        input: The task.
        decide: Settles each pending call. The default approves.
        deps: Passed to the run.
        output: Passed to the run.
    """

    async def attempt(store: _CrashingStore) -> Counter[str]:
        effects = Effects()
        options = {"session": "crash", "request_id": "crash", "deps": deps, "output": output}
        while True:
            try:
                async with build(effects).replace(store=store) as agent:
                    await finish(agent, input, decide, **options)
                return effects._counts()
            except _Crash:
                continue
            except Exception as error:
                error.add_note(f"This followed a crash at: {store.place or 'no write'}")
                raise

    usual = await attempt(whole := _CrashingStore(0, False))
    problems = []
    for at, lands in itertools.product(range(1, whole.writes + 1), (False, True)):
        counts = await attempt(store := _CrashingStore(at, lands))
        problems += [
            f"{label!r} happened {count} times after a crash just "
            f"{'after' if lands else 'before'} write {at} ({store.place})"
            for label, count in counts.items()
            if count > max(usual[label], 1)
        ]
    if problems:
        advice = "Make each a tool that is not idempotent, or give it an idempotency key."
        raise RepeatedEffect("\n".join([*problems, advice]))
    return whole.writes
