"""The support desk, started with its one command and used in headless Chromium."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import httpx
import pytest
import pytest_asyncio
from playwright.async_api import expect

from support.inspecting import chromium
from support.npm import installed
from support.programs import free_port
from support.serving import client, eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

EXAMPLE = Path(__file__).parents[3] / "docs/examples/support_desk"
HELP = "I can show you your orders, or ask our staff for a refund. Which is it?"
ORDERS = "Those are your orders. If something is wrong with one, I can ask for a refund."


class Desk:
    """A copy of the example, behind a relay on loopback that can drop its connections."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.is_reachable = True
        self.stall_after = None
        """A word of a reply. Its connection passes on nothing that follows it."""
        self._links = []
        shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("node_modules", "desk.db*"))
        needed = json.loads((folder / "page/package.json").read_text())["dependencies"]
        cached = installed([f"{name}@{version}" for name, version in needed.items()])
        (folder / "page/node_modules").symlink_to(cached / "node_modules")

    async def start(self):
        command = [sys.executable, "desk.py", "--port", str(self.port)]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        await eventually(self._answers, 120)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def cut_off(self):
        self.is_reachable = False
        for link in self._links:
            link.transport.abort()

    async def relay(self, reader, writer):
        async def copy(source, target):
            is_stalled = False
            with suppress(OSError):
                while data := await source.read(65536):
                    mark = f'"delta": "{self.stall_after} "}}\n\n'.encode()
                    before, found, _ = data.partition(mark)
                    if not is_stalled:
                        target.write(before + found)
                    if found:
                        is_stalled = True
                        self.stall_after = None
            target.close()

        with suppress(OSError):
            if self.is_reachable:
                answers, questions = await asyncio.open_connection("127.0.0.1", self.port)
                self._links += [writer, questions]
                await asyncio.gather(copy(reader, questions), copy(answers, writer))
        writer.close()

    async def _answers(self):
        assert self._process.poll() is None, self.log()
        await asyncio.sleep(0.1)
        with suppress(httpx.TransportError):
            async with client(f"http://127.0.0.1:{self.port}") as http:
                return (await http.get("/api/acme/health")).is_success


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("example") / "desk")
    relay = await asyncio.start_server(desk.relay, "127.0.0.1", 0)
    desk.url = f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}"
    try:
        await desk.start()
        yield desk
    finally:
        desk.kill()
        desk.cut_off()
        relay.close()
    assert "Traceback" not in desk.log()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def visit(desk, browser):
    """Open the page as a user. No script may fail, and nothing may be asked of another server."""
    problems = []
    async with AsyncExitStack() as stack:

        async def visit(user, place=""):
            page = await browser.new_page(viewport={"width": 1200, "height": 800})
            stack.push_async_callback(page.close)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", lambda r: r.url.startswith(desk.url) or problems.append(r.url))
            cookie = {"name": "user", "value": f"{user}.example", "url": desk.url}
            await page.context.add_cookies([cookie])
            await page.goto(desk.url + place)
            return page

        yield visit
    assert problems == []


