"""Our own servers on loopback, in this process or as `koog serve`."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress

import httpx

from koog import AIAgent, tool
from koog_server import Guard, Listener
from koog_testing import MockClient, call


@asynccontextmanager
async def listening(app):
    """Serve an application on a free port, and yield its URL."""
    ready = asyncio.get_running_loop().create_future()
    guarded, drain = app if isinstance(app, Guard) else Guard(app), getattr(app, "drain", None)
    task = asyncio.create_task(
        Listener(guarded, port=0, drain=drain, on_ready=ready.set_result).serve()
    )
    await asyncio.wait([task, ready], return_when=asyncio.FIRST_COMPLETED)
    try:
        yield task.result() if task.done() else ready.result()
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def client(target, token=None, peer="127.0.0.1"):
    """An HTTP client for a URL, or for an ASGI application without a socket."""
    options = {"headers": {"Authorization": f"Bearer {token}"} if token else {}, "timeout": 60}
    if isinstance(target, str):
        transport = httpx.AsyncHTTPTransport(verify=False, limits=httpx.Limits())
        return httpx.AsyncClient(transport=transport, base_url=target, **options)
    transport = httpx.ASGITransport(target, raise_app_exceptions=False, client=(peer, 1))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost", **options)


async def events(response):
    """Yield each server-sent event's name, data and id."""
    fields = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields.get("event"), json.loads(fields["data"]), fields.get("id")
            fields = {}


async def eventually(check, seconds=20):
    async with asyncio.timeout(seconds):
        while True:
            found = check()
            if found := await found if asyncio.iscoroutine(found) else found:
                return found
            await asyncio.sleep(0.01)


class Shop:
    """An agent whose input says what to do. `slow` waits for `gate`, and `refund` for approval."""

    def __init__(self, **options):
        self.ran, self.gate = [], asyncio.Event()

        async def slow() -> str:
            self.ran.append("slow")
            await self.gate.wait()
            return "finished"

        @tool(needs_approval=True)
        async def refund() -> str:
            self.ran.append("refund")
            return "refunded"

        async def broken() -> str:
            raise RuntimeError("password=hunter2")

        self.model = MockClient(self._reply)
        tools = [slow, refund, broken]
        self.agent = AIAgent(self.model, model="mock:shop", tools=tools, name="shop", **options)

    def _reply(self, request):
        last = request.messages[-1]
        if last.tool_results and not last.text:
            return f"It was {last.tool_results[0].outcome}."
        if last.text in ("slow", "refund", "broken"):
            return ["One moment.", call(last.text)]
        return RuntimeError("password=hunter2") if last.text == "crash" else f"You said {last.text}"


@tool(needs_approval=True)
async def pay_back() -> str:
    raise AssertionError("nobody approved this")


@tool(name="refund", needs_approval=True)
async def refund_for(reason: str) -> str:
    raise AssertionError("nobody approved this")


CHANGES = {"renamed": [pay_back], "removed": [], "retyped": [refund_for]}
"""Tools with which a `Shop` can no longer carry out the refund that it asked about."""


@contextmanager
def koog_serve(folder, *arguments, **environment):
    """Run `koog serve` in a folder that has an agent.toml, and yield the process and its URL."""
    program = os.path.join(os.path.dirname(sys.executable), "koog")
    command = [program, "serve", "--agent", "agent.toml", "--port", "0", *arguments]
    log = folder / f"serve-{time.monotonic_ns()}.log"
    environment = os.environ | {"PYTHONPATH": str(folder)} | environment
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while "Serving on " not in (said := log.read_text()) or not said.endswith("\n"):
            assert process.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.05)
        yield process, said.partition("Serving on ")[2].split()[0]
    finally:
        process.kill()
        process.wait()


def write_agent(folder):
    """Make an agent on SQLite whose model and tools are those of `served_shop.py`."""
    plugin = folder / "served_shop-0.dist-info"
    plugin.mkdir()
    (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: served-shop\nVersion: 0\n")
    (plugin / "entry_points.txt").write_text("[koog]\nserved_shop = served_shop\n")
    shutil.copy(os.path.join(os.path.dirname(__file__), "served_shop.py"), folder)
    tools = [f'[[tools]]\nuse = "served_shop:{name}"\n' for name in ("pay", "wait", "refund")]
    settings = 'model = "shop:m"\nstore = "sqlite:///agent.db"\n'
    (folder / "agent.toml").write_text("\n".join([settings, *tools]))
    return folder
