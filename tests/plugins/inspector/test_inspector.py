import asyncio
import signal
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner
from starlette.applications import Starlette
from starlette.routing import Mount

from koog import AIAgent, ConfigError, ToolContext, default_host, tool
from koog.journal import Entry
from koog_cli import create_cli
from koog_inspector import Inspector
from koog_testing import MockClient, call
from support.inspecting import Shop, found, get, page, settled


async def write(store, session, *entries):
    claim = await store.claim(session)
    await claim.append([Entry(n, "r", "", *each) for n, each in enumerate(entries, 1)])
    await claim.release()


async def test_the_timeline_comes_in_changes_and_leaves_out_the_wait():
    shop = Shop()
    waiting, client = await shop.pause(), page(Inspector(shop.agent))
    first = await get(client, "session", key="ticket-9")
    assert [(each["kind"], each["status"]) for each in first["steps"]] == [
        ("input", ""),
        ("model", ""),
        ("tool", "ok"),
        ("model", ""),
        ("tool", "waiting"),
        ("end", "paused"),
    ]
    assert first["steps"][1]["usage"] == {"input_tokens": 120, "output_tokens": 15}
    after = first["session"]["entries"]
    assert (await get(client, "session", key="ticket-9", after=after))["steps"] == []

    await asyncio.sleep(0.05)
    await shop.agent.resume("ticket-9", decisions={waiting: True})
    second = await get(client, "session", key="ticket-9", after=after)
    refund, resumed, *_ = second["steps"]
    assert (refund["id"], refund["status"]) == (first["steps"][4]["id"], "ok")
    assert resumed["start"] == pytest.approx(first["runs"][0]["seconds"], abs=1e-4)
    detail = await get(client, "step", key="ticket-9", step=refund["id"])
    assert {each["label"]: each["text"] for each in detail["texts"]} == {
        "Arguments": '{\n  "order": 17\n}',
        "Decision": "Approved.",
        "Result": "Refunded order 17.",
    }
    taken = {(a, b): times for a, b, _, times in second["runs"][0]["edges"]}
    assert (taken["execute_tools", "send_results"], taken["call_llm", "__finish__"]) == (2, 0)


async def test_a_sub_agents_steps_are_shown_and_its_nodes_stay_out_of_the_graph():
    helper = AIAgent(MockClient(["inner answer"]), model="mock:inner")

    async def ask(context: ToolContext) -> str:
        return await helper.delegate(context, "inner task")

    agent = AIAgent(MockClient([call("ask"), "outer"]), model="mock:m", tools=[ask])
    await agent.run("go", session="s")
    shown = await get(page(Inspector(agent)), "session", key="s")
    assert "inner answer" in [each["preview"] for each in shown["steps"]]
    assert dict(shown["runs"][0]["visits"])["call_llm"] == 1


async def test_search_reads_ids_titles_and_results_and_goes_on_in_pages():
    shop = Shop()
    await shop.agent.resume("old", decisions={await shop.pause("old", 1): True})
    chat = shop.agent.replace(client=MockClient(lambda _: "hello"))
    for n in range(520):
        await chat.run("hi", session=f"chat-{n}")
    await shop.pause("new", 2)
    await write(shop.agent.sessions.store, "koog:http-run/x", ("server:ticket", 1.0, {}))
    client = page(Inspector(shop.agent))
    assert (await found(client))[:2] == ["new", "chat-519"]
    assert await found(client, search="CHAT-519 ") == ["chat-519"]
    assert await found(client, status="paused") == ["new"]
    recent = await get(client, "sessions", search="blue KETTLE")
    assert [each["id"] for each in recent["sessions"]] == ["new"]
    assert await found(client, search="blue KETTLE", cursor=recent["cursor"]) == ["old"]


async def test_a_damaged_session_is_named_and_spoils_no_other():
    await (shop := Shop()).pause()
    await write(shop.agent.sessions.store, "bad", ("from.the.future", 1.0, {}))
    client = page(Inspector(shop.agent))
    assert await found(client, status="unreadable") == ["bad"]
    assert await found(client, search="kettle") == ["ticket-9"]
    refused = await client.get("/api/session?key=bad")
    assert refused.status_code == 409 and "Upgrade koog-kernel" in refused.text


