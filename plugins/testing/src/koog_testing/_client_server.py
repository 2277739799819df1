"""The loopback server that a client under test talks to."""

import json
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import attrs


@attrs.frozen
class Scripted:
    pieces: Sequence[bytes]
    status: int = 200
    headers: Mapping[str, str] = attrs.field(factory=dict)


class ScriptedServer(ThreadingHTTPServer):
    """Answers with `script` in order, and keeps the JSON of each request in `requests`."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: deque[Scripted] = deque()
        self.requests: list[Any] = []
        threading.Thread(target=self.serve_forever, args=(0.002,), daemon=True).start()

    def add(self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.script.append(Scripted([content], status, headers or {}))

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedServer

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(json.loads(content.decode()))
        script = self.server.script
        answer = script.popleft() if script else Scripted([b"One request too many."], 418)
        self.send_response(answer.status)
        usual = {"content-type": "application/json", "transfer-encoding": "chunked"}
        for name, value in {**usual, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        pieces = [*filter(None, answer.pieces), b""]
        self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces))

    def log_message(self, format: str, *args: Any) -> None:
        pass
