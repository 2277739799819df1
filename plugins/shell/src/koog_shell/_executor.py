"""Running a command line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Protocol, TypeAlias

from koog import ConfigError
from koog.errors import UnsupportedError
from koog.plugins import Bounds, checked
from koog_shell._process import ShellResult, run_program

Seconds: TypeAlias = Annotated[float, Bounds(gt=0)]
MaxOutput: TypeAlias = Annotated[int, Bounds(ge=2)]

TIMEOUT = 120.0
MAX_OUTPUT = 30_000

SHELL = ("/bin/sh", "-c", "--")
INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")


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
        self._cwd = None if cwd is None else find_folder(cwd)
        self._timeout = timeout
        self._max_output = max_output
        self._env = dict(env or {})
        self._pass_env = tuple(pass_env)

    async def execute(self, command: str) -> ShellResult:
        """Run `command`, or raise `ToolError` if it cannot be started."""
        return await run_program(
            [*SHELL, command],
            cwd=self._cwd,
            env=inherit([*INHERITED, *self._pass_env]) | self._env,
            timeout=self._timeout,
            max_output=self._max_output,
        )


def find_folder(cwd: str | os.PathLike[str]) -> str:
    folder = os.path.abspath(os.path.expanduser(cwd))
    if not os.path.isdir(folder):
        raise ConfigError(f"cwd must be a folder, and {folder} is not one.")
    return folder


def inherit(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
