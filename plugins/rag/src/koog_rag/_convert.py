"""Reading PDF, Office and HTML files in a process of their own, which can be ended."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from koog_rag._folder import NotNow, NotText

_SECONDS = 120
# With -P, this package's modules cannot shadow others.
_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("_convert_worker.py"))]
_INSTALL = "pip install 'koog-rag[documents]'"


class Converter:
    """Starts the process when a file first needs it, and again after one has hung or crashed it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def convert(self, suffix: str, data: bytes) -> dict[str, Any]:
        """Return the worker's reply. This blocks."""
        if importlib.util.find_spec("xberg") is None:
            raise NotNow(f"this kind of file needs an extra; run: {_INSTALL}")
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        timer = threading.Timer(_SECONDS, process.kill)
        timer.start()
        line = b""
        # A pipe breaks when the process dies, and is closed when the run is cancelled.
        with contextlib.suppress(OSError, ValueError):
            request = json.dumps({"name": f"file{suffix}", "size": len(data)})
            process.stdin.write(f"{request}\n".encode() + data)
            process.stdin.flush()
            line = process.stdout.readline()
        timer.cancel()
        if not line.endswith(b"\n"):
            self._stop()
            raise NotNow(
                f"it crashed the reader, or took more than {_SECONDS} s; save it again, or split it"
            )
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise NotText(reply["error"])
        return reply

    def close(self) -> None:
        """End the process. A thread that waits in `convert` is released."""
        self._is_closed = True
        self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._process = process
        assert process.stdout
        if self._is_closed or not process.stdout.readline():
            self._stop()
            raise NotNow('the reader does not start; see why with: python -c "import xberg"')
        return process

    def _stop(self) -> None:
        process = self._process
        self._process = None
        if process is not None:
            # Leaving the block closes its pipes, and waits for it.
            with contextlib.suppress(OSError), process:
                process.kill()
