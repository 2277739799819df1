"""What the page says of each kind of run, on a wide and a narrow screen, and by keyboard.

Set KOOG_SCREENSHOTS to a folder to get a picture of each view.
"""

import asyncio
import os
import re
import sys
from contextlib import suppress
from datetime import timedelta

import pytest
from playwright.async_api import expect

from koog import AIAgent, KoogError, Message, RunPaused, ToolContext, ToolError, Usage, tool
from koog.errors import RequestRejected
from koog_evals import evaluate
from koog_strategies import AgentTool
from koog_supervisor import Supervisor
from koog_testing import MockClient, call
from support.inspecting import Shop, rows
from support.reaching import Death

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.parametrize("width", [1280, 400]),
]

HANGS = """
import asyncio, sys
from koog import AIAgent
from koog_testing import MockClient, call

async def ship() -> str:
    print("in the tool", flush=True)
    await asyncio.sleep(600)

agent = AIAgent(MockClient([call("ship")]), model="mock:m", tools=[ship], store=sys.argv[1])
asyncio.run(agent.run("Ship it", session="s"))
"""


async def tab_to(page, target):
    await expect(target).to_be_visible()
    for _ in range(60):
        if await target.evaluate("element => element === document.activeElement"):
            return
        await page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


async def press(page, role, name):
    """Reach a control with Tab alone, and press Enter."""
    await tab_to(page, page.get_by_role(role, name=name).first)
    await page.keyboard.press("Enter")


async def choose(page, index):
    await tab_to(page, page.locator("#timeline"))
    for key in ["Home", *["ArrowDown"] * index]:
        await page.keyboard.press(key)


async def seen(target, text):
    await expect(target).to_contain_text(text)
    await expect(target).to_be_in_viewport()


async def fits(page, name):
    width = page.viewport_size["width"]
    if folder := os.environ.get("KOOG_SCREENSHOTS"):
        await page.screenshot(path=f"{folder}/{name}-{width}.png")
    assert await page.evaluate("document.documentElement.scrollWidth") <= width


def scripted(*replies, **options):
    return AIAgent(MockClient(list(replies)), **{"model": "mock:m", **options})


async def test_a_killed_run_is_told_from_a_live_one(visit, width, tmp_path):
    store = f"sqlite:///{tmp_path}/agent.db"
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HANGS, store, stdout=asyncio.subprocess.PIPE
    )
    async with scripted("Sorry.", tools=[tool(lambda: "", name="ship")], store=store) as agent:
        try:
            assert await child.stdout.readline()
            page = await visit(agent, width=width)
            await seen(page.locator("#state"), "running")
            await expect(page.locator("#resume")).to_be_hidden()
        finally:
            child.kill()
            await child.wait()
        await seen(page.locator("#state"), "crashed")
        await seen(page.locator("#problem"), "died before the run ended")
        await expect(rows(page).nth(2)).to_contain_text("interrupted")
        await fits(page, "crashed")
        await press(page, "button", "Resume")
        await seen(page.locator("#state"), "completed")
        await expect(rows(page).nth(2)).to_contain_text("unknown")
        await expect(rows(page).nth(2).locator(".time")).to_be_empty()
        await expect(rows(page).nth(3)).to_contain_text("Resumed after a crash")


async def test_a_model_call_has_its_request_its_cost_and_an_address(visit, width):
    reply = Message("assistant", ["Oslo."], usage=Usage(1000, 100), model="openai:gpt-4o")
    refusal = RequestRejected("The account is closed.")
    agent = scripted(reply, refusal, system_prompt="Be brief.", keep_requests=True)
    await agent.run("Capital of Norway?", session="a/b?c")
    with suppress(KoogError):
        await agent.run("And of Peru?", session="a/b?c")
    page = await visit(agent, width=width)
    await seen(page.locator("#problem"), "It failed in call_llm: The account is closed.")
    await choose(page, 1)
    await seen(page.locator("#detail dl"), "Cost$0.003500")  # $2.50 and $10 for a million
    await expect(page).to_have_url(re.compile(r"\?step=\d+$"))
    await page.reload()
    await expect(page.locator("#detail h2")).to_have_text("openai:gpt-4o")
    await tab_to(page, page.get_by_text("What the model was sent"))
    await page.keyboard.press("Enter")
    await expect(page.locator('pre[data-label="System"]')).to_have_text("Be brief.")
    await expect(page.locator('pre[data-label="User"]')).to_have_text("Capital of Norway?")
    await fits(page, "model")


