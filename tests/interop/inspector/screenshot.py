"""Draw docs/images/inspector.png from a scripted model.

PYTHONPATH=tests python tests/interop/inspector/screenshot.py docs/images/inspector.png [dark]
"""

import asyncio
import sys
from contextlib import suppress

from koog import AIAgent, KoogError, Message, ToolError, Usage, tool
from koog.errors import RateLimitError
from koog_inspector import Inspector
from koog_testing import MockClient, call
from support.inspecting import chromium, served


async def look_up(order: int) -> dict:
    await asyncio.sleep(0.21)
    return {"item": "Blue kettle", "paid": 49.9, "status": "delivered"}


async def track(order: int) -> str:
    await asyncio.sleep(0.48)
    raise ToolError("The carrier did not answer.")


async def policy(topic: str) -> str:
    await asyncio.sleep(0.3)
    return "Goods that arrive damaged are refunded in full within 30 days."


@tool(needs_approval=True)
def refund(order: int, amount: float) -> str:
    return "Refunded."


def says(*parts, seconds=0.0):
    async def reply(request):
        await asyncio.sleep(seconds)
        usage = Usage(310 + 96 * len(request.messages), 21 * len(parts))
        parts_said = Message.assistant(*parts).parts
        return Message("assistant", parts_said, usage=usage, model="openai:gpt-5.4-mini")

    return reply


SESSIONS = {
    "ticket-4": ("Do you ship to Norway?", [says("We do.")]),
    "ticket-5": ("Change the address of order 12", [says("It is changed.")]),
    "ticket-6": ("Where is my invoice?", [RateLimitError("The quota is spent.")]),
    "ticket-7": ("Is the red teapot back in stock?", [says("Next week.")]),
    "ticket-8": ("Cancel my subscription", [says("It is cancelled.")]),
    "ticket-9": (
        "My kettle arrived cracked. Can I have a refund?",
        [
            says(call("look_up", order=17), call("track", order=17), seconds=0.62),
            says("I will check the policy.", call("policy", topic="damage"), seconds=0.55),
            says("This qualifies.", call("refund", order=17, amount=49.9), seconds=0.74),
        ],
    ),
}


async def main(path, scheme="light"):
    model = MockClient([reply for _, replies in SESSIONS.values() for reply in replies])
    agent = AIAgent(model, model="mock:support", tools=[look_up, track, policy, refund])
    for session, (text, _) in SESSIONS.items():
        with suppress(KoogError):
            await agent.run(text, session=session)
    async with served(Inspector(agent)) as url, chromium() as browser:
        page = await browser.new_page(viewport={"width": 1360, "height": 800}, color_scheme=scheme)
        await page.goto(url)
        await page.get_by_role("option", name="look_up").last.click()
        await page.locator("#detail", has_text="Blue kettle").wait_for()
        await page.locator("#waiting", has_text="1").wait_for()
        await page.locator("#timeline").blur()
        await page.screenshot(path=path)


asyncio.run(main(*sys.argv[1:]))
