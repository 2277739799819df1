"""The page, in headless Chromium."""

import asyncio
import base64

import pytest
from playwright.async_api import expect

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Attachment,
    RunPaused,
    ToolCall,
    tool,
)
from koog.tools import FunctionTool, UserRequest
from koog_testing import MockClient, call
from support.inspecting import Shop, rows

pytestmark = pytest.mark.asyncio(loop_scope="module")

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


async def test_approving_a_paused_refund_finishes_the_run(visit, tmp_path):
    store = f"sqlite:///{tmp_path}/agent.db"
    async with (first := Shop(store=store)).agent:
        await first.pause()
    async with (shop := Shop(store=store)).agent:
        page = await visit(shop.agent)
        await expect(page.locator("#pending")).to_contain_text('"order": 17')
        await expect(page.locator("#graph .node.visited")).to_have_count(4)
        assert shop.refunded == []
        await page.get_by_role("button", name="Approve refund").dblclick()
        await expect(page.locator("#state")).to_have_text("completed")
        await expect(page.locator("#pending article")).to_have_count(0)
        await expect(page.locator("#detail")).to_contain_text("Done: Refunded order 17.")
        await expect(page.locator("#totals")).to_contain_text("Tokens in360")
        await expect(page.locator("#graph .edge.taken")).to_have_count(5)
        await expect(page.locator("#graph .edge.untaken")).to_have_count(1)
        assert shop.refunded == [17]


async def test_an_approval_that_the_agent_cannot_carry_out_says_why_and_waits(visit):
    shop = Shop()
    await shop.pause()
    page = await visit(shop.agent.replace(tools=[]))
    await page.get_by_role("button", name="Approve refund").click()
    await expect(page.get_by_role("alert")).to_contain_text("the agent has no tool 'refund'")
    await expect(page.locator("#state")).to_have_text("paused")
    page = await visit(shop.agent)
    await page.get_by_role("button", name="Approve refund").click()
    await expect(page.locator("#state")).to_have_text("completed")
    await expect(page.get_by_role("alert")).to_have_count(0)
    assert shop.refunded == [17]


async def test_the_keyboard_alone_searches_reads_and_denies(visit):
    shop = Shop()
    await shop.pause("wanted", 17)
    await shop.pause("newer", 99)
    page = await visit(shop.agent)
    await expect(page.locator("#title")).to_have_text("Refund order 99")
    await page.keyboard.type("/order 17")
    await expect(page.locator("#sessions li")).to_have_count(1)
    for key in "ArrowDown", "Enter":
        await page.keyboard.press(key)
    await expect(page.locator("#title")).to_have_text("Refund order 17")
    await page.keyboard.press("Tab")
    await page.keyboard.type("Too late")
    await asyncio.sleep(2.2)  # updates leave the focus and the text alone
    for key in "Tab", "Enter":
        await page.keyboard.press(key)
    await expect(page.locator("#state")).to_have_text("completed")
    await expect(page.locator("#detail")).to_contain_text("denied this call. Too late")
    await expect(page.locator("#timeline")).to_be_focused()
    for key in "Home", "ArrowDown", "ArrowDown":
        await page.keyboard.press(key)
    await expect(page.locator("#detail")).to_contain_text("Blue kettle")
    await expect(page.locator("#graph .selected text")).to_have_text("execute_tools ×2")
    assert shop.refunded == []


async def test_a_fork_asks_again_and_leaves_the_original_alone(visit):
    shop = Shop()
    await shop.agent.resume("ticket-9", decisions={await shop.pause(): False})
    before = await shop.agent.sessions.entries("ticket-9")
    page = await visit(shop.agent)
    await rows(page).filter(has_text="denied").first.click()
    await expect(page.locator("#detail h2")).to_have_text("refund")
    await page.get_by_role("button", name="Fork from here").click()
    await expect(page.locator("#state")).to_have_text("forked")
    await expect(page.locator("#about a")).to_have_text("ticket-9")
    await page.get_by_role("button", name="Resume").click()
    await page.get_by_role("button", name="Approve refund").click()
    await expect(page.locator("#state")).to_have_text("completed")
    assert shop.refunded == [17]
    assert await shop.agent.sessions.entries("ticket-9") == before


async def test_a_question_is_answered(visit):
    class Question(FunctionTool):
        async def ask(self, arguments, context):
            return UserRequest("question", "Which colour?")

    model = MockClient([call("ask"), lambda request: request.messages[-1].tool_results[0].output])
    agent = AIAgent(model, model="mock:m", tools=[Question(lambda: "", name="ask")])
    with pytest.raises(RunPaused):
        await agent.run("Paint it", session="s")
    page = await visit(agent)
    await expect(page.locator("#pending")).to_contain_text("Which colour?")
    await page.get_by_label("Your answer").fill("Teal")
    await page.get_by_role("button", name="Answer ask").click()
    await expect(page.locator("#state")).to_have_text("completed")
    assert await agent.resume("s") == "Teal"


