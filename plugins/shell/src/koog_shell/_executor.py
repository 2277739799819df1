"""Running a command line."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Protocol, TypeAlias

import attrs

from koog import ConfigError, ToolError
from koog.errors import UnsupportedError
from koog.plugins import Bounds, checked

Seconds: TypeAlias = Annotated[float, Bounds(gt=0)]
MaxOutput: TypeAlias = Annotated[int, Bounds(ge=2)]

TIMEOUT = 120.0
MAX_OUTPUT = 30_000

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL, and seconds to wait for the last output."""


@attrs.frozen
class ShellResult:
    """How a command ended."""

    output: str
    """Standard output and standard error, as they were interleaved."""
    exit_code: int | None = 0
    """Negative if a signal ended it, and `None` if it ran out of time."""


class ShellExecutor(Protocol):
    """Runs command lines in a POSIX shell. Write your own to run them in a container."""

    async def execute(self, command: str) -> ShellResult:
        """Run `command` to its end. When cancelled, stop it."""


@checked
class LocalShellExecutor:
    """Runs each command in a new `/bin/sh`, with this process's rights and no standard input.

    However the command ends, whatever is left of its process group is ended too.

    Args:
        cwd: Where commands start. By default, the working directory.
        timeout: Seconds that a command may take.
        max_output: Bytes of output to keep: half from its start and half from its end.
        env: Variables to set.
        pass_env: Variables to inherit, beyond the path, the user, the locale and the like.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] | None = None,
        *,
        timeout: Seconds = TIMEOUT,
        max_output: MaxOutput = MAX_OUTPUT,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
    ) -> None:
        if os.name != "posix":
            raise UnsupportedError("Local commands need a POSIX shell. On Windows, use WSL.")
        if cwd is not None and not os.path.isdir(cwd := os.path.abspath(os.path.expanduser(cwd))):
            raise ConfigError(f"cwd must be a folder, and {cwd} is not one.")
        self._cwd, self._timeout, self._max_output = cwd, timeout, max_output
        self._env, self._inherited = dict(env or {}), (*_INHERITED, *pass_env)

    async def execute(self, command: str) -> ShellResult:
        """Run `command`, or raise `ToolError` if it cannot be started."""
        inherited = {name: os.environ[name] for name in self._inherited if name in os.environ}
        child = _Child(self._max_output)
        starting = asyncio.ensure_future(
            asyncio.get_running_loop().subprocess_exec(
                lambda: child,
                *("/bin/sh", "-c", "--", command),
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                cwd=self._cwd,
                env=inherited | self._env,
                start_new_session=True,
            )
        )
        try:
            transport, _ = await asyncio.shield(starting)
            in_time, _ = await asyncio.wait([child.exited], timeout=self._timeout)
        except (OSError, ValueError) as error:
            raise ToolError(f"The command could not be started: {error}.") from error
        finally:
            await asyncio.wait([starting])  # if cancelled while it starts, it must still be ended
            if not starting.exception():
                await child.end(starting.result()[0])
        return ShellResult(child.output(), transport.get_returncode() if in_time else None)


class _Child(asyncio.SubprocessProtocol):
    """Keeps both ends of the output, and tells the shell's exit from the end of its pipe."""

    def __init__(self, limit: int) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self._drained: asyncio.Future[None] = loop.create_future()
        self._half, self._size = limit // 2, 0
        self._head, self._tail = bytearray(), bytearray()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        room = self._half - len(self._head)
        self._size += len(data)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def output(self) -> str:
        lost = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{lost:,} bytes are left out here.]\n".encode() if lost else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    async def end(self, transport: asyncio.SubprocessTransport) -> None:
        def send(number: signal.Signals) -> None:
            with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of zombies
                os.killpg(transport.get_pid(), number)

        async def settle() -> None:
            await asyncio.wait([self.exited, self._drained], timeout=_GRACE)

        try:
            try:
                send(signal.SIGTERM)
                await settle()
            finally:
                send(signal.SIGKILL)
            await settle()
        finally:
            transport.close()
