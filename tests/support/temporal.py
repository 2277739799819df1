"""Temporal's development server, on loopback, and a fleet on it."""

import asyncio
import contextlib
import inspect
import json
import subprocess
import tempfile
import time
import uuid

from temporalio.api.enums.v1 import EventType
from temporalio.service import RPCError

from koog import AIAgent
from koog_temporal import Fleet, FleetWorker
from support.programs import free_port, need


@contextlib.contextmanager
def temporal_server():
    """Give the server's address."""
    program, port = need("temporal"), free_port()
    address = f"127.0.0.1:{port}"
    start = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    probe = [program, "operator", "namespace", "describe", "-n", "default", "--address", address]
    with tempfile.TemporaryFile() as log, subprocess.Popen(start, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while subprocess.run(probe, capture_output=True).returncode:
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(log.read().decode())
                time.sleep(0.2)
            yield address
        finally:
            server.kill()


class Rig:
    def __init__(self, client, url, **options):
        self.client, self.url, self.queue = client, url, uuid.uuid4().hex
        self.fleet = Fleet(client, url, task_queue=self.queue, **{"attempts": 3, **options})

    @contextlib.asynccontextmanager
    async def worker(self, model, *, worker=(), **options):
        async with AIAgent(model, **{"model": "mock:m", "store": self.url, **options}) as agent:
            served = FleetWorker(self.client, agent, task_queue=self.queue, **dict(worker))
            serving = asyncio.create_task(served.serve())
            try:
                yield agent
            finally:
                serving.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await serving

    async def stored(self):
        return [each.id for each in (await self.fleet.sessions.store.list()).sessions]

    async def said(self, session):
        if session not in await self.stored():
            return []
        return [each.text for each in await self.fleet.sessions.history(session) if each.text]

    async def until_said(self, session, text):
        async def has_said():
            return text in await self.said(session)

        await until(has_said)

    def alarm(self, session):
        id = json.dumps([self.queue, session, "alarm"], separators=(",", ":"))
        return self.client.get_workflow_handle(id)

    async def is_on_a_timer(self, session):
        """Whether Temporal has a timer for the session, and no activity."""
        try:
            events = (await self.alarm(session).fetch_history()).events
        except RPCError:  # it has no alarm yet
            return False
        activities = (await self.alarm(session).describe()).raw_description.pending_activities
        return events[-1].event_type == EventType.EVENT_TYPE_TIMER_STARTED and not activities


async def until(condition):
    """Wait for a function, plain or async, to return something true."""
    async with asyncio.timeout(120):
        while True:
            found = condition()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.02)
