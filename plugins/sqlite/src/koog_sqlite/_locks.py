"""Claims as locks on single bytes of one empty file, which the system drops when a process dies.

POSIX locks belong to a process, and closing any descriptor of a file drops them all. So a process
opens each lock file once, however many stores and claims it has, and tells them apart itself.
"""

from __future__ import annotations

import errno
import hashlib
import os
import struct
import sys
import threading
from collections.abc import Iterable

import attrs

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, byte: int, *, locked: bool) -> None:
        os.lseek(descriptor, byte, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

    def _is_held_elsewhere(descriptor: int, byte: int) -> bool:
        try:
            _set(descriptor, byte, locked=True)
        except PermissionError:
            return True
        _set(descriptor, byte, locked=False)
        return False
else:
    import fcntl

    def _set(descriptor: int, byte: int, *, locked: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, byte)

    def _is_held_elsewhere(descriptor: int, byte: int) -> bool:
        """Ask without taking the lock, which would turn away a run that wants it just then."""
        # `struct flock` has its type first on Linux, and near its end on macOS and the BSDs.
        if sys.platform == "linux":
            layout, asked, place_of_type = "hhqqi4x", (fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0), 0
        else:
            layout, asked, place_of_type = "qqihh8x", (byte, 1, 0, fcntl.F_WRLCK, os.SEEK_SET), 3
        answer = fcntl.fcntl(descriptor, fcntl.F_GETLK, struct.pack(layout, *asked))
        return bool(struct.unpack(layout, answer)[place_of_type] != fcntl.F_UNLCK)


@attrs.define
class _LockFile:
    descriptor: int
    identity: tuple[int, int]
    held: dict[int, Lock] = attrs.Factory(dict)

    def close_if_unused(self) -> None:
        if not self.held:
            del _files[self.identity]
            os.close(self.descriptor)


_files: dict[tuple[int, int], _LockFile] = {}
_mutex = threading.Lock()


@attrs.frozen(eq=False)
class Lock:
    _file: _LockFile
    _byte: int

    @property
    def is_held(self) -> bool:
        return self._file.held.get(self._byte) is self

    def release(self) -> None:
        with _mutex:
            if self.is_held:
                _set(self._file.descriptor, self._byte, locked=False)
                del self._file.held[self._byte]
                self._file.close_if_unused()


def acquire(database: str, name: bytes) -> Lock | None:
    """Lock `name` in the file beside `database`, or return `None` if someone holds it."""
    byte = _byte_for(name)
    with _mutex:
        file = _open(database)
        if byte in file.held:
            return None
        try:
            _set(file.descriptor, byte, locked=True)
        except OSError as error:
            file.close_if_unused()
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return None
            raise
        lock = file.held[byte] = Lock(file, byte)
        return lock


def held_among(database: str, names: Iterable[bytes]) -> set[bytes]:
    """Return the names that this process or another has locked."""
    with _mutex:
        file = _open(database)
        try:
            bytes_ = {name: _byte_for(name) for name in names}
            return {
                name
                for name, byte in bytes_.items()
                if byte in file.held or _is_held_elsewhere(file.descriptor, byte)
            }
        finally:
            file.close_if_unused()


def _byte_for(name: bytes) -> int:
    return int.from_bytes(hashlib.sha256(name).digest()[:8]) >> 2


def _open(database: str) -> _LockFile:
    path = f"{os.path.realpath(database)}-claims"
    if os.path.exists(path) and (file := _files.get(_identity(path))):
        return file
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, os.stat(database).st_mode & 0o666)
    file = _LockFile(descriptor, _identity(descriptor))
    _files[file.identity] = file
    return file


def _identity(file: str | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _forget() -> None:
    """A forked child inherits no locks."""
    global _mutex
    _mutex = threading.Lock()
    for file in list(_files.values()):
        file.held.clear()
        file.close_if_unused()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
