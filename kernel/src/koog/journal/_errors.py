"""Errors as stored data, so that a resumed run can be given those that it had caught."""

from collections.abc import Mapping
from typing import Any

from koog._support import redact, shorten
from koog.errors import JournalMismatch, KoogError
from koog.journal._entry import Entry
from koog.prompt._part_json import field

_FOREIGN = "This was raised before the run was resumed. Its text was not stored."


def dump_error(error: BaseException) -> dict[str, Any]:
    """Only our own errors are known to hold no credentials, so others keep only their class."""
    data: dict[str, Any] = {"error": _name(type(error))}
    if isinstance(error, ExceptionGroup):
        data["members"] = [dump_error(each) for each in error.exceptions]
    elif isinstance(error, KoogError):
        data["text"] = shorten(redact(str(error)), 2000)
        data["fields"] = {
            key: value if isinstance(value, int | float) else None
            for key, value in vars(error).items()
            if not key.startswith("_")
        }
    return data


def check_error(data: Mapping[str, Any]) -> None:
    field(data, "error", str)
    field(data, "fields", dict, None)
    for each in field(data, "members", list, ()):
        check_error(each)


def stored_error(entry: Entry) -> Exception:
    """Return the error in a `failed` entry. Its class must be loaded: nothing is imported."""
    return _load(entry.data, entry.path)


def _load(data: Mapping[str, Any], path: str) -> Exception:
    if members := data.get("members"):
        return ExceptionGroup(_FOREIGN, [_load(each, path) for each in members])
    name, classes = data["error"], [Exception]
    for kind in classes:
        classes += type.__subclasses__(kind)
    for kind in reversed(classes):  # of two classes with one name, the newer is the one in use
        if _name(kind) == name:
            error = kind.__new__(kind)
            error.args = (data.get("text", _FOREIGN),)
            vars(error).update(data.get("fields", {}))
            return error
    raise JournalMismatch(
        f"At {path} the run caught {name}, which cannot be raised again here. Import its "
        "module before you resume, or send new input to leave that run behind."
    )


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