async def test_a_session_that_is_made_anew_is_read_anew():
    await (shop := Shop()).pause(order=1)
    client = page(Inspector(shop.agent))
    await get(client, "session", key="ticket-9")
    await shop.agent.sessions.delete("ticket-9")
    assert (await client.get("/api/session?key=ticket-9")).status_code == 404
    await shop.pause(order=2)
    assert (await get(client, "session", key="ticket-9"))["steps"][0]["preview"] == "Refund order 2"


async def test_a_huge_result_is_cut_and_says_so():
    agent = AIAgent(
        MockClient([call("big"), "ok"]), model="mock:m", tools=tool(lambda: "x" * 10**6, name="big")
    )
    await agent.run("go", session="s")
    client = page(Inspector(agent))
    step = (await get(client, "session", key="s"))["steps"][2]
    result = (await get(client, "step", key="s", step=step["id"]))["texts"][-1]
    assert len(step["preview"]) == 160
    assert (len(result["text"]), result["more"]) == (200_000, 800_000)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example"}, 421),
        ({}, 403),  # as a form sends it, without our header
    ],
)
async def test_other_sites_can_neither_read_nor_approve(headers, status):
    shop = Shop()
    waiting, client = await shop.pause(), page(Inspector(shop.agent), **headers)
    if not headers:
        del client.headers["X-Koog-Inspector"]
    assert (await client.get("/api/sessions")).status_code == status
    response = await client.post("/api/resume?key=ticket-9", json={waiting: True})
    assert response.status_code == status
    assert (await shop.agent.session("ticket-9")).status == "paused"


async def test_callers_see_only_their_own_sessions_and_bring_their_deps():
    seen = []
    shop = Shop(system_prompt=lambda deps: seen.append(deps))
    waiting = await shop.pause("ann/a")
    await shop.pause("bob/b")
    app = Inspector(
        shop.agent,
        token={"ann": "token-a", "bob": "token-b"},
        deps=lambda caller, metadata: (caller.id, metadata["title"]),
    )
    ann, bob = (page(app, Authorization=f"Bearer token-{each}") for each in "ab")
    assert (await page(app).get("/api/sessions")).status_code == 401
    assert "frame-ancestors 'none'" in (await page(app).get("/")).headers["content-security-policy"]
    assert await found(bob) == ["bob/b"]
    for name in "session", "step":
        assert (await bob.get(f"/api/{name}?key=ann/a&step=1")).status_code == 404
    for name in "resume", "fork":
        assert (await bob.post(f"/api/{name}?key=ann/a", json={waiting: True})).status_code == 404
    assert (await ann.post("/api/resume?key=ann/a", json={waiting: True})).status_code == 200
    await settled(shop.agent, "ann/a")
    assert (shop.refunded, seen[-1]) == ([17], ("ann", "Refund order 17"))


async def test_bad_requests_change_nothing_and_say_why(caplog):
    caplog.set_level("DEBUG", "koog")
    shop = Shop()
    waiting, client = await shop.pause(), page(Inspector(shop.agent))
    for name, body, status, words in [
        ("resume?key=ticket-9", "{", 400, "not JSON"),
        ("resume?key=ticket-9", f'{{"{waiting}": "yes"}}', 400, "boolean"),
        ("resume?key=ticket-9", '{"other": true}', 409, "No pending call"),
        ("fork?key=ticket-9&checkpoint=1", "", 409, "no checkpoint 1"),
        ("fork?key=ticket-9&checkpoint=x", "", 400, "whole number"),
        ("fork?key=%25ff", "", 404, "no such session"),
    ]:
        response = await client.post(f"/api/{name}", content=body)
        assert (response.status_code, words in response.text) == (status, True), response.text

    def deps(caller, metadata):
        raise RuntimeError("password hunter2")

    approve = {"url": "/api/resume?key=ticket-9", "json": {waiting: True}}
    failed = await page(Inspector(shop.agent, deps=deps)).post(**approve)
    assert failed.status_code == 500 and "hunter2" not in failed.text and "hunter2" in caplog.text
    assert "--agent" in (await page(Inspector(shop.agent.sessions.store)).post(**approve)).text
    assert (await shop.agent.session("ticket-9")).status == "paused"


