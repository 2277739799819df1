"""The JSON forms of classes that have no fields to read: the standard ones, and plugins'."""

import datetime
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from koog._frozen import frozen
from koog._support import require
from koog.plugins import default_host

_DATES = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}
_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(
    rf"(-)?P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
)
_UNITS = ("weeks", "days", "hours", "minutes", "seconds")


@frozen
class JsonForm:
    """How a class is written as JSON. A plugin's `koog_types` hook teaches us one.

    Attributes:
        schema: What the model is told, and what its value is checked against.
        load: Makes an instance from JSON that fits the schema. It may raise `ValueError`.
        dump: Makes JSON from an instance.
    """

    schema: Mapping[str, Any]
    load: Callable[[Any], Any]
    dump: Callable[[Any], Any]


def form_of(kind: Any) -> JsonForm | None:
    """Return the form of a standard class, or else of one that a plugin has taught us."""
    if not isinstance(kind, type):
        return None
    return _standard_form(kind) or _taught_form(kind)


def type_name(kind: type) -> str:
    """Return "package.Class". Inner modules are left out, because libraries move classes."""
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}"


@lru_cache(512)
def _standard_form(kind: Any) -> JsonForm | None:
    for base, format in _DATES.items():
        if issubclass(kind, base):
            schema = {"type": "string", "format": format}
            return JsonForm(schema, kind.fromisoformat, kind.isoformat)
    if issubclass(kind, datetime.timedelta):
        text = {"type": "string", "format": "duration"}
        seconds = {"type": "number", "description": "Seconds."}
        return JsonForm({"anyOf": [text, seconds]}, _load_duration, _dump_duration)
    name = type_name(kind)
    if name == "decimal.Decimal":
        either = {"anyOf": [{"type": "number"}, {"type": "string"}]}
        return JsonForm(either, partial(_load_decimal, kind), str)
    if name == "uuid.UUID":
        return JsonForm({"type": "string", "format": "uuid"}, kind, str)
    if name.startswith("pathlib."):
        return JsonForm({"type": "string"}, kind, str)
    return None


def _taught_form(kind: type) -> JsonForm | None:
    taught = {each.name: each for each in default_host().registrations("types")}
    for base in kind.__mro__:
        if type_name(base) in taught:
            return _create(taught[type_name(base)].name, taught[type_name(base)].plugin)
    return None


@lru_cache(512)
def _create(name: str, plugin: str) -> JsonForm:
    form: JsonForm = default_host().create("types", name)
    require(form, JsonForm, f"What {plugin} gives for the type {name}")
    return form


def _load_decimal(kind: Any, value: Any) -> Any:
    try:
        number = kind(str(value))
        if number.is_finite():
            return number
    except ArithmeticError:
        pass
    raise ValueError(f"{value!r} is not a number")


def _load_duration(value: str | float) -> datetime.timedelta:
    if not isinstance(value, str):
        return datetime.timedelta(seconds=value)
    found = _DURATION.fullmatch(value)
    if not found or value.endswith(("P", "T")):
        raise ValueError(
            f"{value!r} is no ISO 8601 duration in weeks, days, hours, minutes and seconds, "
            "such as P1DT2H30M"
        )
    sign, *amounts = found.groups("0")
    length = datetime.timedelta(**dict(zip(_UNITS, map(float, amounts), strict=True)))
    return -length if sign == "-" else length


def _dump_duration(length: datetime.timedelta) -> str:
    sign = "-" if length < datetime.timedelta() else ""
    length = abs(length)
    minutes, seconds = divmod(length.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{length.microseconds:06}".rstrip("0").rstrip(".")
    return f"{sign}P{length.days}DT{hours}H{minutes}M{seconds}{fraction}S"