async def say(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def say_and_hear(desk, page, text, beginning):
    """Leave the page in the middle of the reply, however slow this machine is."""
    desk.stall_after = beginning.split()[-1]
    await say(page, text)
    await expect(page.locator("article p").last).to_have_text(beginning)


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def shows(page, *texts):
    """Wait until the conversation is at rest, and holds exactly these."""
    await expect(page.locator("article p")).to_have_text(list(texts))
    await expect(page.get_by_role("button", name="Regenerate")).to_be_visible()


async def picture(page, name):
    if folder := os.environ.get("KOOG_SCREENSHOTS"):
        await page.screenshot(path=f"{folder}/{name}.png")


async def test_a_refund_waits_for_staff_through_a_crash_while_the_customer_talks_on(desk, visit):
    customer = await visit("customer@acme")
    await picture(customer, "new")
    await say(customer, "Please refund order 17.")
    await expect(customer.locator("article .badge")).to_have_text("In review")
    await say(customer, "Hello?")
    await expect(customer.locator("article p").last).to_have_text(HELP)
    await picture(customer, "customer")

    desk.kill()
    await expect(customer.get_by_role("status")).to_have_text("Reconnecting…")
    await desk.start()

    staff = await visit("customer@acme")
    await staff.get_by_label("Signed in as").select_option("staff@acme.example")
    await staff.get_by_label("Amount").fill("50")
    await picture(staff, "staff")
    await press(staff, "Approve")
    await expect(staff.get_by_text("Nothing to review")).to_be_visible()
    news = "Good news. Refunded $50.00 for order 17."
    await expect(customer.locator("article p").last).to_have_text(news)
    await expect(customer.locator(".badge")).to_have_count(0)
    assert (
        desk.log().count("Paid ") == desk.log().count("Paid 5000 cents back to customer@acme") == 1
    )


async def test_a_dropped_connection_and_a_reload_lose_and_repeat_nothing(desk, visit):
    page = await visit("customer@acme")
    await say_and_hear(desk, page, "Where is my order?", "Those are")
    desk.cut_off()
    await expect(page.get_by_role("status")).to_be_visible()
    desk.is_reachable = True
    first = ["Where is my order?", "Let me look that up.", ORDERS]
    await shows(page, *first)

    desk.cut_off()
    await say(page, "<b>Hello</b>")
    await expect(page.get_by_role("alert")).to_be_visible()
    desk.is_reachable = True
    desk.stall_after = "can"
    await press(page, "Try again")
    await expect(page.locator("article p").last).to_have_text("I can")
    await page.reload()
    await shows(page, *first, "<b>Hello</b>", HELP)


async def test_a_second_message_stop_regenerate_and_the_sidebar(desk, visit):
    page = await visit("customer@globex")
    await say_and_hear(desk, page, "Hello", "I can")
    await say(page, "My orders, please")
    whole = ["Hello", HELP, "My orders, please", "Let me look that up.", ORDERS]
    await shows(page, *whole)

    await press(page, "New conversation")
    await say_and_hear(desk, page, "Good morning", "I can")
    async with page.expect_response("**/cancel") as cancelled:
        await press(page, "Stop")
    assert (await cancelled.value).status == 204
    await page.reload()  # the relay still holds the stream's end back
    async with page.expect_response("**/api/globex/"):
        await press(page, "Regenerate")
    await shows(page, "Good morning", HELP)

    page.on("dialog", lambda dialog: dialog.accept())
    await press(page, "Delete Good morning")
    await expect(page.get_by_role("button", name="Good morning", exact=True)).to_have_count(0)
    await press(page, "Hello")
    await shows(page, *whole)


async def test_one_tenant_gets_nothing_of_anothers(desk, visit):
    owner = await visit("customer@globex")
    await say(owner, "Refund order 52.")
    await expect(owner.locator("article .badge")).to_be_visible()
    session = owner.url.partition("#")[2]
    staff = await visit("staff@globex")
    [call] = await staff.evaluate(
        "async () => (await (await fetch('/api/globex/approvals')).json()).approvals"
    )
    approval = {"caller": call["caller"], "session": session, "decisions": {call["id"]: True}}

    async def status(page, path, body=None):
        options = {"method": "POST", "body": json.dumps(body)} if body else {}
        return await page.evaluate("async (x) => (await fetch(...x)).status", [path, options])

    other = await visit("customer@acme", f"/#{session}")
    await say(other, "Refund order 52.")
    await expect(other.locator("article p")).to_have_count(3)
    await expect(other.get_by_text("Which of these orders is it?")).to_be_visible()
    await expect(other.get_by_text("Desk lamp")).to_have_count(0)
    assert await status(other, f"/api/globex/{session}/messages") == 401

    other_staff = await visit("staff@acme")
    await expect(other_staff.get_by_text("Nothing to review")).to_be_visible()
    assert await status(other_staff, "/api/globex/approvals", approval) == 401
    assert await status(other_staff, "/api/acme/approvals", approval) == 404
    assert await status(owner, "/api/globex/approvals", approval) in (403, 404)

    await press(staff, "Decline")
    await expect(owner.locator("article p").last).to_contain_text("that refund was not made")
    assert "customer@globex" not in desk.log()
