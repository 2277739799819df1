"""A server of the official SDK, on HTTP, whose tool takes money and then ends the process.

Its arguments are a port, the file that gets a line for each charge, and a mode.
"""

import asyncio
import os
import sys

import uvicorn
from mcp.server import streamable_http_manager
from mcp.server.mcpserver import MCPServer
from mcp.server.streamable_http import EventStore, StreamableHTTPServerTransport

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
    with open(ledger, "a") as file:
        print("charged", file=file)
    if is_first:
        await asyncio.sleep(0.1)  # the response has begun by now
        os._exit(1)
    return "charged"


def with_handshake(app):
    """Refuse the revision that has no handshake, and so no resuming, as older servers do."""

    async def older(scope, receive, send):
        if (b"mcp-method", b"server/discover") in scope.get("headers", ()):
            await send({"type": "http.response.start", "status": 404})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    return older


def resumable_transport(**settings):
    """The SDK's transport takes an event store in either mode. Its manager passes it in one."""
    return StreamableHTTPServerTransport(
        **settings | {"event_store": Events(), "retry_interval": 20}
    )


if mode == "sse":
    app = server.sse_app(sse_path="/mcp")
elif mode == "modern":
    app = server.streamable_http_app()
else:
    streamable_http_manager.StreamableHTTPServerTransport = resumable_transport
    app = with_handshake(server.streamable_http_app(stateless_http=mode == "stateless"))
uvicorn.run(app, port=int(port))
