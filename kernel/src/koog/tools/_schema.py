"""JSON Schema from type hints."""

import collections.abc as abc
import datetime
import enum
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin

from koog.errors import ConfigError
from koog.tools import _hints
from koog.tools._hints import Field
from koog.tools._marks import describe_marks

JSON_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
SEQUENCES = (list, tuple, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
SETS = (set, frozenset, abc.Set, abc.MutableSet)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
DATES = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}


def json_schema(hint: Any) -> dict[str, Any]:
    """Return the JSON Schema of a type. Only types that contain themselves go into `$defs`."""
    builder = _Builder()
    return builder.finish(builder.build(hint))


def object_schema(fields: Iterable[Field], notes: Mapping[str, str]) -> dict[str, Any]:
    builder = _Builder()
    return builder.finish(builder.record(fields, notes))


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        self.open: list[Any] = []
        self.recursive: dict[Any, str] = {}

    def finish(self, schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:  # providers want to see the root's type
            schema = self.definitions[schema["$ref"].rpartition("/")[2]]
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def build(self, hint: Any) -> dict[str, Any]:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin in (Annotated, Required, NotRequired):
            return describe_marks(self.build(arguments[0]), arguments[1:])
        if _hints.is_record(hint) or _hints.is_alias(hint):
            return self.named(hint)
        if (inner := _hints.unwrap(hint)[0]) is not hint:
            return self.build(inner)
        if origin is Literal:
            return _one_of(arguments)
        if _hints.is_union(hint):
            return {"anyOf": [self.build(each) for each in arguments]}
        if (origin or hint) in (*SEQUENCES, *SETS, *MAPPINGS):
            return self.collection(origin or hint, arguments)
        if _hints.is_pydantic(hint):
            return self.pydantic(hint)
        return _scalar(hint)

    def collection(self, kind: Any, arguments: tuple[Any, ...]) -> dict[str, Any]:
        if kind in MAPPINGS:
            values = self.build(arguments[1]) if arguments else {}
            return {"type": "object", "additionalProperties": values or True}
        if kind is tuple and arguments and arguments[-1] is not ...:
            items, size = [self.build(each) for each in arguments], len(arguments)
            any_item = items[0] if items.count(items[0]) == size else {"anyOf": items}
            fixed = {"prefixItems": items, "minItems": size, "maxItems": size}
            return {"type": "array", "items": any_item, **fixed}
        return {"type": "array", "items": self.build(arguments[0]) if arguments else {}}

    def named(self, hint: Any) -> dict[str, Any]:
        if hint in self.open:
            taken = hint.__name__ in {*self.definitions, *self.recursive.values()}
            self.recursive.setdefault(
                hint, f"{hint.__name__}{len(self.recursive) if taken else ''}"
            )
        elif hint not in self.recursive:
            self.open.append(hint)
            if _hints.is_alias(hint):
                schema = self.build(hint.__value__)
            else:
                description, notes = _hints.describe(hint)
                schema = self.record(_hints.fields_of(hint), notes)
                if description:
                    schema["description"] = description
            self.open.pop()
            if hint not in self.recursive:
                return schema
            self.definitions[self.recursive[hint]] = schema
        return {"$ref": f"#/$defs/{self.recursive[hint]}"}

    def record(self, fields: Iterable[Field], notes: Mapping[str, str]) -> dict[str, Any]:
        properties: dict[str, Any] = {}
        required = []
        for field in fields:
            try:
                schema = properties[field.name] = self.build(field.hint)
            except ConfigError as error:
                raise ConfigError(f"{field.name}: {error}") from error
            if field.name in notes:
                schema["description"] = notes[field.name]
            if field.required:
                required.append(field.name)
            elif type(field.default) in (bool, int, float, str):
                schema["default"] = field.default
        closed = {"required": required, "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    def pydantic(self, model: Any) -> dict[str, Any]:
        # Prefixed, so that two models' inner types of one name stay apart.
        prefix = "".join(filter(str.isalnum, model.__name__)) + "_"
        schema: dict[str, Any] = model.model_json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        self.definitions |= {prefix + name: each for name, each in schema.pop("$defs", {}).items()}
        return schema


def _scalar(hint: Any) -> dict[str, Any]:
    if isinstance(hint, list | dict):
        raise ConfigError(f"{hint!r} is a value. Write a type, such as list[Invoice].")
    if hint is Any or hint is object:
        return {}
    if isinstance(hint, type) and issubclass(hint, enum.Enum):
        return _one_of(hint)
    if hint in DATES:
        return {"type": "string", "format": DATES[hint]}
    if hint in JSON_TYPES:
        return {"type": JSON_TYPES[hint]}
    if _hints.is_textual(hint):
        if hint.__name__ == "Decimal":
            return {"anyOf": [{"type": "number"}, {"type": "string"}]}
        return (
            {"type": "string", "format": "uuid"} if hint.__name__ == "UUID" else {"type": "string"}
        )
    raise ConfigError(
        f"{hint!r} has no JSON form. Use plain types, collections, dates, enums, or a dataclass, "
        "attrs class, TypedDict or Pydantic model of them."
    )


def _one_of(members: Iterable[Any]) -> dict[str, Any]:
    values = [each.value if isinstance(each, enum.Enum) else each for each in members]
    kinds = {JSON_TYPES.get(type(value)) for value in values}
    if None in kinds:
        raise ConfigError(f"The choices {values!r} are not all JSON values.")
    return {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}
