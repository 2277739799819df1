import asyncio
import base64
import email.utils
import gc
import gzip
import os
import ssl
import sys
import time
import warnings

import httpx
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from koog import PerLoop, errors
from koog.llm import Endpoint, _pool
from koog.llm._framing import Events
from support.programs import free_port
from support.wire import Reply, WireServer, sse

KEY = "sk-very-secret"


@pytest.fixture(params=["httpx", "aiohttp"], autouse=True)
def transport(request, monkeypatch):
    """Each test here holds for both."""
    monkeypatch.setitem(Endpoint.__init__.__kwdefaults__, "transport", request.param)


@pytest.fixture
async def endpoint(wire):
    endpoint = Endpoint("acme", base_url=f"{wire.url}/v1/", api_key=KEY)
    yield endpoint
    await endpoint.aclose()


async def collect(frames):
    return [frame async for frame in frames]


async def test_one_connection_serves_requests_and_streams_in_turn(wire, endpoint):
    wire.add({"a": 1}, sse({"b": 2}, "[DONE]"), {})
    assert await endpoint.request("/chat", {"text": "é\ud800"}) == {"a": 1}
    assert await collect(endpoint.events("/chat", b"{}")) == [{"b": 2}, None]
    await endpoint.request("/models")
    first, _, last = wire.requests
    assert (first.path, first.json, last.method) == ("/v1/chat", {"text": "é?"}, "GET")
    assert first.headers["authorization"] == f"Bearer {KEY}"
    assert len({request.port for request in wire.requests}) == 1