async def test_closing_stops_a_resumed_run_where_it_can_go_on():
    shop = Shop()
    waiting, gate = await shop.pause(), asyncio.Event()

    async def refund(order: int) -> str:
        await gate.wait()
        return "Slowly."

    inspector = Inspector(shop.agent.replace(tools=[refund]))
    await page(inspector).post("/api/resume?key=ticket-9", json={waiting: True})
    asyncio.get_running_loop().call_later(0.05, gate.set)
    await inspector.aclose()
    assert (await shop.agent.session("ticket-9")).status == "stopped"
    assert await shop.agent.resume("ticket-9") == "Done: Slowly."


async def test_it_can_be_mounted():
    await (shop := Shop()).pause()
    site = Starlette(routes=[Mount("/inspect", Inspector(shop.agent, token="t"))])
    client = page(site, "http://localhost/inspect")
    assert "Koog inspector" in (await client.get("/")).text
    assert (await client.get("/main.js")).headers["content-type"].startswith("text/javascript")
    client.headers["Authorization"] = "Bearer t"
    assert await found(client) == ["ticket-9"]


async def test_other_addresses_need_a_token():
    with pytest.raises(ConfigError, match="Set a token"):
        await Inspector("memory:").serve(address="0.0.0.0")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "Name a store"), (["agent.db"], "sqlite:///"), (["-a", "agent.toml"], "in memory")],
)
def test_the_command_explains_what_it_needs(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.toml").write_text('model = "openai:gpt-5-mini"')
    result = CliRunner().invoke(create_cli(default_host()), ["inspect", *arguments])
    assert result.exit_code and words in result.output


@pytest.mark.parametrize(
    "arguments",
    [["sqlite:///agnet.db"], ["-a", "agent.toml"], ["-a", "agent.toml", "sqlite:///agnet.db"]],
)
def test_the_command_reports_a_store_that_is_not_there(arguments, tmp_path):
    (tmp_path / "agent.toml").write_text('model = "ollama:m"\nstore = "sqlite:///agent.db"')
    command = [sys.executable, "-m", "koog_cli", "inspect", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert done.returncode and "There is no SQLite file at" in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["agent.toml"]


async def test_the_command_serves_a_store_until_it_is_told_to_end(tmp_path):
    store = f"sqlite:///{tmp_path}/agent.db"
    async with (shop := Shop(store=store)).agent:
        await shop.pause()
    command = [sys.executable, "-m", "koog_cli", "inspect", store]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            async with httpx.AsyncClient(base_url=url, headers={"X-Koog-Inspector": "1"}) as client:
                assert await found(client) == ["ticket-9"]
            process.send_signal(signal.SIGTERM)
            assert process.wait(20) == 0
        finally:
            process.kill()


async def test_rewound_steps_are_marked_in_a_page_that_is_already_open():
    agent = AIAgent(MockClient(["First.", "Second."]), model="mock:m", keep_requests=True)
    client = page(Inspector(agent))
    await agent.run("hi", session="s")
    after = (await get(client, "session", key="s"))["session"]["entries"]
    await agent.rewind("s", before=(await agent.sessions.history("s"))[-1].id)
    await agent.resume("s")
    changes = await get(client, "session", key="s", after=after)
    replies = [(s["preview"], s["status"]) for s in changes["steps"] if s["kind"] == "model"]
    assert replies == [("First.", "rewound"), ("Second.", "")]
    assert [s["status"] for s in changes["steps"] if s["kind"] == "end"] == ["completed"]
    assert {count for _, count in changes["runs"][0]["visits"]} == {1}
    assert not {"request", "kept"} & {s["title"] for s in changes["steps"]}


async def test_a_reply_that_was_cut_short_shows_its_text():
    agent = AIAgent(MockClient([]), model="mock:m")
    start = "run.start", {"model": "mock:m", "input": "hi", "strategy": "s"}
    entries = [start, ("model.cut", {"text": "Hel"}), ("withhold", {})]
    await write(agent.sessions.store, "s", *[(type, 1.0, data) for type, data in entries])
    _, cut, withheld = (await get(page(Inspector(agent)), "session", key="s"))["steps"]
    assert (cut["preview"], cut["status"]) == ("Hel", "cancelled")
    assert withheld["title"] == "Refused content withheld"


async def test_the_list_reads_no_journal(monkeypatch):
    shop = Shop()
    await shop.pause()
    monkeypatch.setattr(shop.agent.sessions.store, "read", None)
    client = page(Inspector(shop.agent))
    assert await found(client) == await found(client, status="paused") == ["ticket-9"]
