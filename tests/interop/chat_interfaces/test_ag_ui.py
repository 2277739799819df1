"""koog-agui, driven by `@ag-ui/client`."""

from koog_agui import AguiEndpoint
from support.programs import free_port
from support.serving import eventually, koog_serve, write_agent

ENDPOINT = AguiEndpoint
APPROVE = """
const answer = ({id}, n) => ({interruptId: id, status: "resolved", payload: {approved: n === 0}});
await client.runAgent({resume: client.pendingInterrupts.map(answer)})
"""


def gist(messages):
    def of(message):
        calls = [f"{call['function']['name']}()" for call in message.get("toolCalls", ())]
        return " ".join(filter(None, [f"{message['role']}:", message.get("content"), *calls]))

    return [of(each) for each in messages]


async def shows_the_journal(page):
    stored = await page("return stored()")
    assert gist(page.messages) == gist(stored)
    return gist(stored)


async def test_an_approval_and_a_run_outlive_the_server(tmp_path, connect):
    serve = [write_agent(tmp_path), "--protocol", "ag-ui", "--port", str(free_port())]
    with koog_serve(*serve) as (_, url):
        page = await connect("ag-ui", url)
        await page("await say('refund')")
        assert page.heard[-1]["outcome"]["type"] == "interrupt"
    with koog_serve(*serve):
        await page(APPROVE)
        assert (await shows_the_journal(page))[-2:] == ["tool: refunded", "assistant: It was ok."]
        await page("globalThis.running = say('pay 17').catch(() => {}); await shows('wait')")
        await eventually((tmp_path / "waiting.txt").exists)
    await page("await running")
    with koog_serve(*serve):
        await page("heard.length = 0; running = client.runAgent(); await until(() => heard[1])")
        (tmp_path / "open").touch()
        await page("await running")
        assert (await shows_the_journal(page))[4:] == [
            "user: pay 17",
            "assistant: Paying now. pay()",
            "tool: paid",
            "assistant: wait()",
            "tool: open",
            "assistant: It was ok.",
        ]
    assert (tmp_path / "paid.txt").read_text() == "17\n"


async def test_reasoning_sources_files_tools_and_data(page):
    await page("await say('think'); await say('look'); await say('broken')")
    assert (await shows_the_journal(page))[1:3] == ["reasoning: Let me see.", "assistant: Yes."]
    assert [e["name"] for e in page.heard if e["type"] == "CUSTOM"] == ["citation", "progress"]

    source = {"type": "data", "mimeType": "text/plain", "value": "aGk="}
    file = {"type": "document", "source": source, "metadata": {"filename": "a"}}
    content = [{"type": "text", "text": "read"}, file]
    await page(f"await say({content}); open(); await client.runAgent()")
    assert page.messages[-2]["content"] == content
    assert page.messages[-1]["content"].endswith("[a: hi]")


async def test_calls_are_decided_after_a_reload_and_one_is_the_pages_own(page, clerk):
    await page("await say('both'); open(); await client.runAgent()")
    await page(APPROVE)
    assert clerk.ran == ["refund 1"]
    await page("await say('locate')")
    [id] = page.heard[-1]["outcome"]["pendingToolCallIds"]
    result = {"id": "r", "role": "tool", "toolCallId": id, "content": "Oslo"}
    await page(f"client.addMessage({result}); await client.runAgent()")
    assert (await shows_the_journal(page))[-2:] == ["tool: Oslo", "assistant: It was Oslo."]


async def test_a_user_may_move_on_from_an_interrupt(page, clerk):
    await page("await say('refund')")
    resume = [{"interruptId": page.heard[-1]["outcome"]["interrupts"][0]["id"]}]
    resume[0]["status"] = "cancelled"
    await page(f"await say('hello', {{resume: {resume}}})")
    assert (gist(page.messages)[-1], clerk.ran) == ("assistant: Reply 2 to hello", [])


async def test_rejoin_stop_regenerate_and_edit(page, clerk):
    await page("const run = say('long'); await shows('halfway'); client.abortRun(); await run")
    await page("open(); const run = client.runAgent(); await shows('halfway'); cancel(); await run")
    assert page.heard[-1]["outcome"] == {"type": "cancelled"}
    assert (await shows_the_journal(page))[-1] == "assistant: This is halfway "

    clerk.gate.set()
    again = "client.setMessages(client.messages.slice(0, 1)); await client.runAgent"
    await page(again + "({forwardedProps: {regenerate: true}})")
    await page(again + "()")  # a retry, which costs nothing
    assert (await shows_the_journal(page))[-1] == "assistant: This is halfway and this is the end."
    assert (clerk.ran, len(clerk.model.requests)) == (["look"], 3)

    await page("client.messages[0].content = 'anew';" + again + "({forwardedProps: {edit: true}})")
    assert await shows_the_journal(page) == ["user: anew", "assistant: Reply 4 to anew"]
