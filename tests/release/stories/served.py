"""What the servers stored: for each protocol a finished run, a paused one and a killed one."""

import asyncio
import contextlib

import httpx
from a2a.types import TaskState

from koog_a2a import A2AClient, A2AServer, text_of, user_text
from koog_server import AgentEndpoint
from release.stories.story import Story

TOKENS = {"ann": "the-token-of-ann-0123456789", "bo": "the-token-of-bo-0123456789"}


def client_of(app, caller):
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(app),
        base_url="http://localhost",
        headers={"Authorization": f"Bearer {TOKENS[caller]}"},
    )


async def until_completed(agent, session):
    """Wait for a server to finish a run that nobody has asked it about."""
    async with asyncio.timeout(60):
        while (await agent.session(session)).status != "completed":
            await asyncio.sleep(0.01)


class ServedOverHttp(Story):
    FIRST = {"message": "do look", "session": "finished", "request_id": "first"}
    sessions = ("ann/finished", "ann/paused", "ann/killed")

    @contextlib.asynccontextmanager
    async def serving(self):
        app = AgentEndpoint(self.agent, token=TOKENS)
        async with app, client_of(app, "ann") as ann, client_of(app, "bo") as bo:
            yield ann, bo

    async def begin(self):
        async with self.serving() as (ann, _):
            await ann.post("/", json=self.FIRST)
            await ann.post("/", json={"message": "do refund", "session": "paused"})
            await ann.post("/", json={"message": "do look wire", "session": "killed"})

    async def finish(self):
        async with self.serving() as (ann, bo):
            await until_completed(self.agent, "ann/killed")
            assert (await ann.get("/sessions/killed")).json()["output"] == "look 17, unknown"
            assert (await ann.post("/", json=self.FIRST)).json()["output"] == "look 17"
            assert self.done == ["model"]

            assert (await bo.get("/sessions/paused")).status_code == 404
            [call] = (await ann.get("/sessions/paused")).json()["pending"]
            reply = await ann.post(
                "/sessions/paused/resume", json={"decisions": {call["id"]: True}}
            )
            assert reply.json()["output"] == "refund 17"
            assert self.done == ["model", "refund", "model"]


class ServedOverA2A(Story):
    sessions = ("ann/task-finished", "ann/task-paused", "ann/task-killed")

    @contextlib.asynccontextmanager
    async def serving(self):
        app = A2AServer(self.agent, token=TOKENS)
        async with app, client_of(app, "ann") as ann, client_of(app, "bo") as bo:
            yield [A2AClient("http://localhost", http_client=http) for http in (ann, bo)]

    def message(self, text, name):
        return user_text(text, message_id=name, context_id=f"task-{name}")

    async def begin(self):
        async with self.serving() as (ann, _):
            await ann.send_message(self.message("do look", "finished"))
            await ann.send_message(self.message("do refund", "paused"))
            await ann.send_message(self.message("do look wire", "killed"))

    async def finish(self):
        async with self.serving() as (ann, bo):
            await until_completed(self.agent, "ann/task-killed")
            assert list((await bo.list_tasks()).tasks) == []
            tasks = {task.context_id: task.id for task in (await ann.list_tasks()).tasks}
            assert text_of(await ann.wait_for_task(tasks["task-killed"])) == "look 17, unknown"
            assert text_of(await ann.get_task(tasks["task-finished"])) == "look 17"
            repeated = await ann.send_message(self.message("do look", "finished"))
            assert repeated.id == tasks["task-finished"]
            assert self.done == ["model"]

            paused = await ann.get_task(tasks["task-paused"])
            assert paused.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
            approved = await ann.send_message(user_text("yes", task_id=paused.id))
            assert approved.status.state == TaskState.TASK_STATE_COMPLETED
            assert text_of(approved) == "refund 17"
            assert self.done == ["model", "refund", "model"]
