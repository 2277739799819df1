"""Limits on a body's nesting and number of values, on every route that reads a body."""

import base64
import json
import random
import tracemalloc

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from koog import ConfigError
from koog_a2a import A2AServer
from koog_inspector import Inspector
from koog_server import AgentEndpoint, Guard
from support.serving import Shop, client

DEPTH = 128
HEADERS = {"X-Koog-Inspector": "1", "A2A-Version": "1.0"}
ROUTES = [
    (AgentEndpoint, "/", 100_000, DEPTH),
    (AgentEndpoint, "/sessions/s/resume", 100_000, DEPTH),
    (AgentEndpoint, "/v1/chat/completions", 100_000, DEPTH),
    (A2AServer, "/", 20_000, 32),
    (Inspector, "/api/resume?key=s", 100_000, DEPTH),
]


async def echo(scope, receive, send):
    body = await Request(scope, receive).body()
    await JSONResponse(len(body))(scope, receive, send)


def nested(levels, wrap=lambda inner: [inner]):
    value = 1
    for _ in range(levels):
        value = wrap(value)
    return value


async def in_pieces(body, size):
    for start in range(0, len(body), size):
        yield body[start : start + size]


@pytest.mark.parametrize(("server", "path", "values", "depth"), ROUTES)
async def test_every_route_refuses_what_is_past_a_limit(server, path, values, depth):
    http = client(server(Shop().agent))
    flood = await http.post(path, json={"message": [1] * (values - 1)}, headers=HEADERS)
    assert flood.status_code == 413 and "max_values" in flood.text
    deep = await http.post(path, json={"message": nested(depth)}, headers=HEADERS)
    assert deep.status_code == 400 and f"{depth} levels" in deep.text


async def test_handle_has_the_same_limits():
    endpoint = AgentEndpoint(Shop().agent, max_values=10)
    assert (await endpoint.handle(json.dumps({"message": [1] * 20}))).status == 413
    assert (await endpoint.handle("[" * 100_000)).status == 400


@pytest.mark.parametrize("option", [{"max_values": 0}, {"max_depth": "9"}, {"max_depth": 129}])
def test_a_limit_that_cannot_hold_is_refused(option):
    with pytest.raises(ConfigError, match=min(option)):
        Guard(echo, **option)


async def test_a_flood_is_refused_before_it_has_all_arrived():
    body = b"[" + b"[]," * 2_000_000 + b"[]]"
    http = client(AgentEndpoint(Shop().agent))
    tracemalloc.start()
    try:
        refused = await http.post("/", content=in_pieces(body, 2**16))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert refused.status_code == 413 and peak < len(body) / 2


def random_value(chance, levels):
    """Return a value whose strings are full of what means something outside them."""
    text = "".join(chance.choices('[]{},:"\\ é\u2200\u5c22\U0001f600', k=chance.randrange(6)))
    if levels == 0:
        return chance.choice([text, text, 1.5, None])
    items = [random_value(chance, chance.randrange(levels)) for _ in range(chance.randint(1, 4))]
    return chance.choice([items, {f"{at}{text}": item for at, item in enumerate(items)}])