async def test_unicode_line_breaks_stay_inside_a_frame(wire, endpoint):
    wire.add(sse({"text": "a\u2028b\u0085c\x0c"}, size=1), Reply(('{"t":"\u2028"}\n{}'.encode(),)))
    assert await collect(endpoint.events("/", {})) == [{"text": "a\u2028b\u0085c\x0c"}]
    assert await collect(endpoint.lines("/", {})) == [{"t": "\u2028"}, {}]


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 70)))
def test_events_do_not_depend_on_where_bytes_are_cut(newline, cuts):
    lines = [b"\xef\xbb\xbfdata:1", b"", b": note", b"event: x", b"data: 2", b"data:  3", b"", b""]
    whole, events, cuts = newline.join(lines), Events(), [0, *sorted(cuts), None]
    pieces = [whole[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    assert [event for piece in pieces for event in events.feed(piece)] == [b"1", b"2\n 3"]


@given(
    st.lists(st.sampled_from([b"data: 1\n\n", b"data: 2\r3\n\n", b"data: 4\n", b"\r", b"\n", b"d"]))
)
def test_events_that_arrive_whole_are_read_as_any_others(pieces):
    events = Events()
    one_by_one = [event for piece in pieces for event in events.feed(piece)]
    assert one_by_one == Events().feed(b": all at once\n" + b"".join(pieces))


async def test_a_reply_is_one_json_value(wire, endpoint):
    wire.add(Reply((b'\r\n {"a": 1}\n',)), Reply((b'{"a": 1} {"b": 2}',)))
    assert await endpoint.request("/") == {"a": 1}
    with pytest.raises(errors.ResponseError, match="did not answer with JSON"):
        await endpoint.request("/")


@pytest.mark.parametrize(
    ("status", "body", "kind", "retryable"),
    [
        (401, {"error": {"message": f"bad key {KEY}"}}, errors.AuthenticationError, False),
        (400, [{"error": {"message": "API key not valid"}}], errors.AuthenticationError, False),
        (429, {"error": {"message": "slow down"}}, errors.RateLimitError, True),
        (429, {"error": {"code": "insufficient_quota"}}, errors.QuotaExhausted, False),
        (400, {"error": {"code": "context_length_exceeded"}}, errors.ContextOverflow, False),
        (400, {"error": {"type": "exceed_context_size_error"}}, errors.ContextOverflow, False),
        (400, {"detail": [{"msg": "bad"}, {}]}, errors.RequestRejected, False),
        (404, {"error": "no such model"}, errors.ModelUnavailable, False),
        (307, b"", errors.ProviderError, False),
        (502, b"<html>\nBad gateway\n</html>", errors.ProviderUnavailable, True),
        (529, {"type": "error", "error": {"type": "overloaded"}}, errors.ProviderUnavailable, True),
        (200, b"<html>", errors.ResponseError, False),
    ],
)
async def test_errors_are_typed_and_hold_no_key(wire, endpoint, status, body, kind, retryable):
    wire.add(Reply(body, status))
    with pytest.raises(errors.ProviderError) as caught:
        await endpoint.request("/chat", {})
    assert (type(caught.value), caught.value.retryable) == (kind, retryable)
    text = str(caught.value)
    assert wire.url in text and KEY not in text + repr(endpoint) and "\n" not in text


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": email.utils.formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert Endpoint("acme").error({}, 429, headers).retry_after == seconds


def test_retry_after_as_a_date_and_the_servers_own_verdict():
    later = email.utils.formatdate(time.time() + 3600, usegmt=True)
    error = Endpoint("acme").error({}, 500, {"retry-after": later, "x-should-retry": "false"})
    assert 3000 < error.retry_after <= 3600 and not error.retryable


async def test_a_server_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(errors.ProviderUnavailable, match=f"Cannot reach {url}.*ACME_BASE_URL"):
        await Endpoint("acme", base_url=url).request("/chat", {})


async def test_silence_and_broken_streams_can_be_retried(wire):
    stream = {"content-type": "text/event-stream"}
    wire.add(
        sse({}, hang_up=True), Reply((b'data: {"a"',), headers=stream), Reply((5,), 200, stream)
    )
    for timeout in 10, 10, 0.05:
        with pytest.raises(errors.ProviderUnavailable):
            await collect(Endpoint("acme", base_url=wire.url, timeout=timeout).events("/", {}))


async def test_a_missing_key_names_its_variable(wire, monkeypatch):
    monkeypatch.delenv("ACME_API_KEY", raising=False)
    with pytest.raises(errors.AuthenticationError, match="Set ACME_API_KEY or OTHER_KEY"):
        await Endpoint("acme", wire.url, key_variables=["OTHER_KEY"]).request("/")
    assert not wire.requests
    monkeypatch.setenv("OTHER_KEY", " key-with-newline\n")
    wire.add({})
    await Endpoint("acme", wire.url, key_variables=["OTHER_KEY"]).request("/")
    assert wire.requests[0].headers["authorization"] == "Bearer key-with-newline"


@pytest.mark.parametrize("settings", [{"base_url": "localhost:80"}, {"api_key": "top\nsecret"}])
async def test_bad_settings_are_explained_without_being_shown(wire, settings):
    with pytest.raises(errors.ConfigError, match="ACME_") as caught:
        await Endpoint("acme", **{"base_url": wire.url, **settings}).request("/")
    assert "secret" not in str(caught.value)


async def test_credentials_in_the_url_are_sent_and_never_shown(wire):
    wire.add(Reply({"error": "hunter2 tok-123"}, 500))
    url = wire.url.replace("//", "//me:hunter2@") + "/v1?key=tok-123"
    with pytest.raises(errors.ProviderUnavailable, match=r"answered 500: \*\*\* \*\*\*$") as caught:
        await Endpoint("acme", base_url=url).request("/chat?alt=sse")
    assert "hunter2" not in str(caught.value) and "tok-123" not in str(caught.value)
    assert wire.requests[0].path == "/v1/chat?alt=sse&key=tok-123"
    assert (
        wire.requests[0].headers["authorization"]
        == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    )


async def test_the_environments_proxy_is_used_except_for_loopback(wire, monkeypatch):
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", wire.url)
    wire.add({}, {})
    for target in "http://models.invalid", wire.url:
        await Endpoint("acme", base_url=target).request("/chat")
    assert [request.path for request in wire.requests] == ["http://models.invalid/chat", "/chat"]


async def test_a_users_own_transport():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=request.url.path))
    endpoint = Endpoint("acme", base_url="http://127.0.0.1", transport=transport)
    assert await endpoint.request("/chat") == "/chat"


async def test_cancelled_requests_leave_the_pool_usable(wire, endpoint):
    wire.responder = lambda request: Reply((0.02, b"{}"))
    for turns in range(30):
        task = asyncio.create_task(endpoint.request("/"))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    async with asyncio.timeout(20):
        assert await asyncio.gather(*[endpoint.request("/") for _ in range(20)]) == [{}] * 20


def test_an_endpoint_works_across_loops_and_leaks_no_socket():
    gc.collect()
    with WireServer(lambda request: {}) as wire, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        endpoint = Endpoint("acme", base_url=wire.url)
        assert [asyncio.run(endpoint.request("/")) for _ in range(3)] == [{}] * 3
        del endpoint
        gc.collect()
    assert not [each for each in caught if each.category is ResourceWarning]


