"""Between the entries that a store keeps and the typed ones that the kernel works with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from koog.errors import ConfigError, FormatError, KoogError
from koog.journal._changes import PluginChange, type_of
from koog.journal._codec import KINDS, Change
from koog.journal._entry import Entry, check_version
from koog.journal._path import EntryPath
from koog.prompt._part_json import DAMAGE, field
from koog.tools import to_json


class TypedEntry(NamedTuple):
    """A change, and when and where it was made."""

    seq: int
    run: str
    path: EntryPath
    thread: str
    """Empty in the session's own conversation; else the path of the branch or sub-agent."""
    time: float
    change: Change


def encode(entry: TypedEntry) -> Entry:
    data = entry.change.to_json()
    if entry.thread and not isinstance(entry.change, PluginChange):
        data["thread"] = str(entry.thread)
    return Entry(entry.seq, entry.run, str(entry.path), type_of(entry.change), entry.time, data)


def decode(session: str, entry: Entry) -> TypedEntry:
    check_version(entry.version)
    path = EntryPath(entry.path)
    if _is_plugins(entry.type):
        change = PluginChange(entry.type, entry.data)
        return TypedEntry(entry.seq, entry.run, path, "", entry.time, change)
    if entry.type not in KINDS:
        raise FormatError(
            f"Session {session!r} has an entry of the unknown type {entry.type!r}. "
            "Upgrade koog-kernel. Nothing was changed."
        )
    try:
        thread = field(entry.data, "thread", str, "")
        known = KINDS[entry.type].from_json(entry.data)
    except (*DAMAGE, KoogError) as error:
        raise damaged(session, entry.seq, error) from error
    return TypedEntry(entry.seq, entry.run, path, thread, entry.time, known)


def damaged(session: str, seq: int, error: Exception) -> FormatError:
    return FormatError(
        f"Entry {seq} of session {session!r} is damaged ({error!r}). "
        "Restore a backup. Nothing was changed."
    )


def plugin_change(type: str, data: Mapping[str, Any]) -> PluginChange:
    """Check what a plugin wants recorded."""
    if not isinstance(type, str) or not _is_plugins(type):
        raise ConfigError(
            f"A plugin's entry type is 'plugin:type', as in 'acme:note', not {type!r}."
        )
    if not isinstance(data, Mapping):
        raise ConfigError(f"The data of a {type} entry is a mapping of JSON values.")
    return PluginChange(type, to_json(data))


def _is_plugins(type: str) -> bool:
    return ":" in type