async def test_updates_are_live_and_a_store_alone_only_reads(visit):
    shop = Shop()
    page = await visit(shop.agent.sessions.store)
    await expect(page.locator("#none")).to_contain_text("no sessions yet")
    waiting = await shop.pause()
    await page.get_by_role("link", name="Refund order 17").click()
    await expect(page.locator("#pending")).to_contain_text("--agent")
    await expect(page.locator("main, aside").get_by_role("button")).to_have_count(0)
    await shop.agent.resume("ticket-9", decisions={waiting: True})
    await expect(rows(page).last).to_contain_text("Completed")
    await expect(page.locator("#sessions .badge")).to_have_text("completed")


async def test_hostile_text_stays_text(visit):
    markup = '<img src=x onerror="window.broken=1"><script>window.broken=1</script>'
    drawing = Attachment("image/svg+xml", b'<svg onload="window.broken=1"/>', name=markup)
    remote = Attachment("image/png", url="https://tracker.invalid/pixel.png")

    def echo(text: str) -> list:
        return [text, drawing, remote, Attachment("image/png", PIXEL)]

    @tool(needs_approval=True, name=markup)
    def risky(text: str, account: int) -> str:
        return text

    arguments = {"text": f"{markup}\u202egnp.exe", "account": 2**53 + 1}
    model = MockClient([[markup, call("echo", text=markup)], ToolCall("", markup, arguments)])
    agent = AIAgent(model, model="mock:m", tools=[echo, risky])
    with pytest.raises(RunPaused):
        await agent.run(f"{markup} \udc80", session=f"javascript:1//#?%20{markup}\udc80")
    page = await visit(agent)
    await expect(page.locator("#about")).to_contain_text(markup)
    await expect(page.locator("#pending h2")).to_contain_text(markup)
    await expect(page.locator("#pending pre")).to_contain_text("\\u202egnp.exe")
    await expect(page.locator("#pending pre")).to_contain_text("9007199254740993")
    await rows(page).nth(2).click()
    await expect(page.locator('pre[data-label="Result"]')).to_have_text(markup)
    await expect(page.locator("figure")).to_have_count(3)
    await expect(page.locator("img")).to_have_js_property("naturalWidth", 1)
    await expect(page.locator("script")).to_have_count(1)
    assert await page.evaluate("window.broken") is None


async def test_a_run_of_2000_steps_keeps_a_small_page(visit):
    def step(n: int) -> str:
        return f"result-{n}."

    model = MockClient([*[call("step", n=n) for n in range(1000)], "The end."])
    agent = AIAgent(model, model="mock:m", tools=[step], max_iterations=1001)
    await agent.run("Count", session="long")
    page = await visit(agent)
    await expect(page.locator("#detail")).to_contain_text("The end.")
    await expect(rows(page).last).to_have_attribute("aria-setsize", "2003")
    await expect(page.locator("#graph")).to_contain_text("execute_tools ×1,000")
    assert await page.locator("*").count() < 600
    await page.locator("#timeline").press("Home")
    await expect(rows(page).first).to_contain_text("Count")
    await page.locator("#timeline").evaluate("box => box.scrollTop = box.scrollHeight / 2")
    await expect(rows(page).filter(has_text="result-501.")).to_be_in_viewport()
    await page.get_by_label("Filter steps").fill("result-777.")
    await expect(rows(page)).to_have_count(1)
    await rows(page).click()
    await expect(page.locator("#detail")).to_contain_text('"n": 777')


async def test_a_graph_with_branches_and_loops_is_drawn_without_overlap(visit):
    laps = iter([True, False])
    strategy = AIAgentStrategy("review")
    for name in "draft", "style", "facts", "judge", "constructor":
        strategy.node(name, lambda session, value: "text")
    strategy.parallel("check", ["style", "facts"]).edge(START_NODE, "draft").edge("draft", "check")
    strategy.edge("check", "judge").edge("judge", "draft", lambda _: next(laps))
    strategy.edge("judge", "constructor", lambda _: False).edge("judge", FINISH_NODE)
    strategy.edge("constructor", "constructor", lambda _: False).edge("constructor", FINISH_NODE)
    agent = AIAgent(MockClient(), model="mock:m", strategy=strategy)
    await agent.run("Write", session="s")
    page = await visit(agent)
    await expect(page.locator("#graph .node")).to_have_count(8)
    await expect(page.locator("#graph .node:not(.visited) text")).to_have_text("constructor")
    await expect(page.locator("#graph")).to_contain_text("facts ×2")
    boxes = [await each.bounding_box() for each in await page.locator("#graph rect").all()]
    for a in boxes:
        beside = [b for b in boxes if b is not a and b["y"] == a["y"] and b["x"] >= a["x"]]
        assert all(a["x"] + a["width"] < b["x"] for b in beside)


async def test_the_token_is_asked_for_and_the_theme_follows_the_system(visit):
    await (shop := Shop()).pause()
    page = await visit(shop.agent, "dark", token="open-sesame")
    for token in "wrong", "open-sesame":
        await expect(page.locator("#sessions li")).to_have_count(0)
        await page.get_by_label("needs its token").fill(token)
        await page.keyboard.press("Enter")
    await expect(page.locator("#title")).to_have_text("Refund order 17")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 28)")
    await page.get_by_role("button", name="light and dark").click()
    await page.reload()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    await expect(page.locator("#title")).to_have_text("Refund order 17")
