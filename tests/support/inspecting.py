"""A small shop to look at in the inspector, and a browser to look with."""

import asyncio
import os
from contextlib import asynccontextmanager

import httpx

from koog import AIAgent, Message, RunPaused, Usage, tool
from koog_testing import MockClient, call
from support.programs import need

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Shop:
    """An agent that looks an order up, asks to refund it, and then repeats what came of that."""

    def __init__(self, **options):
        self.refunded = []

        @tool(needs_approval=True)
        def refund(order: int) -> str:
            self.refunded.append(order)
            return f"Refunded order {order}."

        def look_up(order: int) -> dict:
            return {"item": "Blue kettle", "paid": 49.9}

        def reply(request):
            last = request.messages[-1]
            if not last.tool_results:
                part = call("look_up", order=int(last.text.split()[-1]))
            elif last.tool_results[0].tool == "look_up":
                part = call("refund", **request.messages[-2].tool_calls[0].arguments)
            else:
                part = f"Done: {last.tool_results[0].output}"
            return Message("assistant", Message.assistant(part).parts, usage=Usage(120, 15))

        self.agent = AIAgent(MockClient(reply), model="mock:m", tools=[look_up, refund], **options)

    async def pause(self, session="ticket-9", order=17):
        try:
            await self.agent.run(f"Refund order {order}", session=session)
        except RunPaused as paused:
            return paused.pending[0].id
        raise AssertionError("the run did not pause")


def page(app, base="http://localhost", **headers):
    """A client that asks as the page does."""
    headers = {"X-Koog-Inspector": "1", **headers}
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=base, headers=headers)


async def get(client, name, **query):
    response = await client.get(f"/api/{name}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


async def found(client, **query):
    return [each["id"] for each in (await get(client, "sessions", **query))["sessions"]]


async def settled(agent, session):
    async with asyncio.timeout(20):
        while (await agent.session(session)).status == "running":
            await asyncio.sleep(0.01)


@asynccontextmanager
async def served(inspector):
    ready = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(inspector.serve(on_ready=ready.set_result))
    try:
        yield await ready
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program, as_root = need("chromium"), os.geteuid() == 0
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=FLAGS,
            chromium_sandbox=not as_root,  # False adds --no-sandbox
        )
        try:
            yield browser
        finally:
            await browser.close()


def rows(page):
    return page.locator("#timeline").get_by_role("option")
