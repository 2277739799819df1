"""Which of the machine's files a sandboxed command sees. What is not named here is not there."""

import enum
import os
import re
import sys
from collections.abc import Iterator, Sequence
from glob import glob
from pathlib import Path

from pathspec import GitIgnoreSpec

from koog import ConfigError, ToolError

HOME = "/run/home"
MAX_GUARDED = 500

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# Only what programs need in order to start, since the rest of /etc holds keys and passwords.
_SETTINGS = (
    *("alternatives", "ld.so.*", "ld-musl-*", "passwd", "group", "nsswitch.conf", "hosts"),
    *("localtime", "timezone", "os-release", "mime.types", "protocols", "services"),
    *("fonts", "terminfo", "java*", "ssl/certs", "ssl/openssl.cnf", "crypto-policies"),
)
_NOT_SYSTEM = ("/usr/src", "/usr/local/etc")  # container images keep applications there
_PYTHON_PARTS = ("bin", "lib", "lib64", "include", "pyvenv.cfg")
_PACKAGES = ("node_modules", "site-packages", "__pycache__")


class Access(enum.Enum):
    WRITE = enum.auto()
    READ = enum.auto()
    NONE = enum.auto()
    LINK = enum.auto()
    """Another name for a path that is there."""


class View:
    """The system's programs and the agent's Python to read, and one folder to change."""

    def __init__(
        self, folder: Path, read_only: Sequence[str | os.PathLike[str]], exclude: Sequence[str]
    ) -> None:
        self._folder = folder
        self._home = Path(os.path.expanduser("~")).resolve()
        if self._home.is_relative_to(folder):
            raise ConfigError(
                f"A sandbox in {folder} would hold your home folder, with its keys. Set cwd to "
                "the project's folder."
            )

        self._read_only = [Path(os.path.abspath(folder / Path(p).expanduser())) for p in read_only]
        for path in self._read_only:
            if not path.exists():
                raise ConfigError(f"read_only names {path}, which does not exist.")
            if path.resolve() == Path("/"):
                raise ConfigError("read_only cannot be /. Name the folders that commands need.")
            if _has_link_in(folder, path):
                raise ConfigError(
                    f"read_only names {path}, through a link that a command could point "
                    "elsewhere. Name the path that it leads to."
                )
        python = [path for path in _python_paths(folder) if not _has_link_in(folder, path)]
        self._targets = {path: path.resolve() for path in [*self._read_only, *python]}

        try:
            lines = [re.sub(r"^(!?)\./", r"\1/", pattern.casefold()) for pattern in exclude]
            self._exclude = GitIgnoreSpec.from_lines(lines, backend="simple")
        except (ValueError, re.error) as error:
            raise ConfigError(f"exclude takes patterns as in .gitignore. {error}") from error

    def plan(self) -> dict[Path, Access]:
        """Return what to mount for the next command. A path overrules the folders above it."""
        targets = {path: path.resolve() for path in _system_paths()} | self._targets
        plan = {self._folder: Access.WRITE}
        plan |= {real: Access.READ for real in targets.values() if real.exists()}

        for private in [self._home, *map(Path, _NOT_SYSTEM)]:
            if private.is_dir() and _access(plan, private) and not self._is_named(private):
                plan.setdefault(private, Access.NONE)

        for path in sorted(targets):
            if targets[path] != path and _access(plan, path) in (None, Access.NONE):
                plan.setdefault(path, Access.LINK)

        self._guard_folder(plan)
        return plan

    def _is_named(self, path: Path) -> bool:
        return any(path.is_relative_to(self._targets[each]) for each in self._read_only)

    def _guard_folder(self, plan: dict[Path, Access]) -> None:
        found = list(self._find_guarded())
        plan |= {path: access for path, access in found if access is Access.NONE}
        for path, access in found:
            # Guarding only takes rights away, even where a link leads into a hidden folder.
            if _access(plan, path) is Access.WRITE:
                plan[path] = access

        # A mount point cannot be renamed. If the folders above a guarded path could be, the next
        # command would find that path under a name which nothing guards.
        for path in list(plan):
            for above in path.parents:
                if _access(plan, above) is Access.WRITE:
                    plan[above] = Access.WRITE

        if sum(path.is_relative_to(self._folder) for path in plan) > MAX_GUARDED:
            raise ToolError(
                f"The sandbox would have to guard more than {MAX_GUARDED} paths, so the command "
                "was not run. Exclude whole folders, or set cwd to a folder further down."
            )

    def _find_guarded(self) -> Iterator[tuple[Path, Access]]:
        """Look through the folder, which may have changed since the last command."""
        waiting = [(str(self._folder), "")]
        while waiting:
            folder, prefix = waiting.pop()
            try:
                entries = list(os.scandir(folder))
            except FileNotFoundError:  # another program has just removed it
                continue
            except PermissionError:  # a command could give itself the right again
                yield Path(folder), Access.NONE
                continue

            for entry in entries:
                name = prefix + entry.name.casefold() + ("/" if entry.is_dir() else "")
                access = self._judge(entry, name)
                if access is not None:
                    real = Path(os.path.realpath(entry.path))
                    if self._folder in real.parents and real.exists():
                        yield real, access
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _PACKAGES:
                    waiting.append((entry.path, name))

    def _judge(self, entry: os.DirEntry[str], name: str) -> Access | None:
        if self._exclude.match_file(name):
            return Access.NONE
        if entry.name == ".git":  # its hooks and settings run later, outside the sandbox
            return Access.READ
        if not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
            return Access.NONE  # a socket or a pipe leads to a process outside
        return None


def _access(plan: dict[Path, Access], path: Path) -> Access | None:
    """Return what the plan says of a path, or of the nearest folder above it."""
    return next((plan[each] for each in [path, *path.parents] if each in plan), None)


def _has_link_in(folder: Path, path: Path) -> bool:
    """Whether the way to a path leads through a link that is kept in the folder."""
    links = [step for step in [path, *path.parents] if step.is_symlink()]
    return any(link.parent.resolve().is_relative_to(folder) for link in links)


def _system_paths() -> list[Path]:
    settings = [found for pattern in _SETTINGS for found in glob(f"/etc/{pattern}")]
    return [Path(each) for each in [*_SYSTEM, *settings] if os.path.exists(each)]


def _python_paths(folder: Path) -> list[Path]:
    """The agent's own Python, which is often installed in the user's home."""
    prefixes = {sys.prefix, sys.base_prefix}
    paths = [Path(prefix, part) for prefix in prefixes for part in _PYTHON_PARTS]
    paths = [path for path in paths if path.exists()]
    # One that is in the folder is guarded whole: the agent runs its code outside the sandbox.
    paths += [Path(prefix) for prefix in prefixes if folder in Path(prefix).resolve().parents]
    # A virtual environment may reach its interpreter through a link that is in neither.
    step = Path(sys.executable)
    while step.is_symlink():
        step = Path(os.path.abspath(step.parent / step.readlink()))
        paths.append(step)
    return paths
