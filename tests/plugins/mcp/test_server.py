"""The official client uses our server, in both eras of the protocol."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Mount

from koog import AIAgent, Attachment, ConfigError, ToolContext, ToolError, ToolRegistry, tool
from koog.tools import FunctionTool, UserRequest
from koog_mcp import McpClient, McpError, McpServer
from koog_server import Guard, Listener
from koog_testing import MockClient, call

eras = pytest.mark.parametrize("mode", ["legacy", "auto"])
TOKENS = {"ann": "token-a", "bob": "token-b"}
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@tool(idempotent=True)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@pytest.fixture
def refund():
    @tool(needs_approval=lambda order: order > 10)
    def refund(order: int) -> str:
        refund.done.append(order)
        return f"refunded {order}"

    refund.done = []
    return refund


@asynccontextmanager
async def listening(app, port=0):
    ready = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(Listener(app, port=port, on_ready=ready.set_result).serve())
    try:
        yield await ready
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def official(url, token=None, **options):
    async with (
        httpx2.AsyncClient(headers=token and {"Authorization": f"Bearer {token}"}) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


@asynccontextmanager
async def connected(server, **options):
    async with listening(server.asgi()) as url, official(url, **options) as client:
        yield client


def user(action, **content):
    async def answer(context, params):
        answer.asked.append(params.message)
        return types.ElicitResult(action=action, content=content or None)

    answer.asked = []
    return answer


def said(result):
    return result.content[0].text


def clerk(refund, *orders):
    def reply(request):
        if results := [each for m in request.messages for each in m.tool_results]:
            return " / ".join(each.output for each in results)
        return [call("refund", order=order) for order in orders]

    return AIAgent(MockClient(reply), model="mock:m", tools=[refund], name="Shop clerk")


@eras
async def test_tools_are_listed_checked_and_called(mode):
    def stock(sku: str) -> dict[str, int]:
        return {sku: 3}

    def label() -> list:
        return ["bad \udc80 name", Attachment("image/png", b"png")]

    async with connected(McpServer(ToolRegistry([add, stock, label])), mode=mode) as client:
        first = (await client.list_tools()).tools[0]
        assert (first.name, first.input_schema) == ("add", add.descriptor.schema)
        assert first.annotations.idempotent_hint
        assert said(await client.call_tool("add", {"a": 2, "b": 3})) == "5"
        assert (await client.call_tool("stock", {"sku": "x"})).structured_content == {"x": 3}
        text, image = (await client.call_tool("label")).content
        assert (text.text, image.data) == ("bad ? name", "cG5n")
        wrong = await client.call_tool("add", {"a": "2"})
        assert wrong.is_error and "b is required" in said(wrong) and "integer" in said(wrong)
        with pytest.raises(MCPError, match="no tool 'sub'") as caught:
            await client.call_tool("sub")
        assert caught.value.code == -32602


async def test_exception_text_stays_in_the_debug_log(caplog):
    caplog.set_level("DEBUG", "koog.mcp")

    def leak():
        raise RuntimeError("password hunter2")

    def polite():
        raise ToolError("No such order.")

    @tool(timeout=0.01)
    async def slow():
        await asyncio.sleep(10)

    async with McpClient(McpServer([leak, polite, slow])) as client:
        hidden, shown, late = [await client.call_tool(name) for name in ("leak", "polite", "slow")]
    assert hidden["isError"] and "hunter2" not in str(hidden)
    assert hidden["content"][0]["text"][-9:-1] in caplog.text and "hunter2" in caplog.text
    assert shown["content"][0]["text"] == "No such order."
    assert "timed out" in late["content"][0]["text"]


@eras
@pytest.mark.parametrize("failing", ["model", "tool", "deps"])
async def test_the_log_quotes_no_prompt_above_debug(caplog, mode, failing):
    caplog.set_level("INFO")
    prompt = "my diagnosis"

    def fail(*given):
        raise RuntimeError(f"cannot handle {prompt}")

    def agent(message: str):
        fail()

    served = [agent] if failing == "tool" else AIAgent(MockClient(fail), model="mock:m")
    server = McpServer(served, deps=fail if failing == "deps" else None)
    async with connected(server, mode=mode) as client:
        result = await client.call_tool("agent", {"message": prompt})
    assert said(result)[-9:-1] in caplog.text and "RuntimeError" in caplog.text
    assert prompt not in caplog.text


@eras
@pytest.mark.parametrize(
    ("person", "runs"),
    [
        (None, False),
        (user("accept", approve=True), True),
        (user("accept", approve=False), False),
        (user("accept", approve="yes"), False),
        (user("decline"), False),
        (user("cancel"), False),
    ],
)
async def test_a_tool_runs_only_on_a_clear_yes(refund, mode, person, runs):
    async with connected(McpServer([refund]), mode=mode, elicitation_callback=person) as client:
        assert not (await client.call_tool("refund", {"order": 1})).is_error
        result = await client.call_tool("refund", {"order": 17})
    assert (result.is_error, refund.done) == (not runs, [1, 17] if runs else [1])
    assert person is None or person.asked[-1] == 'Run refund with {"order": 17}?'


async def test_an_approval_does_not_carry_over_to_other_arguments(refund):
    async with connected(McpServer([refund]), elicitation_callback=user("decline")) as client:
        asked = await client.session.call_tool("refund", {"order": 17}, allow_input_required=True)
        yes = types.ElicitResult(action="accept", content={"approve": True})
        answers = dict.fromkeys(asked.input_requests, yes)
        assert (await client.call_tool("refund", {"order": 99}, input_responses=answers)).is_error
    assert refund.done == []


@eras
async def test_a_tool_that_overrides_ask_gets_the_answer_instead_of_running(mode):
    class Question(FunctionTool):
        async def ask(self, arguments, context):
            return UserRequest("question", "Which colour?")

    server = McpServer([Question(lambda: "ran", name="colour")])
    person = user("accept", answer="blue")
    async with connected(server, mode=mode, elicitation_callback=person) as client:
        assert said(await client.call_tool("colour")) == "blue"


@eras
async def test_an_agent_is_one_tool_whose_calls_the_user_decides(refund, mode):
    async def person(context, params):
        return types.ElicitResult(action="accept", content={"approve": "17" in params.message})

    agent = clerk(refund, 17, 18)
    async with connected(McpServer(agent), mode=mode, elicitation_callback=person) as client:
        assert [each.name for each in (await client.list_tools()).tools] == ["Shop_clerk"]
        result = await client.call_tool("Shop_clerk", {"message": "refund both"})
    assert said(result) == "refunded 17 / The user denied this call."
    assert refund.done == [17]
    assert not (await agent.sessions.list()).sessions


async def test_without_asking_the_client_an_agent_stays_paused_for_its_operator(refund):
    agent, person = clerk(refund, 17), user("accept", approve=True)
    async with connected(McpServer(agent, ask_client=False), elicitation_callback=person) as client:
        paused = await client.call_tool("Shop_clerk", {"message": "refund"})
        (info,) = (await agent.sessions.list()).sessions
        assert paused.is_error and info.id in said(paused)
        assert refund.done == person.asked == []
        await agent.resume(info.id, decisions={(await agent.session(info.id)).pending[0].id: True})
        answer = await client.call_tool("Shop_clerk", {"message": "", "session": info.id})
    assert (said(answer), refund.done) == ("refunded 17", [17])


async def test_a_new_message_is_not_answered_with_a_paused_runs_answer(refund):
    async with listening(McpServer(clerk(refund, 17)).asgi()) as url:
        for person in None, user("accept", approve=True):
            async with official(url, elicitation_callback=person) as client:
                result = await client.call_tool("Shop_clerk", {"message": "hi", "session": "s"})
                assert "waits for a person's decision on refund" in said(result)
    assert refund.done == []


@eras
async def test_callers_have_their_own_sessions_and_deps(mode):
    model = MockClient(lambda request: " ".join(each.text for each in request.messages))
    agent = AIAgent(model, model="mock:m", system_prompt=lambda deps: deps)
    app = McpServer(agent, deps=lambda caller, metadata: caller.id.upper()).asgi(token=TOKENS)
    async with (
        listening(app) as url,
        official(url, "token-a", mode=mode) as ann,
        official(url, "token-b", mode=mode) as bob,
    ):
        await ann.call_tool("agent", {"message": "secret", "session": "s"})
        assert said(await bob.call_tool("agent", {"message": "hi", "session": "s"})) == "BOB hi"
        peek = await bob.call_tool("agent", {"message": "", "session": "ann/s"})
        assert said(peek).startswith("A session's name has no slash")
        assert "secret" in said(await ann.call_tool("agent", {"message": "and?", "session": "s"}))


async def test_the_guard_stands_in_front_and_an_mcp_session_has_one_owner():
    app = McpServer([add]).asgi(token=TOKENS, max_body=2000)
    async with listening(app) as url, httpx2.AsyncClient(base_url=url) as http:

        def post(body, token="token-a", **headers):
            usual = {"Accept": "application/json, text/event-stream"}
            usual["Authorization"] = f"Bearer {token}"
            return http.post("/mcp", json=body, headers=usual | headers)

        assert (await post(HELLO, "wrong")).status_code == 401
        assert (await post(HELLO, Host="other.example")).status_code == 421
        assert (await post(HELLO, Origin="https://other.example")).status_code == 403
        assert (await post({**HELLO, "id": "x" * 2000})).status_code == 413
        session = {"mcp-session-id": (await post(HELLO)).headers["mcp-session-id"]}
        ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
        assert (await post(ping, "token-b", **session)).status_code == 404
        assert (await post(ping, **session)).status_code == 200


@pytest.mark.parametrize(
    ("items", "status"),
    [("[" + "[]," * 600 + "[]]", 413), ("[" * 200 + "]" * 200, 400)],
    ids=["wide", "deep"],
)
async def test_a_body_with_too_many_values_or_levels_is_refused(items, status):
    params = f'{{"name":"add","arguments":{{"a":{items}}}}}'
    body = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'
    app = McpServer([add]).asgi(max_values=500)
    async with listening(app) as url, httpx2.AsyncClient() as http:
        response = await http.post(f"{url}/mcp", content=body)
    assert response.status_code == status
    assert ("max_values" if status == 413 else "128 levels") in response.text


async def test_other_addresses_need_authentication():
    with pytest.raises(ConfigError, match="Set a token"):
        await McpServer([add]).serve(address="0.0.0.0", port=0)


@eras
async def test_calls_are_limited_and_a_cancelled_one_frees_its_place(mode):
    started, ended = asyncio.Event(), asyncio.Event()

    async def wait():
        started.set()
        try:
            await asyncio.sleep(60)
        finally:
            ended.set()

    async with connected(McpServer([wait, add], max_calls=1), mode=mode) as client:
        waiting = asyncio.create_task(client.call_tool("wait"))
        await started.wait()
        assert "busy" in said(await client.call_tool("add", {"a": 1, "b": 1}))
        waiting.cancel()
        await asyncio.wait_for(ended.wait(), 10)
        assert said(await client.call_tool("add", {"a": 1, "b": 1})) == "2"


async def test_our_client_hears_progress_and_big_results_from_a_mounted_server():
    def work(context: ToolContext) -> str:
        for done in 1, 2:
            context.emit("progress", {"progress": done, "total": 2})
        return "x" * 2_000_000

    site, events = Starlette(routes=[Mount("/tools", McpServer([work]).asgi())]), []
    async with listening(Guard(site)) as url:
        model, source = MockClient([call("work"), "done"]), McpClient(url=f"{url}/tools")
        async with AIAgent(model, model="mock:m", tools=source, events=events.append) as agent:
            await agent.run("go")
    assert [e.data["progress"] for e in events if hasattr(e, "label")] == [1, 2]
    assert [len(e.result.output) for e in events if hasattr(e, "is_error")] == [2_000_000]


async def test_our_client_explains_http_failures_and_outlives_a_restart():
    app = McpServer([add]).asgi(token="right-token")
    async with listening(app) as url:
        with pytest.raises(McpError, match="HTTP 401.*Check headers or auth"):
            await McpClient(url=f"{url}/mcp", headers={"Authorization": "Bearer no"}).tools()
        headers = {"Authorization": "Bearer right-token\n"}
        with pytest.raises(McpError, match="HTTP 404.*Check the url's path"):
            await McpClient(url=f"{url}/other", headers=headers).tools()
        client = McpClient(url=f"{url}/mcp", headers=headers)
        await client.tools()
    port = int(url.rpartition(":")[2])
    with socket.socket() as held:  # ours, and not listening
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", port))
        with pytest.raises(McpError, match="out of reach.*that it is up"):
            await client.tools()
    async with listening(app, port), client:
        assert (await client.call_tool("add", {"a": 1, "b": 2}))["content"][0]["text"] == "3"


async def test_handle_answers_one_request():
    server = McpServer([add], name="sums")
    params = {"name": "add", "arguments": {"a": 2, "b": 3}}
    request = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
    response = await server.handle(request)
    assert (response["id"], response["result"]["content"][0]["text"]) == (7, "5")
    assert (await server.handle(HELLO))["result"]["serverInfo"]["name"] == "sums"
    assert (await server.handle({**request, "method": "nope"}))["error"]["code"] == -32601
    assert (await server.handle({"id": 1}))["error"]["code"] == -32600
    assert await server.handle({"jsonrpc": "2.0", "method": "notifications/initialized"}) is None
