"""Constraints, Pydantic's types, generics and local classes, in arguments and typed answers."""

from __future__ import annotations

import dataclasses
import datetime as dt
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Generic, Literal, TypeVar

import annotated_types
import jsonschema
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from koog import ConfigError, StructuredSchema, Tool, ToolDescriptor, tool
from koog.errors import ValidationError
from koog.plugins import PluginHost, hookimpl
from koog.tools import check_json, from_json, json_schema, to_json
from koog_testing import call

if TYPE_CHECKING:
    from nowhere import Unseen

    from koog import ToolContext

T = TypeVar("T")


@dataclasses.dataclass
class Page(Generic[T]):
    items: list[T]
    first: T | None = None


@dataclasses.dataclass
class Days(Page[dt.date]):
    pass


class Priced(pydantic.BaseModel):
    price: float

    @pydantic.field_validator("price", mode="before")
    @classmethod
    def without_sign(cls, price):
        return price.removeprefix("$") if isinstance(price, str) else price


class Labelled(pydantic.BaseModel):
    price: str


@dataclasses.dataclass
class Basket:
    items: list[Priced]
    owner: Annotated[str, Field(alias="ownerName")] = "nobody"


Money = Annotated[Decimal, Field(max_digits=5, decimal_places=2)]
Code = Annotated[
    str, pydantic.StringConstraints(strip_whitespace=True, to_upper=True, max_length=3)
]
Cents = Annotated[float, Field(multiple_of=0.01)]
DAY = dt.date(2026, 1, 2)


@pytest.mark.parametrize(
    ("hint", "data", "value"),
    [
        (Money, "123.45", Decimal("123.45")),
        (Money | None, None, None),
        (Code, " abc ", "ABC"),
        (Cents, 19.99, 19.99),
        (Cents, 0.07, 0.07),
        (Cents, 5, 5.0),
        (Annotated[Decimal, annotated_types.MultipleOf(0.01)], "0.07", Decimal("0.07")),
        (Annotated[int, pydantic.BeforeValidator(len)], "four", 4),
        (Priced, {"price": "$4.50"}, Priced(price=4.5)),
        (Basket, {"items": [{"price": "$1"}], "ownerName": "a"}, Basket([Priced(price=1)], "a")),
        (dict[str, Priced | None], {"a": {"price": "$1"}}, {"a": Priced(price=1)}),
        (Priced | Labelled, {"price": "1"}, Labelled(price="1")),
        (dt.timedelta, "P1DT2H0.5S", dt.timedelta(days=1, hours=2, seconds=0.5)),
        (dt.timedelta, "-PT90M", -dt.timedelta(minutes=90)),
        (dt.timedelta, 90, dt.timedelta(seconds=90)),
        (pydantic.HttpUrl, "https://example.org/a", pydantic.HttpUrl("https://example.org/a")),
        (pydantic.AwareDatetime, "2026-01-02T00:00:00Z", dt.datetime(2026, 1, 2, tzinfo=dt.UTC)),
        (Page[dt.date], {"items": ["2026-01-02"], "first": "2026-01-02"}, Page([DAY], DAY)),
        (Page[Page[int]], {"items": [{"items": [1]}]}, Page([Page([1])])),
        (Page, {"items": [1, "a"]}, Page([1, "a"])),
        (Days, {"items": ["2026-01-02"]}, Days([DAY])),
    ],
)
def test_a_value_is_accepted(hint, data, value):
    jsonschema.Draft202012Validator.check_schema(json_schema(hint))
    assert from_json(data, hint) == value


@pytest.mark.parametrize(
    ("hint", "data", "says"),
    [
        (Money, 1234567.891, "5 digits"),
        (list[Money | None], ["1.234"], "2 decimal places"),
        (Code, "abcd", "at most 3"),
        (Cents, 19.995, "multiple of 0.01"),
        (Annotated[str, Field(pattern=re.compile("^a"))], "b", "pattern"),
        (pydantic.UUID4, "0" * 32, "version 4"),
        (Priced | None, {"price": "much"}, "price: Input should be a valid number"),
        (dt.timedelta, "P1M", "ISO 8601"),
        (pydantic.HttpUrl, "ftp://example.org", "scheme"),
        (pydantic.AwareDatetime, "2026-01-02T00:00:00", "timezone"),
        (Page[int], {"items": ["1"]}, "integer"),
    ],
)
def test_a_constraint_is_enforced(hint, data, says):
    with pytest.raises(ValidationError, match=says):
        from_json(data, hint)


