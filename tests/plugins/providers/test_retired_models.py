"""Nothing that a reader may copy names a model whose shutdown has been announced.

That is stricter than "has been shut down", and gives the same verdict on any day.
"""

import re
import tomllib
from datetime import date
from pathlib import Path

import pytest

from support.catalogues import announced_by_anthropic, announced_by_openai, differences

ROOT = Path(__file__).parents[3]
CATALOGUES = {
    path.parents[2].name: tomllib.loads(path.read_text(encoding="utf-8"))["models"]
    for path in sorted(ROOT.glob("plugins/*/src/*/models.toml"))
}
RETIRING = [id for rows in CATALOGUES.values() for id, row in rows.items() if "shutdown" in row]
SNAPSHOT = r"(?:-\d{4}-\d\d-\d\d|-\d{8}|-latest)?"
NAME = rf"(?:{'|'.join(map(re.escape, RETIRING))}){SNAPSHOT}(?![\w-]|\.\w)"
ANYWHERE = re.compile(rf"(?<![\w.-]){NAME}")
# A client may know a retired id, in order to serve it. A default or a hint has the provider too.
WITH_PROVIDER = re.compile(rf"(?<=\w:){NAME}")


def mentions(pattern, *globs):
    paths = [path for each in globs for path in ROOT.glob(each)]
    assert paths
    return [
        f"{path.relative_to(ROOT)}: {name}"
        for path in paths
        for name in pattern.findall(path.read_text(encoding="utf-8"))
    ]


def test_no_page_or_example_names_one():
    pages = "README.md", "kernel/README.md", "plugins/*/README.md", "docs/**/*.md"
    assert mentions(ANYWHERE, *pages, "docs/**/*.py", "docs/**/*.toml", "tests/live/*.py") == []


def test_no_default_or_hint_names_one():
    assert mentions(WITH_PROVIDER, "kernel/src/**/*.py", "plugins/*/src/**/*.py") == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('model="openai:gpt-5-mini"', ["gpt-5-mini"]),
        ("Use gpt-5.", ["gpt-5"]),
        ("anthropic:claude-sonnet-4-5-20250929", ["claude-sonnet-4-5-20250929"]),
        ("openrouter:openai/gpt-5-nano", ["openai/gpt-5-nano"]),
        ("openai:gpt-5.4-mini, gpt-5.5 and foo1", []),
    ],
)
def test_the_scan_tells_a_retired_model_from_its_relatives(text, found):
    assert ANYWHERE.findall(text) == found


@pytest.mark.parametrize("provider", CATALOGUES)
def test_a_shutdown_comes_with_a_successor_that_stays(provider):
    rows = CATALOGUES[provider]
    for id, row in rows.items():
        assert ("shutdown" in row) == ("successor" in row), id
        if "shutdown" in row:
            assert type(row["shutdown"]) is date, id
            assert "shutdown" not in rows[row["successor"]], id


@pytest.mark.parametrize(
    ("provider", "announced"),
    [("openai", announced_by_openai), ("anthropic", announced_by_anthropic)],
)
def test_the_dates_are_those_in_the_official_sdk(provider, announced):
    rows = CATALOGUES[provider]
    theirs = {id: day for id, day in announced().items() if id in rows}
    assert theirs
    assert {id: rows[id].get("shutdown") for id in theirs} == theirs


def test_the_comparison_with_an_sdk_names_each_difference():
    rows = {"a-1": {"shutdown": date(2027, 1, 1)}, "a-2": {}, "ours": {}}
    ids = {"a-1", "a-2", "a-2-20260101", "a-3", "a-0"}
    dates = {"a-1": date(2027, 2, 2), "a-0": date(2020, 1, 1)}
    assert differences(rows, ids, dates) == [
        "a-3: only in the SDK",
        "ours: only in our catalogue",
        "a-1: shuts down on 2027-02-02 by the SDK, and on 2027-01-01 by our catalogue",
    ]
