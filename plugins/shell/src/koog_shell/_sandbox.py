"""Running a command line inside bubblewrap."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from koog import ConfigError, ToolError
from koog.plugins import checked
from koog_shell._executor import (
    INHERITED,
    MAX_OUTPUT,
    SHELL,
    TIMEOUT,
    MaxOutput,
    Seconds,
    find_folder,
    inherit,
)
from koog_shell._process import ShellResult, run_program
from koog_shell._view import HOME, Access, View

PRIVATE = (".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template")

_ISOLATION = (
    "--unshare-all",  # its own network, processes, IPC and host name
    "--unshare-user",  # --unshare-all alone goes on without this if it must
    "--disable-userns",
    *("--cap-drop", "ALL"),  # root would keep them, and could undo the mounts
    "--new-session",  # no typing into the user's terminal
    "--die-with-parent",
)
_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", HOME)
_SCRATCH_BYTES = 2**30  # of each; they are held in memory

_INSTALL = (
    "Install bubblewrap 0.10 or later, as with `apt install bubblewrap` or "
    "`dnf install bubblewrap`."
)


@checked
class SandboxedShellExecutor:
    """Runs each command with no network, where it can change nothing but the files under `cwd`.

    It needs Linux and bubblewrap. If the sandbox cannot start, the command is refused.

    Args:
        cwd: The folder that commands work in. By default, the working directory.
        timeout: Seconds that a command may take.
        max_output: Bytes of output to keep: half from its start and half from its end.
        env: Variables to set.
        pass_env: Variables to inherit, beyond the path, the user, the locale and the like.
        read_only: Files and folders that commands may read and not change, inside `cwd` or
            outside it. A relative path starts from `cwd`.
        exclude: Patterns as in `.gitignore`, in any letter case, for what is kept out of reach
            under `cwd`.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] | None = None,
        *,
        timeout: Seconds = TIMEOUT,
        max_output: MaxOutput = MAX_OUTPUT,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
        read_only: Sequence[str | os.PathLike[str]] = (),
        exclude: Sequence[str] = PRIVATE,
    ) -> None:
        self._folder = Path(find_folder("." if cwd is None else cwd)).resolve()
        self._view = View(self._folder, read_only, exclude)
        self._timeout = timeout
        self._max_output = max_output
        self._env = dict(env or {})
        self._pass_env = tuple(pass_env)
        for name, value in self._env.items():
            if "\0" in name + value:  # bubblewrap would read the rest as options
                raise ConfigError(f"The variable {name!r} in env holds a NUL. Remove it.")

    async def execute(self, command: str) -> ShellResult:
        """Run `command`, or raise `ToolError` with the fix if the sandbox cannot start."""
        program = self._find_bubblewrap()
        with ExitStack() as open_files:
            try:
                plan = await asyncio.to_thread(self._view.plan)
                mounts, sources = _mount_options(plan, open_files)
                options = open_files.enter_context(tempfile.TemporaryFile())
                status = open_files.enter_context(tempfile.TemporaryFile())
                # In a file, since every user of the machine can read a command line.
                words = [*_ISOLATION, *mounts, *self._settings()]
                options.write(b"".join(os.fsencode(word) + b"\0" for word in words))
                options.seek(0)
            except OSError as error:
                raise _refusal(f"{error}.") from error

            files = ["--args", str(options.fileno()), "--json-status-fd", str(status.fileno())]
            result = await run_program(
                [program, *files, *SHELL, command],
                cwd="/",
                env={},  # such variables as LD_PRELOAD must act only inside
                timeout=self._timeout,
                max_output=self._max_output,
                pass_fds=[options.fileno(), status.fileno(), *sources],
            )
            # Bubblewrap's own failure looks like a command's, but it then reports no exit code.
            status.seek(0)
            if result.exit_code == 1 and b'"exit-code"' not in status.read():
                raise _refusal(_explain(result.output.strip()))
            return result

    def _find_bubblewrap(self) -> str:
        """Look on PATH, but not where a command could have put a program of that name."""
        if sys.platform != "linux":
            raise _refusal("It needs Linux. Run the agent in WSL 2 or a Linux virtual machine.")
        for entry in filter(os.path.isabs, os.get_exec_path()):
            program = shutil.which("bwrap", path=entry)
            if program is None:
                continue
            steps = [Path(program), *Path(program).parents]
            if not any(step.resolve().is_relative_to(self._folder) for step in steps):
                return program
        raise _refusal(f"There is no bwrap on PATH, outside the working folder. {_INSTALL}")

    def _settings(self) -> list[str]:
        variables = inherit(INHERITED) | {"HOME": HOME, "TMPDIR": "/tmp"}
        variables |= inherit(self._pass_env) | self._env
        options = ["--chdir", str(self._folder)]
        for name, value in variables.items():
            options += ["--setenv", name, value]
        return options


def _mount_options(
    plan: Mapping[Path, Access], open_files: ExitStack
) -> tuple[list[str], list[int]]:
    """Return the options that build the sandbox's files, and the descriptors that they name."""
    options = ["--proc", "/proc", "--dev", "/dev"]
    for folder in _SCRATCH:
        options += ["--size", str(_SCRATCH_BYTES), "--tmpfs", folder]
    sources = []
    sealed = ["/", "/dev"]  # they turn read-only once all that is inside them is mounted

    for path in sorted(plan):  # a folder comes before what is in it
        access = plan[path]
        if access is Access.LINK:
            options += ["--symlink", str(path.resolve()), str(path)]
        elif access is Access.NONE and path.is_dir():
            options += ["--tmpfs", str(path)]
            sealed.append(str(path))
        elif access is Access.NONE:
            # Bubblewrap mounts it without the right to open devices, so reading it is an error.
            options += ["--ro-bind", os.devnull, str(path)]
        else:
            sources.append(_open_exactly(path, open_files))
            option = "--bind-fd" if access is Access.WRITE else "--ro-bind-fd"
            options += [option, str(sources[-1]), str(path)]

    for folder in sealed:
        options += ["--remount-ro", folder]
    return options, sources


def _open_exactly(path: Path, open_files: ExitStack) -> int:
    """Hold on to a path, so that a link which takes its place cannot redirect the mount."""
    descriptor = os.open(path, os.O_PATH)
    open_files.callback(os.close, descriptor)
    if os.readlink(f"/proc/self/fd/{descriptor}") != str(path):
        raise _refusal(f"{path} was moved, or has become a link. Put it back.")
    return descriptor


def _explain(complaint: str) -> str:
    if "Unknown option" in complaint:
        return f"{complaint}\nThis bubblewrap is too old. {_INSTALL}"
    return (
        f"{complaint}\nBubblewrap must be allowed to make user namespaces and mount /proc. Check "
        "the sysctl user.max_user_namespaces, AppArmor's profile for bwrap, and a container's "
        "security options."
    )


def _refusal(cause: str) -> ToolError:
    return ToolError(f"The sandbox could not start, so the command was not run. {cause}")