def test_a_mark_that_would_be_skipped_is_refused():
    with pytest.raises(ConfigError, match="Timezone"):
        json_schema(Annotated[dt.datetime, annotated_types.Timezone(...)])


@given(st.timedeltas(min_value=-dt.timedelta(days=10**6), max_value=dt.timedelta(days=10**6)))
def test_a_duration_is_written_as_pydantic_reads_it(length):
    assert pydantic.TypeAdapter(dt.timedelta).validate_python(to_json(length)) == length
    assert from_json(to_json(length), dt.timedelta) == length


def test_what_is_stored_comes_back():
    for value in Basket([Priced(price=1)], "a"), pydantic.HttpUrl("https://example.org/"):
        assert from_json(to_json(value), type(value)) == value
    with pytest.raises(ValidationError):
        to_json(pydantic.SecretStr("it would come back as stars"))


def test_a_parameter_has_its_alias_and_default():
    @tool(needs_approval=lambda user_id: user_id > 1)
    def find(
        user_id: Annotated[int, Field(alias="userId")],
        limit: Annotated[int, Field(default=10)],
        tags: Annotated[list[str], Field(default_factory=list)],
    ): ...

    schema = find.descriptor.schema
    assert schema["required"] == ["userId"]
    assert schema["properties"]["limit"]["default"] == 10
    assert find.parse({"userId": 1}) == {"user_id": 1, "limit": 10, "tags": []}
    with pytest.raises(ValidationError, match="userId is required"):
        find.parse({})


async def test_local_classes_and_a_context_that_only_checkers_import(make):
    Size = Literal["s", "l"]

    @dataclasses.dataclass
    class Item:
        size: Size

    @dataclasses.dataclass
    class Order:
        items: list[Item]

    def shop():
        class Shop:
            @tool
            def list(self, order: Order, notes: list[str], context: ToolContext) -> Unseen:
                return f"{order.items[0].size} for {context.deps}"

        return Shop

    asked = call("list", order={"items": [{"size": "s"}]}, notes=[])
    agent = make([asked, '{"items": []}'], tools=[shop()().list])
    turn = await agent.run_turn("go", deps="me", output=Order)
    assert turn.tool_results[0].output == "s for me"
    assert turn.output == Order([])


def test_a_name_that_cannot_be_found_says_how_to_supply_it():
    def use(thing: Unseen): ...

    with pytest.raises(ConfigError, match="'Unseen'.*TYPE_CHECKING"):
        tool(use)


def test_a_plugin_teaches_a_type(monkeypatch):
    from koog.tools import JsonForm

    class Fractions:
        @hookimpl
        def koog_types(self):
            form = JsonForm({"type": "string", "pattern": r"^\d+/\d+$"}, Fraction, str)
            return {"fractions.Fraction": lambda host: form}

    with pytest.raises(ConfigError, match="koog_types"):
        json_schema(Fraction)
    host = PluginHost(discover=False)
    host.register(Fractions(), "fractions")
    monkeypatch.setattr("koog.tools._forms.default_host", lambda: host)
    assert from_json(["1/3"], list[Fraction]) == [Fraction(1, 3)]
    assert to_json({"a": Fraction(1, 3)}) == {"a": "1/3"}
    with pytest.raises(ValidationError, match="match"):
        from_json("a third", Fraction)


