"""Starting, watching and ending the process that holds a model."""

import json
import os
import secrets
import subprocess
import sys
import threading
import weakref
from collections import deque
from concurrent.futures import Future
from contextlib import suppress

from koog import get_logger
from koog.errors import ConfigError


class Server:
    """llama.cpp in a child process, so that neither its log nor its crashes reach the program."""

    def __init__(self, id: str, *, context_length: int, slots: int, threads: int | None) -> None:
        self.key = secrets.token_urlsafe(32)
        self.url: Future[str] = Future()
        """Done when the model is loaded, or cannot be."""
        self.url.set_running_or_notify_cancel()  # one impatient caller cannot cancel it for all
        settings = {"context_length": context_length, "slots": slots, "threads": threads}
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "koog_local._child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the program to handle
        )
        assert process.stdin
        with suppress(BrokenPipeError):  # the watcher says why
            process.stdin.write(
                json.dumps({"id": id, "key": self.key, **settings}).encode() + b"\n"
            )
        self._watcher = threading.Thread(
            target=_watch, args=(id, process, self.url), name="koog-local", daemon=True
        )
        self._watcher.start()
        weakref.finalize(self, process.stdin.close)

    @property
    def alive(self) -> bool:
        """Whether it is loading or serving."""
        failed = self.url.done() and self.url.exception() is not None
        return not failed and self._watcher.is_alive()

    def close(self) -> None:
        """End the process, and wait until its memory is free."""
        self._process.kill()
        self._watcher.join()


def _watch(id: str, process: subprocess.Popen[bytes], url: Future[str]) -> None:
    log, error, file = deque[str](maxlen=100), "", id
    with process:
        for line in process.stdout or ():
            kind, _, text = (said := line.decode(errors="replace").strip()).partition(" ")
            if kind == "url" and not url.done():
                url.set_result(text)
            elif kind == "error":
                error = text
            elif kind == "file":
                file = text
            elif said:
                log.append(said)
                get_logger("local").debug("llama.cpp", line=said)
    if not url.done():
        why = log[0][:500] if log else f"its process ended with status {process.returncode}"
        advice = "Check the free memory. If the file is damaged, delete it and fetch it again."
        url.set_exception(ConfigError(error or f"llama.cpp cannot load {file}: {why}. {advice}"))
