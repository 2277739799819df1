from contextlib import AsyncExitStack

import pytest_asyncio
from playwright.async_api import expect

from koog_inspector import Inspector
from support.inspecting import chromium, served

expect.set_options(timeout=30_000)


def _is_a_bug(message):
    """The page logs at this level what it takes for a lost connection."""
    return message.type == "debug" and "Failed to fetch" not in message.text


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser):
    """Open an inspector. No script may fail, and nothing may be asked of another server."""
    problems = []
    async with AsyncExitStack() as stack:

        async def visit(source, scheme="light", *, width=1280, at="", **options):
            url = await stack.enter_async_context(served(Inspector(source, **options)))
            page = await browser.new_page(
                color_scheme=scheme, viewport={"width": width, "height": 800}
            )
            stack.push_async_callback(page.close)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("console", lambda m: "Policy" in m.text and problems.append(m.text))
            page.on("console", lambda m: _is_a_bug(m) and problems.append(m.text))
            page.on("request", lambda r: r.url.startswith(url) or problems.append(r.url))
            await page.goto(url + at)
            return page

        yield visit
    assert problems == []
