"""What the model is shown of the values that real tools return."""

import dataclasses
import json
import sqlite3

import numpy
import pandas
import pytest

from koog import ToolOutput, tool
from koog_testing import call

SALES = pandas.DataFrame({"region": ["north", "south"], "sales": [10, 20]})
ROWS = [{"region": "north", "sales": 10}, {"region": "south", "sales": 20}]
NOON = numpy.datetime64("2026-01-02T12:00", "ns")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (pandas.Series({"north": 10, "south": 20}), {"north": 10, "south": 20}),
        (pandas.Series([1, 2], ["a", "a"]), [["a", 1], ["a", 2]]),
        (pandas.Series([1, None], dtype="Int64"), [1, None]),
        (SALES, ROWS),
        (SALES.groupby("region").sum(), ROWS),
        (pandas.DataFrame({"at": [NOON, None]}), [{"at": "2026-01-02T12:00:00"}, {"at": None}]),
        ([NOON], ["2026-01-02T12:00:00.000000000"]),
        (numpy.array([[NOON]]), [["2026-01-02T12:00:00.000000000"]]),
        ([numpy.timedelta64(5, "ns")], ["5 nanoseconds"]),
        (numpy.array([(1, 2.5)], [("id", int), ("kg", float)]), [{"id": 1, "kg": 2.5}]),
        ({"id": 7, "etag": b"abc"}, {"id": 7, "etag": "b'abc'"}),
        ({"id": 7, "lock": object()}, {"id": 7, "lock": "<object, which cannot be shown>"}),
    ],
)
def test_a_result_keeps_its_meaning(value, shown):
    assert json.loads(ToolOutput.of(value).text) == shown


async def test_a_lazy_result_is_read_in_the_thread_that_made_it(make):
    def query():
        database = sqlite3.connect(":memory:")
        database.row_factory = sqlite3.Row
        try:
            yield from database.execute("select 1 as id, 'a' as name")
            yield from database.execute("select 1 as id, 2 as id")
        finally:
            database.close()

    def rows():
        found = query()
        return {"first": next(found), "rest": found}

    turn = await make([call("rows"), "ok"], tools=[rows]).run_turn("go")
    assert json.loads(turn.tool_results[0].output) == {
        "first": {"id": 1, "name": "a"},
        "rest": [[["id", 1], ["id", 2]]],
    }


def test_a_callable_object_keeps_its_docstring():
    @dataclasses.dataclass
    class Search:
        index: str

        def __call__(self, query: str):
            """Search the index.

            Args:
                query: The words.
            """

    descriptor = tool(Search("docs")).descriptor
    assert descriptor.description == "Search the index."
    assert descriptor.schema["properties"]["query"]["description"] == "The words."
