"""Running a program, with limits on its time and output."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

import attrs

from koog import ToolError

_GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL, and seconds to wait for the last output."""


@attrs.frozen
class ShellResult:
    """How a command ended."""

    output: str
    """Standard output and standard error, as they were interleaved."""
    exit_code: int | None = 0
    """Negative if a signal ended it, and `None` if it ran out of time."""


async def run_program(
    arguments: Sequence[str],
    *,
    cwd: str | None,
    env: Mapping[str, str],
    timeout: float,
    max_output: int,
    pass_fds: Sequence[int] = (),
) -> ShellResult:
    """Run a program with no input, and end whatever is left of its process group."""
    child = _Child(max_output)
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *arguments,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env=env,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    )
    try:
        transport, _ = await asyncio.shield(starting)
        in_time, _ = await asyncio.wait([child.exited], timeout=timeout)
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
        self._half = limit // 2
        self._size = 0
        self._head = bytearray()
        self._tail = bytearray()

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
