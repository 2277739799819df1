"""The koog command on a real pseudo-terminal, whose screen an emulator keeps."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path

import pyte

CTRL_C = "\x03"
CTRL_D = "\x04"
UP = "\x1b[A"

_START = (
    "import fcntl, signal, termios; fcntl.ioctl(2, termios.TIOCSCTTY, 0)\n"
    "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
    "import koog_cli._main; koog_cli._main.main()"
)


class Screen(pyte.HistoryScreen):
    def __init__(self, columns=120, rows=40):
        super().__init__(columns, rows, history=100_000)

    def cells(self):
        """Every line, with those that have scrolled away."""
        lines = [*self.history.top, *[self.buffer[row] for row in range(self.lines)]]
        return [[line[column] for column in range(self.columns)] for line in lines]

    def text(self):
        lines = ["".join(cell.data for cell in line).rstrip() for line in self.cells()]
        return "\n".join(lines).rstrip()

    def style_of(self, text):
        """The first cell of `text`, where it last stands."""
        for line in reversed(self.cells()):
            start = "".join(cell.data for cell in line).find(text)
            if start >= 0:
                return line[start]
        raise AssertionError(f"no {text!r} in:\n{self.text()}")


class Terminal:
    def __init__(self, folder, arguments, stdin=None, env=()):
        self.screen = Screen()
        self.screen.write_process_input = self.type  # it tells where the cursor is, when asked
        self._stream = pyte.ByteStream(self.screen)
        self._answered_line = -1
        self._keys, other = os.openpty()
        size = struct.pack("4H", self.screen.lines, self.screen.columns, 0, 0)
        fcntl.ioctl(other, termios.TIOCSWINSZ, size)
        inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        settings = {"TERM": "xterm-256color", "PYTHONPATH": str(Path(__file__).parents[1])}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *arguments],
            cwd=folder,
            env=inherited | settings | dict(env),
            start_new_session=True,
            stdin=other if stdin is None else stdin,
            stdout=other,
            stderr=other,
        )
        os.close(other)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def expect(self, text):
        """Wait for `text`, on or below the line that was last answered."""
        while text not in self.recent():
            assert self._read(), f"no {text!r} in:\n{self.screen.text()}"

    def recent(self):
        return "\n".join(self.screen.text().split("\n")[max(self._answered_line, 0) :])

    def answer(self, prompt, keys):
        """Wait until the cursor is behind a new `prompt`, and type."""
        while not self._is_at(prompt):
            assert self._read(), f"no prompt {prompt!r} in:\n{self.screen.text()}"
        self._answered_line = self._cursor_line()
        self.type(keys)

    def wait(self):
        """Return the exit status."""
        while self._read():
            pass
        return self.process.wait(60)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)

    def _cursor_line(self):
        return len(self.screen.history.top) + self.screen.cursor.y

    def _is_at(self, prompt):
        line = self.screen.display[self.screen.cursor.y]
        return self._cursor_line() > self._answered_line and line.startswith(prompt)

    def _read(self):
        assert select.select([self._keys], [], [], 60)[0], f"it hangs at:\n{self.screen.text()}"
        try:
            data = os.read(self._keys, 65536)
        except OSError:  # the program has ended
            return False
        self._stream.feed(data)
        return bool(data)


@contextmanager
def terminals(folder):
    """Give a function that starts the command in `folder`. Each is ended afterwards."""
    started = []

    def start(*arguments, **settings):
        started.append(Terminal(folder, arguments, **settings))
        return started[-1]

    try:
        yield start
    finally:
        for terminal in started:
            terminal.close()