class Echo(Tool):
    async def execute(self, arguments, context):
        return arguments


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"uniqueItems": True}, [1, True], [1, 1]),
        ({"multipleOf": 0.01}, 19.99, 0.015),
        ({"multipleOf": 0.01, "not": {"const": 0}}, 19.99, 0),
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, 1.5, 1),
        ({"if": {"type": "string"}, "then": {"minLength": 2}}, 1, "a"),
        ({"dependentRequired": {"a": ["b"]}}, {"b": 1}, {"a": 1}),
        ({"patternProperties": {"^x": {"type": "integer"}}}, {"x1": 1}, {"x1": "1"}),
        ({"enum": [[1]]}, [1], [True]),
    ],
)
def test_a_users_schema_is_enforced_in_full(schema, good, bad):
    whole = {"type": "object", "properties": {"v": schema}}
    echo = Echo(ToolDescriptor("echo", "", whole))
    assert echo.parse({"v": good}) == {"v": good}
    with pytest.raises(ValidationError, match="^v"):
        echo.parse({"v": bad})


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        ({"$ref": "other.json"}, r"\$defs"),
        ({"$ref": "#/$defs/missing"}, "missing"),
        ({"$ref": "#"}, "in a circle"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}, "in a circle"),
        ({"properties": {"a": {"pattern": r"\p{L}"}}}, "cannot be enforced"),
        ({"properties": {"a": "string"}}, "malformed"),
        ({"type": "text"}, "no type"),
        ({"required": True}, "required"),
        ({"minProperties": "one"}, "minProperties"),
    ],
)
def test_a_schema_that_cannot_be_enforced_is_refused_when_declared(schema, says):
    with pytest.raises(ConfigError, match=says):
        Echo(ToolDescriptor("echo", "", schema))
    with pytest.raises(ConfigError, match=says):
        StructuredSchema("answer", schema)


def test_without_the_library_an_uncommon_keyword_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jsonschema", None)
    with pytest.raises(ConfigError, match=r"maxProperties.*koog-kernel\[jsonschema\]"):
        StructuredSchema("answer", {"maxProperties": 77})


def test_the_library_checks_deep_unions_in_linear_time():
    either = {"oneOf": [{"items": {"$ref": "#"}, "type": "array", "minItems": n} for n in (0, 1)]}
    value = "leaf"
    for _ in range(40):
        value = [value]
    with pytest.raises(ValidationError):
        check_json(value, either)


def test_plain_tools_and_schemas_import_no_judge():
    program = """
import sys, koog
@koog.tool
def add(a: int, b: list[str] | None = None): ...
add.parse({"a": 1, "b": ["x"]})
koog.StructuredSchema("n", {"type": "integer", "minimum": 0}).read("1")
assert not {"pydantic", "jsonschema"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


async def test_an_async_parser_is_awaited_and_may_ask_for_a_fix(make):
    async def even(number):
        if number % 2:
            raise ValueError("It is odd.")
        return number

    agent = make(["1", "2"])
    schema = StructuredSchema("n", {"type": "integer"}, even)
    for _ in range(2):  # the second time, from the journal
        assert await agent.run("go", output=schema, session="s", request_id="r") == 2
    assert "It is odd." in agent.requests[-1].messages[-1].text


async def test_a_model_judges_a_typed_answer(make):
    assert await make(['{"price": "$4.50"}']).run("go", output=Priced) == Priced(price=4.5)


DRAFT = '{"verdict": "rejected", "score": 1, "why": "a longer draft"}'
ANSWER = '{"verdict":"accepted"}'


@pytest.mark.parametrize(
    "text",
    [
        f"<think>Maybe {DRAFT}. No.</think>{ANSWER}",
        f"<Thinking>```json\n{DRAFT}\n```</Thinking>\nSo: {ANSWER}",
        f"Maybe {DRAFT}. No.</think>{ANSWER}",
        f'Maybe {{"verdict": … no.</think>{ANSWER}',
        f"{'[1] ' * 200}{DRAFT}</think>{ANSWER}",
        f"{ANSWER}<think>Or {DRAFT}?</think>",
        f"With no <think> tag: {ANSWER}",
    ],
)
def test_a_draft_never_wins_over_the_answer(text):
    assert StructuredSchema.of(dict).read(text) == {"verdict": "accepted"}


def test_thoughts_and_tags():
    assert StructuredSchema.of(int).read("<think>[1, 2]</think>\n3") == 3
    quoted = 'Here: {"a": "<think>x</think>", "b": "</think>"}'
    assert StructuredSchema.of(dict).read(quoted) == {"a": "<think>x</think>", "b": "</think>"}
    for only_a_draft in f"<think>{DRAFT}", f"<think>{DRAFT}</think>I cannot say.":
        with pytest.raises(ValidationError, match="no JSON"):
            StructuredSchema.of(dict).read(only_a_draft)