def count(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + sum(map(count, value)) if isinstance(value, list) else 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
async def test_values_are_counted_exactly_however_the_body_is_written_and_cut(encoding):
    chance = random.Random(encoding)
    for _ in range(30):
        value = random_value(chance, 4)
        text = " \r\n  " + json.dumps(value, ensure_ascii=chance.random() < 0.3)
        size = chance.choice([1, 2, 3, 7, 1000])
        for limit, status in [(count(value), 200), (count(value) - 1, 413)]:
            http = client(Guard(echo, max_values=limit))
            answer = await http.post("/", content=in_pieces(text.encode(encoding), size))
            assert answer.status_code == status, text


@pytest.mark.parametrize("line", [b"a,b,[[[\n", b"[INFO] a, b\n", b'{"a": 1}\n', b"\xff\x00[,"])
async def test_a_body_that_is_not_one_json_value_is_left_to_the_application(line):
    answer = await client(Guard(echo, max_values=10)).post("/", content=line * 1000)
    assert answer.json() == len(line) * 1000


async def test_large_honest_bodies_pass():
    shop = Shop()
    http = client(AgentEndpoint(shop.agent))
    image = {"media_type": "image/png", "data": base64.b64encode(bytes(1_000_000)).decode()}
    assert (await http.post("/", json={"message": "Hi", "attachments": [image]})).status_code == 200
    text = '[[{"a\\", ' * 110_000
    assert (await http.post("/", json={"message": text})).json()["output"] == f"You said {text}"
    history = [{"role": role, "content": "[1, 2]"} for role in ["assistant", "user"] * 2500]
    assert (await http.post("/v1/chat/completions", json={"messages": history})).status_code == 200


@pytest.mark.parametrize("wrap", [lambda inner: [inner], lambda inner: {"a": inner}])
async def test_an_answer_at_the_limit_is_taken(wrap):
    http = client(AgentEndpoint(Shop().agent))
    paused = await http.post("/", json={"message": "refund", "session": "s"})
    decisions = {paused.json()["pending"][0]["id"]: {"answer": nested(DEPTH - 3, wrap)}}
    done = await http.post("/sessions/s/resume", json={"decisions": decisions})
    assert done.json()["output"] == "It was ok."


@pytest.mark.parametrize("answer", ["NaN", "1e999", '"\\ud800"', "9" * 5000, '{"\\u0000": null}'])
async def test_an_odd_answer_is_taken_or_refused(answer):
    http = client(AgentEndpoint(Shop().agent))
    paused = await http.post("/", json={"message": "refund", "session": "s"})
    call = paused.json()["pending"][0]["id"]
    body = f'{{"decisions": {{"{call}": {{"answer": {answer}}}}}}}'
    assert (await http.post("/sessions/s/resume", content=body)).status_code in (200, 400)


@pytest.mark.parametrize(
    "schema",
    [
        nested(DEPTH - 4, lambda inner: {"items": inner if inner != 1 else {}}),
        nested(60, lambda inner: {"anyOf": [inner if inner != 1 else {}]}),
        {"const": nested(DEPTH - 4)},
        {"$ref": "#"},
    ],
)
async def test_a_schema_under_the_limits_is_no_internal_error(schema):
    shop = Shop()
    shop.agent = shop.agent.replace(max_iterations=3)
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    body = {"messages": [{"role": "user", "content": '{"a": [1]}'}], "response_format": wanted}
    answer = await client(AgentEndpoint(shop.agent)).post("/v1/chat/completions", json=body)
    assert answer.status_code != 500


async def test_a_schema_may_not_bring_a_pattern_as_a_key():
    schema = {"type": "object", "patternProperties": {"(a+)+$": {}}}
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    body = {"messages": [{"role": "user", "content": "Hi"}], "response_format": wanted}
    answer = await client(AgentEndpoint(Shop().agent)).post("/v1/chat/completions", json=body)
    assert answer.status_code == 400 and "patternProperties" in answer.text


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_a2a_takes_data_at_its_limit_and_can_read_what_it_stored(version):
    http = client(A2AServer(Shop().agent))
    data = nested(32 - 5, lambda inner: {"a": inner})  # a part is five levels down

    async def ask(version, method, params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return (await http.post("/", json=body, headers={"A2A-Version": version})).json()

    if version == "1.0":
        message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": data}]}
        answer = await ask(version, "SendMessage", {"message": message})
    else:
        message = {"messageId": "m", "role": "user", "parts": [{"kind": "data", "data": data}]}
        answer = await ask(version, "message/send", {"message": message})
    assert "You said" in str(answer["result"])
    assert "result" in await ask("1.0", "ListTasks", {})
