"""Above DEBUG, no logger of a server quotes a prompt: neither ours, uvicorn's nor the A2A SDK's."""

import logging

import httpx
import pytest
from a2a.server.agent_execution import AgentExecutor
from starlette.responses import StreamingResponse
from starlette.routing import Route

from koog import AIAgent, Interceptor
from koog.errors import AuthenticationError, RequestRejected, StoreError
from koog_a2a import A2AServer
from koog_inspector import Inspector
from koog_server import AgentEndpoint, Service
from koog_testing import MockClient
from support.serving import Shop, client, eventually, listening

PROMPT = "my diagnosis is private"
HEADERS = {"X-Koog-Inspector": "1"}
PART = {"kind": "text", "text": PROMPT}


def rpc(method, parts):
    message = {"messageId": "m", "role": "user" if "/" in method else "ROLE_USER", "parts": parts}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}


REQUESTS = [
    (AgentEndpoint, "/", {"message": PROMPT}),
    (AgentEndpoint, "/", {"message": PROMPT, "stream": True}),
    (AgentEndpoint, "/v1/chat/completions", {"messages": [{"role": "user", "content": PROMPT}]}),
    (A2AServer, "/", rpc("message/send", [PART])),
    (A2AServer, "/", rpc("message/stream", [PART])),
]


def fail(*_):
    raise ValueError(PROMPT)


class Failing(Interceptor):
    async def run(self, request, proceed):
        fail()


class FailingExecutor(AgentExecutor):
    async def execute(self, context, event_queue):
        fail()

    async def cancel(self, context, event_queue):
        pass


@pytest.fixture(autouse=True)
def everything_is_logged(caplog):
    caplog.set_level(logging.DEBUG)


def above_debug(caplog):
    return "\n".join(caplog.handler.format(r) for r in caplog.records if r.levelno > logging.DEBUG)


def assert_discreet(caplog, told):
    assert told in above_debug(caplog) and PROMPT not in above_debug(caplog)
    assert PROMPT in caplog.text


@pytest.mark.parametrize(("server", "path", "body"), REQUESTS)
@pytest.mark.parametrize("where", ["model", "interceptor", "deps", "authenticate"])
async def test_an_exception_is_named_and_not_quoted(server, path, body, where, caplog):
    interceptors = [Failing()] if where == "interceptor" else []
    agent = AIAgent(MockClient([ValueError(PROMPT)]), model="mock:m", interceptors=interceptors)
    options = {where: fail} if where in ("deps", "authenticate") else {}
    async with server(agent, **options) as app:
        await client(app).post(path, json=body)
    assert_discreet(caplog, "error='ValueError'")


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (RequestRejected(PROMPT, status=400), "status=400"),
        (AuthenticationError(PROMPT, status=403), "status=403"),
    ],
)
async def test_a_providers_words_are_not_quoted(error, told, caplog):
    agent = AIAgent(MockClient([error]), model="mock:m")
    await client(AgentEndpoint(agent)).post("/", json={"message": PROMPT})
    assert_discreet(caplog, told)


@pytest.mark.parametrize("error", [AuthenticationError("Set the key."), StoreError("Disk full.")])
async def test_what_only_the_operator_can_mend_is_spelt_out(error, caplog):
    agent = AIAgent(MockClient([error]), model="mock:m")
    await client(AgentEndpoint(agent)).post("/", json={"message": PROMPT})
    assert str(error) in above_debug(caplog)


async def test_uvicorn_is_given_no_exception_to_quote(caplog):
    async def half():
        yield "The first half"
        fail()

    class Broken(Service):
        def open(self):
            pass

        async def drain(self):
            pass

    routes = [Route("/", fail), Route("/half", lambda _: StreamingResponse(half()))]
    async with listening(Broken(routes, public=[])) as url, client(url) as http:
        assert (await http.get("/")).json()["error"]["code"] == "internal"
        with pytest.raises(httpx.RemoteProtocolError):
            await http.get("/half")
    assert_discreet(caplog, "error='ValueError'")


@pytest.mark.parametrize("method", ["message/send", "message/stream"])
async def test_an_executors_exception_is_not_quoted(method, caplog):
    async with A2AServer(FailingExecutor()) as app:
        await client(app).post("/", json=rpc(method, [PART]))
    assert_discreet(caplog, "error='ValueError'")


@pytest.mark.parametrize("method", ["SendMessage", "message/send"])
@pytest.mark.parametrize("over_http", [True, False])
async def test_a_malformed_a2a_message_is_not_quoted(method, over_http, caplog):
    app = A2AServer(Shop().agent)
    body = rpc(method, PROMPT)
    if over_http:
        headers = {"A2A-Version": "0.3" if "/" in method else "1.0"}
        answer = (await client(app).post("/", json=body, headers=headers)).json()
    else:
        answer = await app.handle(body)
    assert "error" in answer
    assert_discreet(caplog, "the A2A SDK")


async def test_other_users_of_the_sdk_keep_their_log(caplog):
    await A2AServer(Shop().agent).handle({})
    logging.getLogger("a2a.server.routes.jsonrpc_dispatcher").error("As it was written.")
    assert "As it was written." in above_debug(caplog)


@pytest.mark.parametrize("where", ["interceptor", "deps"])
async def test_the_inspector_quotes_nothing(where, caplog):
    shop = Shop()
    body = {"message": "refund", "session": "s"}
    [pending] = (await client(AgentEndpoint(shop.agent)).post("/", json=body)).json()["pending"]
    agent = shop.agent.replace(interceptors=[Failing()])
    http = client(Inspector(agent, deps=fail if where == "deps" else None))
    await http.post("/api/resume?key=s", json={pending["id"]: True}, headers=HEADERS)
    await eventually(lambda: "koog.inspector" in caplog.text)
    assert_discreet(caplog, "error='ValueError'")
