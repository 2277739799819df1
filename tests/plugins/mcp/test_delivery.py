"""A call over HTTP is sent again only with proof that the server never had it."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

import support
from koog import AIAgent, ConfigError
from koog.prompt import ToolOutcome
from koog_mcp import McpClient, McpError
from koog_server import Guard, Listener
from koog_testing import MockClient, call
from support.mcp_peer import definition
from support.programs import free_port

TILL = Path(support.__file__).with_name("mcp_till.py")


async def charge(client):
    agent = AIAgent(MockClient([call("charge"), "done"]), model="mock:m", tools=client)
    await agent.run("go", session="s")
    (result,) = [r for each in (await agent.session("s")).messages for r in each.tool_results]
    return result


@asynccontextmanager
async def till(*arguments):
    process = await asyncio.create_subprocess_exec(
        sys.executable, TILL, *map(str, arguments), stderr=asyncio.subprocess.PIPE
    )
    try:
        while b"Uvicorn running" not in (line := await process.stderr.readline()):
            assert line, "The server did not start."
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.mark.parametrize("mode", ["stateless", "stateful", "modern", "sse"])
async def test_an_sdk_server_that_dies_in_the_call_charges_once(tmp_path, mode):
    port = free_port()
    ledger = tmp_path / "ledger"
    is_back = asyncio.Event()

    class UntilBack(httpx2.Auth):
        """Holds whatever is posted after the charge, so that it finds the server up again."""

        async def async_auth_flow(self, request):
            if request.method == "POST" and ledger.exists():
                await is_back.wait()
            yield request

    url = f"http://127.0.0.1:{port}/mcp"
    async with McpClient(url=url, sse=mode == "sse", auth=UntilBack(), timeout=30) as client:
        async with till(port, ledger, mode) as process:
            charging = asyncio.create_task(charge(client))
            dying = asyncio.create_task(process.wait())
            await asyncio.wait([charging, dying], return_when=asyncio.FIRST_COMPLETED)
            assert ledger.exists(), charging.result()
            await dying
        async with till(port, ledger, mode):
            is_back.set()
            result = await charging
            assert ledger.read_text() == "charged\n"
            assert result.outcome is ToolOutcome.UNKNOWN
            assert (await charge(client)).output == "charged"


class Peer:
    """A server whose first call gets `first`, a function of the request's id."""

    def __init__(self, first=None):
        self.first = first
        self.calls = 0
        self.hosts = set()
        self.has_session = False

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await (await self.answer(Request(scope, receive)))(scope, receive, send)

    async def answer(self, request):
        self.hosts.add(request.headers["host"])
        if request.method != "POST":
            return Response(status_code=405)
        message = await request.json()
        method = message["method"]
        if "id" not in message:
            return Response(status_code=202)
        if method == "initialize":
            self.has_session = True
            about = {"capabilities": {}, "serverInfo": {"name": "peer", "version": "1"}}
            return reply(message["id"], result={"protocolVersion": "2025-06-18", **about})
        if not self.has_session:
            return Response(status_code=400)
        if method == "tools/call":
            self.calls += 1
            if self.calls == 1 and self.first:
                return self.first(message["id"])
            return reply(message["id"], result={"content": [{"type": "text", "text": "charged"}]})
        listing = {"tools": [definition("charge")]}
        return reply(message["id"], result=listing if method == "tools/list" else {})


def reply(id, status=200, **answer):
    return JSONResponse({"jsonrpc": "2.0", "id": id, **answer}, status, {"mcp-session-id": "1"})


def failure(code, message, status=200):
    return lambda id: reply(id, status, error={"code": code, "message": message})


def stream(text):
    return lambda id: StreamingResponse(iter([text]), media_type="text/event-stream")


@asynccontextmanager
async def listening(app):
    ready = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(
        Listener(
            Guard(app, allowed_hosts=["till.invalid"]), port=0, on_ready=ready.set_result
        ).serve()
    )
    try:
        yield await ready
    finally:
        task.cancel()
        await asyncio.wait([task])


