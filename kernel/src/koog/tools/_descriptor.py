"""What a model is told about a tool."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import attrs

from koog._frozen import frozen
from koog.errors import ConfigError


@frozen
class ToolParameterType:
    """A way to build a JSON Schema without type hints."""

    STRING: ClassVar[ToolParameterType]
    INTEGER: ClassVar[ToolParameterType]
    FLOAT: ClassVar[ToolParameterType]
    BOOLEAN: ClassVar[ToolParameterType]
    NULL: ClassVar[ToolParameterType]

    _schema: dict[str, Any]

    @classmethod
    def enum(cls, *entries: str) -> ToolParameterType:
        """One of these strings."""
        return cls({"type": "string", "enum": list(entries)})

    @classmethod
    def list_of(cls, items: ToolParameterType) -> ToolParameterType:
        """An array."""
        return cls({"type": "array", "items": items.to_json_schema()})

    @classmethod
    def any_of(cls, *types: ToolParameterType) -> ToolParameterType:
        """A value of any of these types."""
        return cls({"anyOf": [each.to_json_schema() for each in types]})

    @classmethod
    def object(
        cls,
        required: Iterable[ToolParameterDescriptor] = (),
        optional: Iterable[ToolParameterDescriptor] = (),
        *,
        additional: ToolParameterType | bool = False,
    ) -> ToolParameterType:
        """An object with these properties, and others only if `additional` allows them."""
        required = list(required)
        properties = {
            each.name: {**each.type.to_json_schema(), "description": each.description}
            for each in (*required, *optional)
        }
        others = additional if isinstance(additional, bool) else additional.to_json_schema()
        rules = {"required": [each.name for each in required], "additionalProperties": others}
        return cls({"type": "object", "properties": properties, **rules})

    def to_json_schema(self) -> dict[str, Any]:
        """Return the schema."""
        return copy.deepcopy(self._schema)


ToolParameterType.STRING = ToolParameterType({"type": "string"})
ToolParameterType.INTEGER = ToolParameterType({"type": "integer"})
ToolParameterType.FLOAT = ToolParameterType({"type": "number"})
ToolParameterType.BOOLEAN = ToolParameterType({"type": "boolean"})
ToolParameterType.NULL = ToolParameterType({"type": "null"})


@frozen
class ToolParameterDescriptor:
    """One named parameter."""

    name: str
    description: str
    type: ToolParameterType


@frozen
class ToolDescriptor:
    """A tool's name, its description, and the JSON Schema of its arguments, kept as given."""

    name: str
    description: str = ""
    schema: Mapping[str, Any] = attrs.field(factory=lambda: {"type": "object", "properties": {}})

    def __attrs_post_init__(self) -> None:
        if not self.name.strip():
            raise ConfigError("A tool needs a name.")

    @classmethod
    def from_parameters(
        cls,
        name: str,
        description: str,
        required: Iterable[ToolParameterDescriptor] = (),
        optional: Iterable[ToolParameterDescriptor] = (),
    ) -> ToolDescriptor:
        """Describe a tool by its lists of parameters."""
        return cls(name, description, ToolParameterType.object(required, optional).to_json_schema())
