import asyncio
import json
import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from support.chatting import Clerk
from support.npm import installed
from support.programs import need
from support.serving import listening

PACKAGES = ["ai@7.1.5", "zod@4.6.7", "@ag-ui/client@1.0.5"]


class Page:
    """An official client in Node. Calling it runs JavaScript there, and reads its state back."""

    def __init__(self, process):
        self._process = process

    async def __call__(self, script):
        self._process.stdin.write(json.dumps(script).encode() + b"\n")
        state = json.loads(await asyncio.wait_for(self._process.stdout.readline(), 60))
        assert state["warnings"] == []
        self.messages = state["messages"]
        self.heard = state["heard"]
        self.error = state.get("error")
        return state.get("value")


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack):
    async def connect(protocol, url):
        process = await asyncio.create_subprocess_exec(
            *[need("node"), Path(__file__).with_name("driver.cjs"), protocol, url.rstrip("/")],
            env=os.environ | {"NODE_PATH": str(installed(PACKAGES) / "node_modules")},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=2**22,
        )
        stack.push_async_callback(process.wait)
        stack.callback(lambda: process.returncode is None and process.kill())
        return Page(process)

    return connect


@pytest.fixture
def clerk():
    return Clerk()


@pytest.fixture
async def page(request, clerk, stack, connect):
    """A client of the test module's `ENDPOINT`."""
    endpoint = request.module.ENDPOINT(clerk.agent, drain_seconds=0)
    return await connect(endpoint.protocol, await stack.enter_async_context(listening(endpoint)))
