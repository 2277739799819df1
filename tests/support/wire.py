"""A real HTTP server on loopback that answers from a script."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object = None
    """JSON; or bytes; or a tuple of bytes, each sent as a chunk, and of seconds to wait."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang_up: bool = False
    """Close the connection after the last chunk, without ending the body."""


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    content: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.content)


def sse(*frames, size=None, **options):
    """A stream of `data:` frames, cut into pieces of `size` bytes if given."""
    texts = [f if isinstance(f, str) else json.dumps(f, ensure_ascii=False) for f in frames]
    pieces = [f"data: {text}\n\n".encode() for text in texts]
    if size:
        whole = b"".join(pieces)
        pieces = [whole[at : at + size] for at in range(0, len(whole), size)]
    return Reply(tuple(pieces), headers={"content-type": "text/event-stream"}, **options)


class WireServer(ThreadingHTTPServer):
    """Answers with the replies that were added, in order, and then with `responder(request)`."""

    request_queue_size = 1024

    def __init__(self, responder=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.responder = [], deque(), responder

    def add(self, *replies):
        self.replies.extend(replies)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        server = self.server
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, content, self.client_address[1])
        server.requests.append(request)
        if server.replies:
            reply = server.replies.popleft()
        elif server.responder:
            reply = server.responder(request)
        else:
            reply = Reply({"error": "the script has run out"}, 418)
        self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_GET = do_POST = answer

    def send(self, reply):
        pieces = reply.body
        if not isinstance(pieces, tuple):
            pieces = (pieces if isinstance(pieces, bytes) else json.dumps(pieces).encode(),)
        self.send_response(reply.status)
        usual = {"content-type": "application/json", "transfer-encoding": "chunked"}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            if not isinstance(piece, bytes):
                time.sleep(piece)
            elif piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if reply.hang_up:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
