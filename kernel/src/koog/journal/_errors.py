"""Errors as stored data, so that a resumed run can be given those that it had caught."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from koog._frozen import frozen
from koog._support import redact, shorten
from koog.errors import JournalMismatch, KoogError
from koog.journal._entry import Entry
from koog.prompt._part_json import field

_FOREIGN = "This was raised before the run was resumed. Its text was not stored."


@frozen
class Raised:
    """What is kept of an error. Only ours are known to hold no credentials, so keep their text."""

    error: str
    """Its class, as "module:Name"."""
    text: str | None = None
    fields: Mapping[str, Any] | None = None
    members: tuple[Raised, ...] = ()

    @classmethod
    def of(cls, error: BaseException) -> Raised:
        name = _name(type(error))
        if isinstance(error, ExceptionGroup):
            return cls(name, members=tuple(cls.of(each) for each in error.exceptions))
        if not isinstance(error, KoogError):
            return cls(name)
        fields = {
            key: value if isinstance(value, int | float) else None
            for key, value in vars(error).items()
            if not key.startswith("_")
        }
        return cls(name, safe_text(error), fields)

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"error": self.error}
        if self.text is not None:
            data["text"] = self.text
            data["fields"] = self.fields
        if self.members:
            data["members"] = [each.to_json() for each in self.members]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Raised:
        return cls(
            error=field(data, "error", str),
            text=field(data, "text", str, None),
            fields=field(data, "fields", dict, None),
            members=tuple(cls.from_json(each) for each in field(data, "members", list, ())),
        )

    def revive(self, path: str) -> Exception:
        """Make the error again. Its class must be loaded: nothing is imported."""
        if self.members:
            return ExceptionGroup(_FOREIGN, [each.revive(path) for each in self.members])
        kind = _loaded_class(self.error)
        if kind is None:
            raise JournalMismatch(
                f"At {path} the run caught {self.error}, which cannot be raised again here. Import "
                "its module before you resume, or send new input to leave that run behind."
            )
        error = kind.__new__(kind)
        error.args = (_FOREIGN if self.text is None else self.text,)
        vars(error).update(self.fields or {})
        return error


def safe_text(error: BaseException) -> str:
    """Return what may be stored of why something failed."""
    if isinstance(error, KoogError):
        return shorten(redact(str(error)), 2000)
    return type(error).__name__


def stored_error(entry: Entry) -> Exception:
    """Return the error in a `failed` entry. Its class must be loaded: nothing is imported."""
    return Raised.from_json(entry.data).revive(entry.path)


def _loaded_class(name: str) -> type[Exception] | None:
    classes = [Exception]
    for kind in classes:
        classes += type.__subclasses__(kind)
    # Of two classes with one name, the newer is the one in use.
    return next((kind for kind in reversed(classes) if _name(kind) == name), None)


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
