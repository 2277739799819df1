"""The client reads the environment's proxy settings as the kernel does."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import pytest

from koog import ConfigError
from koog_a2a import A2AClient, A2AError, A2AServer, text_of
from support.serving import Shop, listening


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@asynccontextmanager
async def proxy(monkeypatch):
    """Name a proxy that passes nothing on, and yield the requests that it gets."""
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        monkeypatch.setenv("all_proxy", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        yield asked


@pytest.mark.parametrize("no_proxy", ["", "localhost,fd00::/8", "[::1], 10.0.0.0/8"])
async def test_loopback_is_direct_whatever_no_proxy_holds(no_proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", no_proxy)
    server = A2AServer(Shop().agent)
    async with proxy(monkeypatch) as asked, listening(server) as url, A2AClient(url) as remote:
        assert text_of(await remote.send_message("hi")) == "You said hi"
    assert asked == []


async def test_each_host_that_a_card_names_is_judged_for_itself(monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,fd00::/8")
    server = A2AServer(Shop().agent, url="http://agent.invalid/")
    async with proxy(monkeypatch) as asked, listening(server) as url, A2AClient(url) as remote:
        with pytest.raises(A2AError, match="502"):
            await remote.send_message("hi")
    assert asked == ["http://agent.invalid/"]


@pytest.mark.parametrize(
    ("host", "no_proxy"), [("10.1.2.3", "10.0.0.0/8"), ("fd00::7", "fd00::/8")]
)
async def test_a_range_in_no_proxy_is_direct(host, no_proxy, monkeypatch):
    dialled = []

    async def connect_tcp(remote_host, remote_port, **options):
        dialled.append(remote_host)
        raise OSError("This test opens no connection.")

    monkeypatch.setattr("anyio.connect_tcp", connect_tcp)
    monkeypatch.setenv("all_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", no_proxy)
    async with A2AClient(f"http://[{host}]" if ":" in host else f"http://{host}") as remote:
        with pytest.raises(A2AError):
            await remote.get_agent_card()
    assert dialled == [host]


async def test_a_socks_proxy_names_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", "socks5://proxy.invalid:1080")
    async with A2AClient("http://agent.invalid") as remote:
        with pytest.raises(ConfigError, match=r"pip install 'httpx\[socks\]'"):
            await remote.send_message("hi")