async def test_a_search_finds_errors_and_raw_text_and_opens_on_the_match(visit, width):
    def look(where: str) -> dict:
        return {"log": "line " * 2000, "street": 'The "Main" one'}

    def order() -> str:
        raise ToolError("No such order.")

    agent = scripted(
        call("look", where="C:\\dock"), call("order"), "Hm.", "Hi.", tools=[look, order]
    )
    await agent.run("First", session="wanted")
    await agent.run("Second", session="other")
    page = await visit(agent, width=width)
    await expect(page.locator("#title")).to_have_text("Second")
    found = page.locator("#sessions a")
    for words, shown in ("error", "No such order."), ("C:\\dock", "dock"), ('"Main"', "Main"):
        await page.keyboard.press("/")
        await page.keyboard.press("Control+a")
        await page.keyboard.type(words)
        await expect(found).to_have_count(1)
        await expect(found).to_have_attribute("href", re.compile(f"wanted.*{words[-4:-1]}"))
        for key in "ArrowDown", "Enter":
            await page.keyboard.press(key)
        await seen(page.locator("#detail"), shown)
    await seen(page.locator("#detail mark"), "Main")
    await fits(page, "match")
    await page.get_by_label("Filter steps").fill('"main" ONE')
    await expect(rows(page)).to_have_text([re.compile("look")])
    await page.goto(page.url.split("#")[0] + "#/sessions")
    await page.get_by_label("Search sessions").fill("")
    await expect(found).to_have_count(2)
    await page.get_by_label("Status").select_option(label="Failed")
    await expect(found).to_have_text([re.compile("wanted")])


async def test_parallel_sub_agents_keep_their_steps_and_their_questions_apart(visit, width):
    both = asyncio.Barrier(2)

    async def think() -> str:
        await both.wait()
        return "Thought."

    def helper(name, *tools):
        asks = [tool(lambda: "", name=each, needs_approval=True) for each in tools]
        replies = call("think"), [call(each) for each in tools]
        return AgentTool(scripted(*replies, name=name, tools=[think, *asks]))

    helpers = [helper("billing", "refund", "credit"), helper("shipping", "resend")]
    agent = scripted([call("billing", task="Pay"), call("shipping", task="Send")], tools=helpers)
    with pytest.raises(RunPaused):
        await agent.run("Make it right", session="s")
    page = await visit(agent, width=width)
    await seen(page.locator("#asks"), "3 calls wait")
    cards = page.locator("#pending article")
    await expect(cards.filter(has_text="credit")).to_contain_text("asked by agent › billing")
    await expect(cards.filter(has_text="resend")).to_contain_text("asked by agent › shipping")
    await fits(page, "three")
    if width == 1280:
        await expect(cards.nth(2)).to_be_in_viewport(ratio=1)
    await choose(page, 8)
    names = " ".join(await rows(page).locator(".name").all_text_contents())
    lanes = re.findall("billing|shipping", names)
    assert lanes == sorted(lanes) and len(set(lanes)) == 2


async def test_an_old_session_that_runs_now_is_first(visit, width):
    entered, gate = asyncio.Event(), asyncio.Event()

    async def work() -> str:
        entered.set()
        await gate.wait()
        return ""

    agent = scripted(call("work"), *["Ok."] * 61, tools=[work])
    running = asyncio.create_task(agent.run("Long job", session="old"))
    await entered.wait()
    for number in range(60):
        await agent.run("Hi", session=f"new-{number}")
    page = await visit(agent, width=width, at="#/sessions")
    await seen(page.locator("#sessions li").first, "Long job")
    await fits(page, "list")
    gate.set()
    await running
    await seen(page.locator("#sessions li").first, "oldcompleted")


async def test_a_wrong_token_a_refusal_and_a_deleted_session_are_told(visit, width):
    await (shop := Shop()).pause()
    page = await visit(shop.agent, width=width, token="right")
    await expect(page.locator("#token")).to_be_focused()
    await page.keyboard.type("wrong\n")
    await seen(page.locator("#refused"), "not right")
    await page.keyboard.type("right\n")
    await press(page, "button", "Edit refund")
    await page.get_by_label("Arguments of refund").fill('{"order": "many"}')
    await press(page, "button", "Approve refund")
    await seen(page.locator("#alert"), "order")
    await choose(page, 2)
    await seen(page.locator("#detail"), "Blue kettle")
    await expect(page.locator("#alert")).to_be_in_viewport()
    await expect(page.locator("#close")).to_be_visible(visible=width == 400)
    await page.keyboard.press("Escape")
    await expect(page.locator("#close")).to_be_hidden()
    await shop.agent.sessions.delete("ticket-9")
    await seen(page.locator("#alert"), "no session")
    await expect(page.locator("main, aside").get_by_role("button")).to_have_count(0)