async def test_a_dropped_value_is_closed_before_the_collector_reaches_it():
    happened = []

    class Connection:
        async def aclose(self):
            happened.append("closed")

        def __del__(self):
            happened.append("collected")

    owner = [PerLoop(Connection, Connection.aclose)]
    await owner[0].get()
    owner.append(owner)
    del owner
    for _ in range(5):
        gc.collect()
        await asyncio.sleep(0)
    assert happened == ["closed", "collected"]


@pytest.mark.parametrize(
    "keep_alive",
    [
        b": keep-alive\n\n",
        b"\n",
        b'event: ping\ndata: {"type": "ping"}\n\n',
    ],
)
async def test_a_stream_of_keep_alives_times_out(wire, keep_alive):
    wire.add(Reply((keep_alive, 0.02) * 200, headers={"content-type": "text/event-stream"}))
    endpoint = Endpoint("acme", base_url=wire.url, timeout=0.3)
    with pytest.raises(errors.ProviderUnavailable, match="keep-alives|Timeout"):
        await collect(endpoint.events("/chat", b"{}"))


async def test_a_reply_of_line_breaks_times_out(wire):
    wire.add(Reply((b"\n", 0.02) * 200 + (b"{}",)))
    with pytest.raises(errors.ProviderUnavailable, match="keep-alives|Timeout"):
        await Endpoint("acme", base_url=wire.url, timeout=0.3).request("/chat")


async def test_a_slow_reader_is_not_taken_for_a_silent_server(wire):
    wire.add(sse({"type": "ping"}, {"a": 1}))
    frames = []
    async for frame in Endpoint("acme", base_url=wire.url, timeout=0.5).events("/chat", b"{}"):
        await asyncio.sleep(0 if frames else 0.6)
        frames.append(frame)
    assert frames == [{"type": "ping"}, {"a": 1}]


@pytest.fixture
def proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [("10.1.2.3", True), ("[fd00::1]", True), ("a.corp.invalid", True), ("192.0.2.1", False)],
)
def test_no_proxy_takes_ranges(proxies, host, is_direct):
    from koog.llm import proxy_for

    proxies("https_proxy", "proxy.invalid:3128")
    proxies("no_proxy", "localhost, 10.0.0.0/8,fd00::/8,.corp.invalid")
    assert proxy_for(f"https://{host}/v1") == (None if is_direct else "http://proxy.invalid:3128")


async def test_a_socks_proxy_names_what_to_install(proxies, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    proxies("all_proxy", "socks5://me:password@127.0.0.1:1")
    with pytest.raises(errors.ConfigError, match=r"all_proxy.*httpx\[socks\]") as raised:
        await Endpoint("acme", base_url="https://models.invalid").request("/chat")
    assert "password" not in str(raised.value)


async def test_no_redirect_cookie_or_extra_header(wire, endpoint):
    packed = {"content-encoding": "gzip", "set-cookie": "a=b", "x-long": "x" * 20_000}
    wire.add(Reply(gzip.compress(b"[1]"), headers=packed), Reply({}, 307, {"location": "/else"}))
    assert await endpoint.request("/a%3Ab", {}) == [1]
    with pytest.raises(errors.ProviderError, match="Redirects are not followed"):
        await endpoint.request("/", {})
    first, second = wire.requests
    assert first.path == "/v1/a%3Ab"
    sent = {"host", "user-agent", "content-type", "content-length", "authorization"}
    assert set(second.headers) == sent


async def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = WireServer(lambda request: [1])
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https")
    monkeypatch.setattr(_pool, "_tls", _pool._tls.__wrapped__)
    with server:
        with pytest.raises(errors.ProviderUnavailable, match="Cannot reach.*CERTIFICATE_VERIFY"):
            await Endpoint("acme", base_url=url).request("/")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert await Endpoint("acme", base_url=url).request("/") == [1]


async def test_a_proxys_password_is_sent_and_never_shown(wire, proxies):
    proxies("all_proxy", wire.url.replace("//", "//me:hunter2@"))
    wire.add({})
    await Endpoint("acme", base_url="http://models.invalid").request("/")
    assert wire.requests[0].headers["proxy-authorization"].startswith("Basic ")
    with pytest.raises(errors.ProviderUnavailable, match="ProxyError: 501") as raised:
        await Endpoint("acme", base_url="https://models.invalid").request("/")  # it has no CONNECT
    assert "hunter2" not in str(raised.value)


def test_a_transport_is_named_rightly(monkeypatch):
    with pytest.raises(errors.ConfigError, match='"httpx" or "aiohttp"'):
        Endpoint("acme", transport="fast")
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(errors.ConfigError, match=r"koog-kernel\[aiohttp\]"):
        Endpoint("acme", transport="aiohttp")
