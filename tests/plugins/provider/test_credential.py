import asyncio
import threading
import time

import pytest

from koog.provider import Credential


class Vault:
    def __init__(self, lifetime=3600):
        self.lifetime = lifetime
        self.fetches = 0
        self.is_open = threading.Event()
        self.failure = None
        self.credential = Credential(self.fetch)

    def fetch(self):
        self.fetches += 1
        assert self.is_open.wait(10), "the fetch blocked the loop that was to open the vault"
        if self.failure:
            raise self.failure
        return f"token {self.fetches}", time.time() + self.lifetime

    async def ask_together(self, count):
        requests = [asyncio.create_task(self.credential.get()) for _ in range(count)]
        await asyncio.sleep(0)
        return requests


async def test_requests_on_several_loops_share_one_fetch_that_outlives_a_cancel():
    vault = Vault()
    first, *others = await vault.ask_together(200)
    elsewhere = asyncio.create_task(asyncio.to_thread(asyncio.run, vault.credential.get()))
    first.cancel()
    await asyncio.sleep(0.01)
    vault.is_open.set()
    assert set(await asyncio.gather(elsewhere, *others)) == {"token 1"}
    assert (await vault.credential.get(), vault.fetches) == ("token 1", 1)


async def test_one_that_is_about_to_expire_or_was_refused_is_replaced():
    vault = Vault(lifetime=60)
    vault.is_open.set()
    assert await vault.credential.get() == "token 1"
    vault.lifetime = 3600
    assert [await vault.credential.get() for _ in "ab"] == ["token 2", "token 2"]
    vault.credential.forget()
    assert await vault.credential.get() == "token 3"


async def test_a_failure_is_shared_and_not_kept():
    vault = Vault()
    vault.failure = OSError("closed")
    requests = await vault.ask_together(5)
    vault.is_open.set()
    for request in requests:
        with pytest.raises(OSError, match="closed"):
            await request
    vault.failure = None
    assert await vault.credential.get() == "token 2"
