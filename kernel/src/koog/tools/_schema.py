"""JSON Schema from type hints.

A type has two schemas. The model is told the whole one. Values are checked against one that lets
anything through where Pydantic is the judge, since a validator may accept more than a schema says.
"""

import collections.abc as abc
import copy
import enum
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin

from koog.errors import ConfigError
from koog.tools import _hints, _pydantic
from koog.tools._check import JSON_TYPES
from koog.tools._docstrings import describe
from koog.tools._forms import form_of
from koog.tools._hints import Field
from koog.tools._marks import describe_marks, description_in

SEQUENCES = (list, tuple, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
SETS = (set, frozenset, abc.Set, abc.MutableSet)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)


def json_schema(hint: Any) -> dict[str, Any]:
    """Return the JSON Schema of a type. Only types that contain themselves go into `$defs`."""
    builder = _Builder(for_checking=False)
    return builder.finish(builder.build(hint))


def checking_schema(hint: Any) -> dict[str, Any]:
    builder = _Builder(for_checking=True)
    return builder.finish(builder.build(hint))


def object_schema(
    fields: Iterable[Field], notes: Mapping[str, str], *, for_checking: bool = False
) -> dict[str, Any]:
    builder = _Builder(for_checking=for_checking)
    return builder.finish(builder.record(fields, notes))


class _Builder:
    def __init__(self, *, for_checking: bool) -> None:
        self.for_checking = for_checking
        self.definitions: dict[str, Any] = {}
        self.open: list[Any] = []
        self.recursive: dict[Any, str] = {}

    def finish(self, schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:  # providers want to see the root's type
            schema = self.definitions[schema["$ref"].rpartition("/")[2]]
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def build(self, hint: Any) -> dict[str, Any]:
        origin = get_origin(hint)
        arguments = get_args(hint)
        if _pydantic.is_pydantic(hint):
            return {} if self.for_checking else self.pydantic(hint)
        if origin in (Annotated, Required, NotRequired):
            return describe_marks(self.build(arguments[0]), arguments[1:])
        if _hints.is_record(hint) or _hints.is_alias(hint):
            return self.named(hint)
        inner, _ = _hints.unwrap(hint)
        if inner is not hint:
            return self.build(getattr(hint, "__supertype__", inner))
        if origin is Literal:
            return _one_of(arguments)
        if _hints.is_union(hint):
            return {"anyOf": [self.build(each) for each in arguments]}
        if (origin or hint) in (*SEQUENCES, *SETS, *MAPPINGS):
            return self.collection(origin or hint, arguments)
        return _scalar(hint)

    def collection(self, kind: Any, arguments: tuple[Any, ...]) -> dict[str, Any]:
        if kind in MAPPINGS:
            values = self.build(arguments[1]) if arguments else {}
            return {"type": "object", "additionalProperties": values or True}
        if kind is tuple and arguments and arguments[-1] is not ...:
            items = [self.build(each) for each in arguments]
            size = len(items)
            any_item = items[0] if items.count(items[0]) == size else {"anyOf": items}
            fixed = {"prefixItems": items, "minItems": size, "maxItems": size}
            return {"type": "array", "items": any_item, **fixed}
        return {"type": "array", "items": self.build(arguments[0]) if arguments else {}}

    def named(self, hint: Any) -> dict[str, Any]:
        if hint in self.open:
            taken = hint.__name__ in {*self.definitions, *self.recursive.values()}
            suffix = len(self.recursive) if taken else ""
            self.recursive.setdefault(hint, f"{hint.__name__}{suffix}")
        elif hint not in self.recursive:
            self.open.append(hint)
            schema = self.definition(hint)
            self.open.pop()
            if hint not in self.recursive:
                return schema
            self.definitions[self.recursive[hint]] = schema
        return {"$ref": f"#/$defs/{self.recursive[hint]}"}

    def definition(self, hint: Any) -> dict[str, Any]:
        if _hints.is_alias(hint):
            return self.build(_hints.aliased(hint))
        description, notes = describe(_hints.origin_of(hint))
        schema = self.record(_hints.fields_of(hint), notes)
        return {**schema, "description": description} if description else schema

    def record(self, fields: Iterable[Field], notes: Mapping[str, str]) -> dict[str, Any]:
        properties: dict[str, Any] = {}
        required = []
        for field in fields:
            try:
                schema = properties[field.key] = self.build(field.hint)
            except ConfigError as error:
                raise ConfigError(f"{field.name}: {error}") from error
            if field.name in notes:
                schema["description"] = notes[field.name]
            if self.for_checking and field.key != field.name:
                # What we store goes by the field's own name, so either will do.
                properties.setdefault(field.name, schema)
            elif field.required:
                required.append(field.key)
            elif type(field.default) in (bool, int, float, str):
                schema["default"] = field.default
        closed = {"required": required, "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    def pydantic(self, hint: Any) -> dict[str, Any]:
        # Prefixed, so that two models' inner types of one name stay apart.
        prefix = "".join(filter(str.isalnum, getattr(hint, "__name__", ""))) + "_"
        schema = _pydantic.schema(hint, prefix)
        self.definitions |= {prefix + name: each for name, each in schema.pop("$defs", {}).items()}
        return schema | description_in(getattr(hint, "__metadata__", ()))


def _scalar(hint: Any) -> dict[str, Any]:
    if isinstance(hint, list | dict):
        raise ConfigError(f"{hint!r} is a value. Write a type, such as list[Invoice].")
    if hint is Any or hint is object:
        return {}
    if isinstance(hint, type) and issubclass(hint, enum.Enum):
        return _one_of(hint)
    if hint in JSON_TYPES:
        return {"type": JSON_TYPES[hint]}
    if form := form_of(hint):
        return copy.deepcopy(dict(form.schema))
    raise ConfigError(
        f"{hint!r} has no JSON form. Use plain types, collections, dates, enums, or a dataclass, "
        "attrs class, TypedDict or Pydantic model of them. A plugin can add one with koog_types."
    )


def _one_of(members: Iterable[Any]) -> dict[str, Any]:
    values = [each.value if isinstance(each, enum.Enum) else each for each in members]
    kinds = {JSON_TYPES.get(type(value)) for value in values}
    if None in kinds:
        raise ConfigError(f"The choices {values!r} are not all JSON values.")
    return {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}
