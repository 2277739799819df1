"""A program written against a release keeps working in every later one."""

import pytest

from support.public_api import SNAPSHOT, breaks, current


def test_nothing_public_is_lost_and_nothing_becomes_public_unnoticed():
    promised, lines = SNAPSHOT.read_text().splitlines(), current()
    assert list(breaks(promised, lines)) == []
    assert sorted({*lines} - {*promised}) == [], "if these are meant to be public: nox -s api"


@pytest.mark.parametrize(
    ("now", "is_break"),
    [
        ("f(a, b=, *, c=)", False),
        ("f(a=, b=, c=, d=)", False),
        ("g(a, b=, *, c=)", True),
        ("f(a, b=)", True),
        ("f(a, b, *, c=)", True),
        ("f(a, *, b=, c=)", True),
        ("f(a, x=, b=, *, c=)", True),
        ("f(a, b=, *, c=, d)", True),
        ("f(a, b=, *, c=) async", True),
    ],
)
def test_what_counts_as_a_break(now, is_break):
    assert bool(list(breaks(["f(a, b=, *, c=)"], [now]))) == is_break
