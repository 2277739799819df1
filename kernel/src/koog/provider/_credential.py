"""Credentials that expire."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

_MARGIN_SECONDS = 120


class Credential(Generic[T]):
    """Holds a credential, and fetches the next one two minutes before it expires.

    Requests that need one at the same time share one fetch, on any number of event loops.

    Args:
        fetch: Returns a credential and its expiry, as `time.time()` counts. It runs in a thread of
            its own, so it may block. It passes each secret to `keep_secret`.
    """

    def __init__(self, fetch: Callable[[], tuple[T, float]]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._latest: Future[T] | None = None
        self._renew_at = 0.0

    async def get(self) -> T:
        """Return a credential that is good for a request, or raise what `fetch` raised."""
        with self._lock:
            if self._latest is None or (self._latest.done() and time.time() >= self._renew_at):
                self._latest = self._start_fetch()
            latest = self._latest
        return latest.result() if latest.done() else await asyncio.wrap_future(latest)

    def forget(self) -> None:
        """Have the next request fetch again, since the service has refused this credential."""
        self._renew_at = 0.0

    def _start_fetch(self) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()  # so that a cancelled request leaves it to the others

        def fetch() -> None:
            try:
                credential, expiry = self._fetch()
            except BaseException as error:
                future.set_exception(error)
            else:
                self._renew_at = expiry - _MARGIN_SECONDS
                future.set_result(credential)

        self._renew_at = 0.0
        threading.Thread(target=fetch, name="koog-credential", daemon=True).start()
        return future