async def test_a_wait_an_inbox_a_background_call_and_a_rewind(visit, width):
    @tool(idempotent=True)
    async def collect(context: ToolContext) -> str:
        return str(await context.wait_for("paid", timeout=timedelta(days=3)))

    @tool(needs_approval=True, approver="staff", background=True, undo=lambda given, result: None)
    def refund(cents: int) -> str:
        return f"Refunded {cents}."

    replies = call("refund", cents=9), "Asked.", call("collect"), "Thanks.", "It is back."
    agent = scripted(*replies, tools=[collect, refund])
    await agent.run("Refund me", session="s")
    with pytest.raises(RunPaused):
        await agent.run("Bill me", session="s")
    await agent.sessions.send("s", "Any news?", at=timedelta(days=9))
    page = await visit(agent, width=width)
    await seen(page.locator("#state"), "waiting")
    await seen(page.locator("#standing"), "waits for the signal paid, until")
    await expect(page.locator("#inbox")).to_contain_text("Any news?")
    await expect(rows(page).filter(has_text="Wait for paid")).to_contain_text("waiting")
    await expect(page.locator("#pending")).to_contain_text("in the background · for staff")
    await fits(page, "waiting")
    await press(page, "button", "Approve refund")
    await expect(page.locator("#background")).to_contain_text("waits for a supervisor")
    await press(page, "link", re.compile("^refund$"))
    await seen(page.locator("#about"), "Background call of s")
    await agent.sessions.signal("s", "paid", 500)
    await Supervisor(agent).settle()
    await expect(rows(page).filter(has_text="Refunded 9.")).to_have_count(1)
    await page.go_back()
    await expect(rows(page).filter(has_text="Outcome of refund")).to_have_count(1)
    await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id, undo=True)
    await expect(rows(page).filter(has_text="Turns dropped: 3.")).to_have_count(1)
    await expect(rows(page).filter(has_text="It is back.")).to_contain_text("rewound")
    await fits(page, "rewound")


async def test_a_run_that_was_set_aside_says_why_and_can_be_resumed(visit, width):
    def die(request):
        raise Death

    agent = scripted(*[die] * 10, "Mended.")
    for input in ["Hi", *[None] * 9]:
        with pytest.raises(Death):
            await agent.run_turn(input, session="s", supervisor="")
    await Supervisor(agent).settle()
    page = await visit(agent, width=width)
    await seen(page.locator("#state"), "set aside")
    await seen(page.locator("#problem"), "died 10 times in a row")
    await press(page, "button", "Resume")
    await seen(page.locator("#state"), "completed")


async def test_the_queue_has_every_real_call_and_takes_edited_arguments(visit, width):
    shop = Shop()
    await shop.pause("first", 1)
    await shop.pause("second", 2)
    await Shop(name="eval:shop", store=shop.agent.sessions.store).pause("trial", 3)
    page = await visit(shop.agent, width=width, at="#/sessions")
    await press(page, "link", "Approvals 2")
    await expect(page.locator("#queue article a")).to_have_text(
        [re.compile("second"), re.compile("first")]
    )
    await press(page, "button", "Edit refund")
    await page.keyboard.press("Control+a")
    await page.keyboard.type('{"order": 9007199254740993')
    await press(page, "button", "Approve refund")
    await seen(page.locator("#alert"), "not JSON")
    await fits(page, "queue")
    await page.get_by_label("Arguments of refund").fill('{"order": 9007199254740993}')
    await press(page, "button", "Approve refund")
    await seen(page.locator("#queue-size"), "1 call waits")
    await press(page, "button", "Deny refund")
    await seen(page.locator("#queue-size"), "0 calls wait")
    assert shop.refunded == [2**53 + 1]


async def test_each_case_of_an_evaluation_opens_its_run(visit, width):
    old = AIAgent(MockClient(lambda _: "Oslo or Lima"), model="mock:old")
    new = AIAgent(MockClient(lambda _: "Oslo"), model="mock:new")
    cases = [
        {"input": "Capital of Norway?", "contains": "Oslo"},
        {"input": "Capital of Peru?", "contains": "Lima"},
    ]
    await evaluate(cases, new, against=old, store=new.sessions.store)
    page = await visit(new, width=width, at="#/sessions")
    await press(page, "link", "Evaluations")
    await tab_to(page, page.locator("#evaluation-list a"))
    await page.keyboard.press("Enter")
    await seen(page.locator("#verdict"), "within the noise: 0 better and 1 worse of 2 cases")
    await expect(page.locator("#cases a")).to_have_count(4)
    await fits(page, "evaluation")
    await page.keyboard.press("Tab")
    await page.keyboard.press("Space")
    await expect(page.locator("#cases .heading")).to_have_text(["2. Capital of Peru?worse"])
    await press(page, "link", "Case 2, against")
    await seen(page.locator("#title"), "Capital of Peru?")
    await expect(rows(page).nth(1)).to_contain_text("Oslo or Lima")
    await expect(page.get_by_role("button", name="Fork from here")).to_have_count(0)
    await press(page, "link", re.compile("^Evaluation$"))
    await seen(page.locator("#verdict"), "within the noise")
