import asyncio
import socket

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from koog import ConfigError, default_host
from koog_server import Caller, Guard, Listener, Refusal
from support.serving import Shop, client, listening


async def app(scope, receive, send):
    if scope["type"] == "http":
        request = Request(scope, receive)
        caller = None if scope["path"] == "/open" else Caller.of(request).id
        answer = JSONResponse({"caller": caller, "size": len(await request.body())})
        await answer(scope, receive, send)


async def status(guard, headers=(), **options):
    return (await client(guard, **options).post("/", headers=dict(headers))).status_code


@pytest.mark.parametrize("peer", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
async def test_this_machine_needs_no_token(peer):
    assert await status(Guard(app), peer=peer) == 200


async def test_another_machine_needs_authentication():
    assert await status(Guard(app), peer="192.0.2.7") == 403
    assert await status(Guard(app), {"X-Forwarded-For": "192.0.2.7"}) == 403
    assert await status(Guard(app, token="t"), peer="192.0.2.7", token="t") == 200


@pytest.mark.parametrize(
    ("host", "expected"),
    {
        "LocalHost:8000": 200,
        "[::1]:8000": 200,
        "127.0.0.1": 200,
        "agent.test:443": 200,
        "a.b.fleet.test": 200,
        "otherfleet.test": 421,
        "localhost.other.test": 421,
        "127.0.0.1.other.test": 421,
        "other.test@localhost": 421,
        "localhost/x": 421,
        "": 421,
    }.items(),
)
async def test_host(host, expected):
    guard = Guard(app, token="t", allowed_hosts=["Agent.test", "*.fleet.test"])
    assert await status(guard, {"Host": host}, token="t") == expected


@pytest.mark.parametrize(
    ("origin", "expected"),
    {
        "http://localhost": 200,
        "https://app.test": 200,
        "http://localhost:3000": 403,
        "https://other.test": 403,
        "null": 403,
    }.items(),
)
async def test_origin(origin, expected):
    guard = Guard(app, allowed_origins="https://app.test/")
    assert await status(guard, {"Origin": origin}) == expected


async def test_an_allowed_origin_passes_its_preflight_without_a_token():
    http = client(Guard(app, token="t", allowed_origins=["https://app.test"]))
    asked = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST"}
    answer = await http.options("/", headers=asked)
    assert answer.headers["access-control-allow-origin"] == "https://app.test"


async def test_tokens_name_callers():
    guard = Guard(app, token={"ann": "a\r\n", "bo": "b"}, public=["/open"])
    assert (await client(guard, "a").get("/")).json()["caller"] == "ann"
    assert (await client(guard).get("/open")).status_code == 200
    assert (await client(guard).post("/open")).status_code == 401
    for wrong in (b"Bearer c", b"Basic a", b"Bearer ", b"Bearer \xe9"):
        assert await status(guard, {"Authorization": wrong}) == 401


async def test_own_authentication():
    def check(connection):
        answers = {"ann": "ann", "yes": True, "empty": "", "banned": Refusal(403, "banned", "No.")}
        if isinstance(found := answers.get(connection.headers["x-user"]), Refusal):
            raise found
        return found

    guard = Guard(app, authenticate=check)
    users = ["ann", "nobody", "empty", "yes", "banned"]
    assert [await status(guard, {"X-User": u}) for u in users] == [200, 401, 401, 500, 403]
    failed = await client(guard).get("/")
    assert failed.status_code == 500 and "x-user" not in failed.text


async def test_body_limit_with_and_without_a_length():
    async def endless():
        while True:
            yield b"x" * 7

    http = client(Guard(app, max_body=10))
    assert (await http.post("/", content=b"x" * 10)).json()["size"] == 10
    assert (await http.post("/", content=b"x" * 11)).status_code == 413
    assert "max_body" in (await http.post("/", content=endless())).text


@pytest.mark.parametrize(
    "options",
    [
        {"token": ""},
        {"token": "hunter2 x"},
        {"token": {}},
        {"token": {"": "hunter2"}},
        {"token": {"a": "hunter2", "b": "hunter2"}},
        {"token": "hunter2", "authenticate": print},
        {"allowed_hosts": ["https://agent.test"]},
        {"allowed_origins": ["*"]},
        {"max_body": 0},
        {"max_runs": "9"},
        {"drain_seconds": -1},
        {"deps": 3},
        {"port": 70000},
        {"address": "0.0.0.0"},
        {"address": "::"},
        {"address": ""},
    ],
)
def test_bad_settings_are_refused_before_anything_listens(options):
    with pytest.raises(ConfigError) as caught:
        default_host().create("protocols", "http", agent=Shop().agent, **options)
    assert "hunter2" not in str(caught.value)


def test_no_prefix_holds_another():
    ids = ["a", "a/b", "a%2Fb", "koog:http-run", "\ud800"]
    prefixes = [Caller(id).prefix for id in ids]
    assert not any(a.startswith(b) for a in prefixes for b in prefixes if a is not b)
    assert not any(prefix.startswith("koog:") for prefix in prefixes)


async def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ConfigError, match=f"port {port}.*another"):
            await Listener(Guard(app), port=port).serve()


async def test_the_port_stays_open_while_it_drains():
    guard, seen = Guard(app), []

    async def drain():
        async with client(url) as http:
            seen.append((await http.get("/")).status_code)

    guard.drain = drain
    async with listening(guard) as url:
        await asyncio.sleep(0)
    assert seen == [200]