NO_ANSWER = {
    "bad gateway": lambda id: Response(status_code=502),
    "gateway timeout": lambda id: Response(status_code=504),
    "crash": failure(-32603, "Internal error", 500),
    "shutdown": failure(-32000, "Connection closed"),
    "relayed timeout": failure(-32001, "Request timed out"),
    "accepted": lambda id: Response(status_code=202),
    "see other": lambda id: Response(status_code=303, headers={"location": "/done"}),
    "a page": lambda id: Response("<p>Hello</p>", media_type="text/html"),
    "half of the JSON": lambda id: Response('{"jsonrpc":', media_type="application/json"),
    "not a result": lambda id: reply(id, result={"content": 5}),
    "an empty stream": stream(""),
    "a stream that cannot be resumed": stream("id: 1\nretry: 1\ndata:\n\n"),
    "a garbled event": stream("data: {\n\n"),
}


@pytest.mark.parametrize("case", NO_ANSWER)
@pytest.mark.parametrize(
    ("idempotent", "calls", "outcome"), [(False, 1, "unknown"), (True, 2, "ok")]
)
async def test_without_the_servers_own_answer_the_outcome_is_unknown(
    case, idempotent, calls, outcome
):
    peer = Peer(NO_ANSWER[case])
    async with listening(peer) as url, McpClient(url=url, idempotent=idempotent) as client:
        result = await charge(client)
    assert (peer.calls, result.outcome) == (calls, outcome)


@pytest.mark.parametrize(
    "refusal",
    [
        failure(-32602, "No such card."),
        failure(-32000, "No such card."),
        failure(-32602, "No such card.", 400),  # not a forgotten session, which is a 400 too
        failure(-32600, "No such card.", 429),
    ],
)
async def test_a_refusal_is_an_error_and_is_not_sent_again(refusal):
    peer = Peer(refusal)
    async with listening(peer) as url, McpClient(url=url) as client:
        result = await charge(client)
    assert (peer.calls, result.outcome) == (1, "error")
    assert "No such card" in result.output


async def test_a_call_to_a_forgotten_session_is_sent_in_a_new_one():
    peer = Peer()
    async with listening(peer) as url, McpClient(url=url) as client:
        await client.tools()
        peer.has_session = False
        assert "charged" in json.dumps(await client.call_tool("charge"))
    assert peer.calls == 1


@pytest.fixture
def proxies(monkeypatch):
    """Return a function that sets the proxy variables, with none left from outside."""
    for name in "http_proxy", "https_proxy", "all_proxy", "no_proxy":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_variables


@pytest.mark.parametrize("sse", [False, True])
@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"),
    [("localhost,fd00::/8", True), ("fd00::/8, 192.0.2.0/24", False), ("192.0.2.128/25", True)],
)
async def test_the_proxy_variables_are_obeyed(proxies, monkeypatch, sse, no_proxy, is_proxied):
    used = set()

    def transport(*, proxy=None, **settings):
        def refuse(request):
            used.add(proxy)
            return httpx2.Response(403)

        return httpx2.MockTransport(refuse)

    # Both ways to a socket are replaced, so nothing leaves this process.
    monkeypatch.setattr("httpx2.AsyncHTTPTransport", transport)
    monkeypatch.setattr("httpx2._client.AsyncHTTPTransport", transport)
    proxies(http_proxy="http://proxy.invalid", no_proxy=no_proxy)
    async with McpClient(url="http://192.0.2.1/mcp", sse=sse) as client:
        with pytest.raises(McpError, match="HTTP 403"):
            await client.tools()
    assert used == {"http://proxy.invalid" if is_proxied else None}


async def test_a_call_goes_through_the_proxy_unless_it_is_for_loopback(proxies):
    proxy = Peer()
    local = Peer()
    async with listening(proxy) as proxy_url, listening(local) as url:
        proxies(http_proxy=proxy_url)
        for address in "http://till.invalid/mcp", url:
            async with McpClient(url=address) as client:
                assert (await charge(client)).output == "charged"
    assert (proxy.hosts, local.calls) == ({"till.invalid"}, 1)


@pytest.mark.parametrize("sse", [False, True])
async def test_a_socks_proxy_names_what_to_install(proxies, monkeypatch, sse):
    monkeypatch.setitem(sys.modules, "socksio", None)
    proxies(all_proxy="socks5://me:secret@proxy.invalid")
    async with McpClient(url="http://till.invalid/mcp", sse=sse) as client:
        with pytest.raises(ConfigError, match="SOCKS proxy. Run: pip install") as caught:
            await client.tools()
    assert "secret" not in str(caught.value)
