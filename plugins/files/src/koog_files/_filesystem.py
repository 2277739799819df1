"""What the tools read and write through."""

import builtins
import posixpath
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping

from koog import ToolError
from koog.errors import UnsupportedError

# A file system should raise only the first. One that lets its store's own errors out must still
# be able to write a new file, and be searched without a `.gitignore`.
FAILURES = (ToolError, OSError, LookupError, ValueError)


class FileSystem(ABC):
    """Text files under a root. Paths are relative to it, with forward slashes.

    The methods may block, since the tools call them in threads. They raise `ToolError`, whose
    message the model sees.
    """

    @abstractmethod
    def read(self, path: str) -> str:
        """Return a file's text exactly, with its line endings and any byte order mark."""

    @abstractmethod
    def write(self, path: str, content: str) -> None:
        """Create or replace a file, and any folders above it."""

    @abstractmethod
    def entries(self, path: str) -> builtins.list[str]:
        """Return the sorted paths directly in a folder, those of folders ending in `/`.

        For a file, return its own path alone.
        """

    def list(self, path: str = ".") -> builtins.list[str]:
        """Return the sorted paths of all the files under a folder."""
        return sorted(each for each in walk(self, path) if not each.endswith("/"))

    def exists(self, path: str) -> bool:
        """Whether there is a file or a folder at this path."""
        try:
            self.entries(path)
        except FAILURES:
            return False
        return True

    def read_bytes(self, path: str) -> bytes:
        """Return a file as it is stored, for an image or an undo. By default, its text in UTF-8."""
        return self.read(path).encode(errors="surrogatepass")

    def write_bytes(self, path: str, data: bytes) -> None:
        """Put back what `read_bytes` returned."""
        self.write(path, data.decode(errors="surrogatepass"))

    def remove(self, path: str) -> None:
        """Remove a file or an empty folder. Only the undo of a new file needs this."""
        raise UnsupportedError(f"{type(self).__name__} cannot remove {path!r}. Add `remove` to it.")


def walk(
    fs: FileSystem,
    path: str,
    enters: Callable[[str], bool] = lambda _: True,
    on_error: Callable[[ToolError], object] | None = None,
) -> Iterator[str]:
    """Yield the entries under `path`, the shallowest first."""
    waiting = deque(fs.entries(path))
    folders = deque[str]()
    while waiting or folders:
        if waiting:
            yield (entry := waiting.popleft())
            if entry.endswith("/") and enters(entry):
                folders.append(entry)
            continue
        try:
            waiting.extend(fs.entries(folders.popleft()))
        except ToolError as error:
            if on_error is None:
                raise
            on_error(error)


def start_of_walk(fs: FileSystem, path: str) -> str:
    """Return the folder of a walk's first entries as they spell it: `""`, or with a last slash."""
    first = next(iter(fs.entries(path)), "")
    parent, slash, _ = first.rstrip("/").rpartition("/")
    return parent + slash


def is_file(fs: FileSystem, path: str) -> bool:
    """Whether a path is its own only entry, as a file is and a folder never is."""
    entries = fs.entries(path)
    if len(entries) != 1 or entries[0].endswith("/"):
        return False
    # A folder that holds one file looks the same, but that file can be reached through it.
    return not fs.exists(f"{path}/{posixpath.basename(entries[0])}")


def outside(path: str) -> ToolError:
    return ToolError(f"{path!r} is outside the root folder. Use a path relative to the root.")


def missing(path: str) -> ToolError:
    return ToolError(f"{path!r} does not exist. List its folder to see what does.")


def not_a_file(path: str) -> ToolError:
    return ToolError(f"{path!r} is not a file. If it is a folder, list it.")


class MemFileSystem(FileSystem):
    """Files in a dictionary, for tests and scratch work.

    Args:
        files: The text of the first files, by path.
    """

    def __init__(self, files: Mapping[str, str] | None = None) -> None:
        self._files: dict[str, str] = {}
        self._folders: dict[str, set[str]] = {"": set()}
        for path, content in (files or {}).items():
            self.write(path, content)

    def read(self, path: str) -> str:
        if (key := _key(path)) not in self._files:
            raise not_a_file(path) if key in self._folders else missing(path)
        return self._files[key]

    def write(self, path: str, content: str) -> None:
        names = (key := _key(path)).split("/")
        above = ["/".join(names[:count]) for count in range(len(names))]
        if key in self._folders:
            raise not_a_file(path)
        if any(folder in self._files for folder in above):
            raise ToolError(f"Cannot write {path!r}: a file is in the way of its folder.")
        self._files[key] = content
        for folder, entry in zip(above, [*[f"{each}/" for each in above[1:]], key], strict=True):
            self._folders.setdefault(folder, set()).add(entry)

    def entries(self, path: str) -> list[str]:
        if (key := _key(path)) in self._files:
            return [key]
        if key not in self._folders:
            raise missing(path)
        return sorted(self._folders[key])

    def remove(self, path: str) -> None:
        key = _key(path)
        if key in self._files:
            del self._files[key]
            entry = key
        elif not key or self.entries(path):
            raise ToolError(f"Cannot remove {path!r}: it is the root, or is not empty.")
        else:
            del self._folders[key]
            entry = f"{key}/"
        self._folders[posixpath.dirname(key)].remove(entry)


def _key(path: str) -> str:
    key = posixpath.normpath(path.lstrip("/"))
    if key.partition("/")[0] == "..":
        raise outside(path)
    return "" if key == "." else key
