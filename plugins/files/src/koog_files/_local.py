"""The disk, confined to one folder."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from koog import ConfigError, ToolError
from koog.plugins import checked
from koog_files._encoding import NotText, check_encoding, decode, encode_like
from koog_files._exclude import Exclusions
from koog_files._filesystem import FileSystem, missing, not_a_file, outside

MAX_FILE_BYTES = 64 * 2**20
MAX_PATH_LENGTH = 4096
PRIVATE = (".git", ".env", ".env.*")
LEGACY_ENCODING = "cp1252"


@checked
class LocalFileSystem(FileSystem):
    """The files under `root`. Neither `..`, an absolute path nor a symlink leads out of it.

    A file that is written keeps its encoding, and a new one is UTF-8.

    Args:
        root: The folder.
        exclude: Patterns as in `.gitignore`, in any letter case, for what is kept out of reach.
        encoding: Of the text files that are not UTF-8 and have no byte order mark.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] = ".",
        *,
        exclude: Sequence[str] = PRIVATE,
        encoding: str = LEGACY_ENCODING,
    ) -> None:
        if not os.path.isdir(folder := os.path.expanduser(root)):
            raise ConfigError(f"The root {os.path.abspath(folder)} is not a folder. Create it.")
        self._root = Path(os.path.realpath(folder))
        self._exclude = Exclusions(exclude)
        self._encoding = check_encoding(encoding)

    def read(self, path: str) -> str:
        decoded = decode(self.read_bytes(path), self._encoding)
        if decoded is None:
            raise NotText(
                f"{path!r} is binary, or in an unknown encoding. If it is text, save it as UTF-8, "
                "or set the `encoding` option of these tools."
            )
        return decoded.text

    def write(self, path: str, content: str) -> None:
        try:
            old_data = self.read_bytes(path)
        except ToolError:  # there is no encoding to keep; writing reports any other cause
            old_data = b""
        with _explained(path):
            data = encode_like(old_data, content, self._encoding, path)
        self.write_bytes(path, data)

    def exists(self, path: str) -> bool:
        with _explained(path):
            return self._locate(path).exists()

    def remove(self, path: str) -> None:
        with _explained(path):
            file = self._locate(path)
            if file == self._root:
                raise ToolError("The root folder cannot be removed.")
            if file.is_dir():
                file.rmdir()
            else:
                file.unlink()

    def read_bytes(self, path: str) -> bytes:
        with _explained(path):
            file = self._locate(path)
            if not file.is_file():  # opening a pipe would wait for ever
                raise not_a_file(path) if file.exists() else missing(path)
            if file.stat().st_size > MAX_FILE_BYTES:
                raise ToolError(f"{path!r} is larger than 64 MB, the limit. Split it.")
            return file.read_bytes()

    def write_bytes(self, path: str, data: bytes) -> None:
        with _explained(path):
            file = self._locate(path)
            if file.exists() and not file.is_file():
                raise not_a_file(path)
            if file.exists() and not os.access(file, os.W_OK):
                raise ToolError(f"{path!r} is read-only.")
            file.parent.mkdir(parents=True, exist_ok=True)
            # A crash or a full disk must leave the old file whole.
            draft = file.with_name(f".koog-{secrets.token_hex(8)}")
            try:
                with draft.open("xb") as stream:
                    if file.exists():
                        shutil.copymode(file, draft)
                    stream.write(data)
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)

    def entries(self, path: str) -> list[str]:
        with _explained(path):
            folder = self._locate(path)
            name = folder.relative_to(self._root).as_posix()
            if folder.is_file():
                return [name]
            found = []
            with os.scandir(folder) as children:
                for child in children:
                    entry = f"{name}/{child.name}".removeprefix("./")
                    with suppress(ToolError):  # what cannot be reached is not listed
                        if child.is_symlink():
                            self._locate(entry)
                        is_folder = child.is_dir(follow_symlinks=False)
                        if not self._exclude.hides_entry(entry, is_folder=is_folder):
                            found.append(f"{entry}/" if is_folder else entry)
            return sorted(found)

    def __repr__(self) -> str:
        return f"LocalFileSystem({str(self._root)!r})"

    def _locate(self, path: str) -> Path:
        if "\0" in path or len(path) > MAX_PATH_LENGTH:
            raise ToolError(f"A path has no NUL, and {MAX_PATH_LENGTH} characters at most.")
        # After a symlink loop, realpath leaves the rest of a path unresolved. Twice shows that.
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root) or real != Path(os.path.realpath(real)):
            raise outside(path)
        # A link is private if its own name is excluded, or if what it leads to is.
        as_named = Path(os.path.abspath(self._root / path))
        if any(self._is_excluded(each) for each in {real, as_named}):
            raise ToolError(f"{path!r} is kept private by the `exclude` option of these tools.")
        return real

    def _is_excluded(self, path: Path) -> bool:
        if path == self._root or not path.is_relative_to(self._root):
            return False
        relative = path.relative_to(self._root).as_posix()
        return self._exclude.hides(relative, is_folder=os.path.isdir(path))


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Tell the model what went wrong, without saying where the root is."""
    try:
        yield
    except FileNotFoundError as error:
        raise missing(path) from error
    except OSError as error:
        raise ToolError(f"Cannot use {path!r}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        raise ToolError(f"The name or text of {path!r} holds a lone surrogate.") from error
