import asyncio
import socket
from contextlib import asynccontextmanager

import acp
import pytest

from koog_acp import AcpServer
from support.editor import Editor


@pytest.fixture
def serving(tmp_path, monkeypatch):
    """Connect the official client to a server in this process, with a new session open."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("koog_acp._session._POLL_SECONDS", 0.02)

    @asynccontextmanager
    async def serving(agent, *choices, **options):
        ours, theirs = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
        ending = asyncio.Event()
        server = asyncio.create_task(AcpServer(agent, **options)._serve(*ours, ending))
        editor = Editor(*choices)
        connection = acp.connect_to_agent(editor, theirs[1], theirs[0])
        try:
            async with asyncio.timeout(30):
                editor.hello = await connection.initialize(protocol_version=1)
                await editor.new(tmp_path)
                yield editor
        finally:
            ending.set()
            await server
            await connection.close()
            theirs[1].close()

    return serving
