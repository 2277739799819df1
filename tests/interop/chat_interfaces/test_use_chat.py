"""koog-vercel, driven by the `ai` package."""

from koog_vercel import VercelEndpoint
from support.programs import free_port
from support.serving import eventually, koog_serve, write_agent

ENDPOINT = VercelEndpoint
APPROVE = """
for (const part of client.lastMessage.parts.filter((p) => p.state === "approval-requested"))
  await client.addToolApprovalResponse({ id: part.approval.id, approved: part.input.order !== 2 });
await shows("It was"); await until(() => client.status === "ready")
"""


def gist(messages):
    def of(part):
        return part.get("text") or " ".join(filter(None, [part["type"], part.get("state")]))

    return [[of(p) for p in each["parts"] if p["type"] != "step-start"] for each in messages]


async def shows_the_journal(page):
    stored = await page("return validate(await stored())")
    assert page.error is None
    assert gist(page.messages) == gist(stored)
    assert page.messages[-1]["id"] == stored[-1]["id"]
    return gist(stored)


async def test_an_approval_and_a_run_outlive_the_server(tmp_path, connect):
    serve = [write_agent(tmp_path), "--protocol", "vercel", "--port", str(free_port())]
    with koog_serve(*serve) as (_, url):
        page = await connect("vercel", url)
        await page("await say('refund')")
        assert await shows_the_journal(page) == [["refund"], ["tool-refund approval-requested"]]
    with koog_serve(*serve):
        await page(APPROVE)
        assert gist(page.messages)[-1] == ["tool-refund output-available", "It was ok."]
        await page("say('pay 17'); await shows('tool-wait')")
        await eventually((tmp_path / "waiting.txt").exists)
    await page("await until(() => client.status === 'error')")
    with koog_serve(*serve):
        await page("client.resumeStream(); await until(() => client.status === 'streaming')")
        (tmp_path / "open").touch()
        await page("await until(() => client.status === 'ready')")
        calls = ["tool-pay output-available", "tool-wait output-available"]
        assert (await shows_the_journal(page))[-1] == ["Paying now.", *calls, "It was ok."]
    assert (tmp_path / "paid.txt").read_text() == "17\n"


async def test_reasoning_sources_files_tools_and_data(page):
    file = {"type": "file", "mediaType": "text/plain", "filename": "a"}
    file["url"] = "data:text/plain;base64,aGk="
    await page("await say('think'); await say('look'); await say('broken')")
    await page(f"await say('read', {{files: [{file}]}})")
    assert (await shows_the_journal(page))[1::2] == [
        ["Let me see.", "Yes.", "source-url"],
        ["One moment.", "tool-look output-available", "It was ok."],
        ["One moment.", "tool-broken output-error", "It was error."],
        ["Reply 6 to read [a: hi]"],
    ]
    assert page.messages[3]["parts"][2]["output"] == {"card": "4242"}
    assert page.heard == [{"type": "data-progress", "data": {"step": 1}, "transient": True}]


async def test_calls_are_decided_after_a_reload_and_one_is_the_pages_own(page, clerk):
    await page("await say('both'); open(await stored())")
    await page(APPROVE)
    assert clerk.ran == ["refund 1"]
    await page("await say('locate')")
    assert [each["toolName"] for each in page.heard] == ["locate"]
    await page("""
        const [{toolCallId}] = heard;
        await client.addToolOutput({tool: "locate", toolCallId, output: "Oslo"});
        await shows("It was Oslo."); await until(() => client.status === "ready")""")
    assert (await shows_the_journal(page))[1::2] == [
        ["tool-refund output-available", "tool-refund output-denied", "It was denied."],
        ["tool-locate output-available", "It was Oslo."],
    ]


async def test_rejoin_stop_regenerate_and_edit(page, clerk):
    await page("say('long'); await shows('halfway'); await client.stop(); open(await stored())")
    await page("client.resumeStream(); await shows('halfway'); await cancel()")
    await page("await until(() => client.status === 'ready')")
    steps = ["One moment.", "tool-look output-available"]
    assert await shows_the_journal(page) == [["long"], [*steps, "This is halfway "]]

    clerk.gate.set()
    await page("await client.regenerate(); await say('one'); await client.regenerate()")
    assert (await shows_the_journal(page))[1::2] == [
        [*steps, "This is halfway and this is the end."],
        ["Reply 5 to one"],
    ]
    assert clerk.ran == ["look"]

    for text in "two", "one":
        await page(f"await say('{text}', {{messageId: client.messages[2].id}})")
        assert clerk.heard() == ["long", text]
    await page("await client.regenerate({messageId: client.messages[1].id})")
    assert len(await shows_the_journal(page)) == 2
    await page("await say('anew', {messageId: client.messages[0].id})")
    assert await shows_the_journal(page) == [["anew"], ["Reply 9 to anew"]]


async def test_a_failure_is_shown_and_retried(page, clerk):
    await page("await say('crash')")
    assert "log says why" in page.error
    clerk.gate.set()
    await page("await client.regenerate()")
    assert await shows_the_journal(page) == [["crash"], ["Reply 2 to crash"]]
