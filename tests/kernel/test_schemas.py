from __future__ import annotations

import dataclasses
import datetime as dt
import enum
import uuid
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired, TypedDict

import attrs
import jsonschema
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import ConfigError
from koog.errors import ValidationError
from koog.tools import check_json, from_json, json_schema, to_json

UserId = NewType("UserId", int)


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Tree:
    name: str
    children: list[Tree] = dataclasses.field(default_factory=list)
    parent: Tree | None = None


@attrs.frozen
class Line:
    """One line.

    Attributes:
        sku: The article.
    """

    sku: str
    _count: int = 1


class Options(TypedDict):
    fast: bool
    level: NotRequired[int]


class Point(NamedTuple):
    x: float
    y: float = 0.0


class Inner(pydantic.BaseModel):
    day: dt.date


class Model(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)
    inner: Inner

    @pydantic.field_validator("count")
    @classmethod
    def unlucky(cls, count):
        if count == 13:
            raise ValueError("unlucky")
        return count


@pydantic.dataclasses.dataclass
class Priced:
    cents: int = pydantic.Field(gt=0)


GOOD = [
    (int, 2.0, 2),
    (float, 2, 2.0),
    (str, "0042", "0042"),
    (UserId, 7, 7),
    (Any, {"a": [1]}, {"a": [1]}),
    (int | None, None, None),
    (int | str, "1", "1"),
    (float | int, 1, 1),
    (bool | int, 1, 1),
    (dt.date | int, "2026-01-02", dt.date(2026, 1, 2)),
    (dt.datetime, "2026-01-02T03:04:00Z", dt.datetime(2026, 1, 2, 3, 4, tzinfo=dt.UTC)),
    (Literal["a", 1], 1, 1),
    (Colour, "red", Colour.RED),
    (Literal[Colour.RED], "red", Colour.RED),
    (uuid.UUID, "0" * 32, uuid.UUID(int=0)),
    (Decimal, 0.1, Decimal("0.1")),
    (Path, "a/b", Path("a/b")),
    (list, [1, "a"], [1, "a"]),
    (dict, {"a": None}, {"a": None}),
    (set[int], [1, 1], {1}),
    (tuple[int, str], [1, "a"], (1, "a")),
    (tuple[int, ...], [1, 2], (1, 2)),
    (dict[int, Colour], {"1": "red"}, {1: Colour.RED}),
    (list[Annotated[dt.date, "a day"]], ["2026-01-02"], [dt.date(2026, 1, 2)]),
    (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")])),
    (list[Line | Point], [{"x": 1}, {"sku": "s", "count": 2}], [Point(1.0), Line("s", 2)]),
    (dict[str, object], {"a": [1]}, {"a": [1]}),
    (dict[bool, list[object]], {"false": [1]}, {False: [1]}),
    (Iterable[Colour], ["red"], [Colour.RED]),
    (Annotated[str, pydantic.AfterValidator(str.strip)], " a", "a"),
    (Options, {"fast": False}, {"fast": False}),
    (
        list[Model],
        [{"count": 1, "inner": {"day": "2026-01-02"}}],
        [Model(count=1, inner=Inner(day=dt.date(2026, 1, 2)))],
    ),
]


@pytest.mark.parametrize(("hint", "data", "value"), GOOD)
def test_json_becomes_its_type_and_back(hint, data, value):
    jsonschema.Draft202012Validator.check_schema(json_schema(hint))
    jsonschema.validate(data, json_schema(hint))
    built = from_json(data, hint)
    assert built == value and type(built) is type(value)
    assert from_json(to_json(built), hint) == value


@pytest.mark.parametrize(
    ("hint", "data", "says"),
    [
        (bool, "false", "boolean"),
        (bool, 0, "boolean"),
        (str, None, "string"),
        (str, 42, "string"),
        (int, True, "integer"),
        (int, 1.5, "integer"),
        (int, "1", "integer"),
        (float, 10**400, "too large"),
        (Literal[1, "a"], True, "one of"),
        (Colour, "RED", '"red"'),
        (Sequence[str], "abc", "array"),
        (tuple[int, int], [1], "at least 2"),
        (dt.date, "tomorrow", "isoformat"),
        (Decimal, "much", "not a number"),
        (dict[int, str], {"one": "a"}, "one"),
        (Tree, {"name": "a", "children": [{"name": 1}]}, r"children\[0\].name"),
        (Line, {"sku": "a", "cuont": 1}, "Did you mean 'count'"),
        (Decimal, "NaN", "not a number"),
        (Annotated[Decimal, pydantic.Field(gt=0)], "-5000", "above 0"),
        (Annotated[dt.date, pydantic.Field(le=dt.date(2000, 1, 1))], "2026-01-02", "at most"),
        (Annotated[list[int] | None, pydantic.Field(max_length=1)], [1, 2], "at most 1"),
        (list[Annotated[int, pydantic.Field(multiple_of=5)]], [7], "multiple of 5"),
        (dict[Literal["a"], int], {"b": 1}, "key 'b'"),
        (Priced, {"cents": 0}, "cents: Input should be greater than 0"),
        (Options, {}, "fast is required"),
        (Annotated[int, pydantic.Field(ge=1)], 0, "at least 1"),
        (Annotated[str, pydantic.Field(pattern="^a")], "b", "match"),
        (Model, {"count": "one", "inner": {"day": "2026-01-02"}}, "integer"),
        (Model, {"count": 13, "inner": {"day": "2026-01-02"}}, "unlucky"),
    ],
)
def test_nothing_is_coerced(hint, data, says):
    with pytest.raises(ValidationError, match=says):
        from_json(data, hint)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.5, 1.0, "a", "red"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "children", "x", "sku", "fast"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)


@given(json_values)
def test_the_check_agrees_with_jsonschema(value):
    for hint, _, _ in GOOD:
        schema = json_schema(hint)
        if jsonschema.Draft202012Validator(schema).is_valid(value):
            check_json(value, schema)
        else:
            with pytest.raises(ValidationError):
                check_json(value, schema)


def test_descriptions_come_from_docstrings():
    schema = json_schema(Line)
    assert schema["description"] == "One line."
    assert schema["properties"]["sku"]["description"] == "The article."
    assert "description" not in json_schema(Tree)


def test_a_type_without_a_json_form_is_refused():
    with pytest.raises(ConfigError, match="no JSON form"):
        json_schema(list[bytes])


def test_deep_unions_are_checked_in_linear_time():
    either = {"anyOf": [{"items": {"$ref": "#"}, "type": "array", "minItems": n} for n in (0, 1)]}
    value = "leaf"
    for _ in range(60):
        value = [value]
    with pytest.raises(ValidationError):
        check_json(value, either)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ValidationError, match="contains itself"):
        to_json(loop)
