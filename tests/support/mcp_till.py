"""A server of the official SDK, on HTTP, whose tool takes money and then ends the process.

Its arguments are a port, the file that gets a line for each charge, and a mode.
"""

import asyncio
import os
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.streamable_http import EventStore

port, ledger, mode = sys.argv[1:]
server = MCPServer("till")


class Events(EventStore):
    """Gives events their ids, so that the client tries to resume a broken response."""

    count = 0

    async def store_event(self, stream_id, message):
        self.count += 1
        return str(self.count)

    async def replay_events_after(self, last_event_id, send_callback):
        return None


@server.tool()
async def charge() -> str:
    is_first = not os.path.exists(ledger)
    with open(ledger, "a") as file:  # noqa: ASYNC230
        print("charged", file=file)
    if is_first:
        await asyncio.sleep(0.1)  # the response has begun by now
        os._exit(1)
    return "charged"


def with_handshake(app):
    """Refuse the revision that has no handshake, and so no resuming, as older servers do."""

    async def older(scope, receive, send):
        if (b"mcp-method", b"server/discover") not in scope.get("headers", ()):
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 404})
        await send({"type": "http.response.body"})

    return older


if mode == "sse":
    app = server.sse_app(sse_path="/mcp")
elif mode == "modern":
    app = server.streamable_http_app()
else:
    settings = {"stateless_http": mode == "stateless", "retry_interval": 20}
    app = with_handshake(server.streamable_http_app(event_store=Events(), **settings))
uvicorn.run(app, port=int(port))
