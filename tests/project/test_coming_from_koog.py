"""Every name that "Coming from Koog" gives as ours exists."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from koog import ConfigError
from koog.llm import resolve_model

PAGE = (Path(__file__).parents[2] / "docs/coming-from-koog.md").read_text(encoding="utf-8")
MODULE = r"(?:koog\w*|a2a|google)"
DOTTED = re.compile(rf"`({MODULE}(?:\.\w+)+)`")
MODULE_ROW = re.compile(rf"^\| `({MODULE}[\w.]*)` \|([^|]*)\|$", re.M)
MODEL = re.compile(r'`"(?!provider:id)(\w+:[^"]+)"`')


def names(page):
    found = DOTTED.findall(page)
    for module, cell in MODULE_ROW.findall(page):
        found += [f"{module}.{name}" for name in re.findall(r"`([^`]+)`", cell)]
    return found


def exists(name):
    if re.search(r"\._", name):
        return False
    path, _, last = name.rpartition(".")
    try:
        owner = pkgutil.resolve_name(path)
        if hasattr(owner, "DESCRIPTOR") and inspect.isclass(owner):  # a protobuf message
            return last in owner.DESCRIPTOR.fields_by_name
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return inspect.ismodule(found) or last in getattr(owner, "__all__", [last])


def is_catalogued(name):
    try:
        client, model = resolve_model(name)
    except ConfigError:
        return False
    return model.id in client.catalogue


def wrong(page):
    return [
        *[name for name in names(page) if not exists(name)],
        *[name for name in MODEL.findall(page) if not is_catalogued(name)],
    ]


def test_every_name_and_model_on_the_page_exists():
    assert wrong(PAGE) == []


def test_no_row_of_the_same_names_is_passed_over():
    section = PAGE.partition("## The same names")[2].partition("\n## ")[0]
    assert len(MODULE_ROW.findall(section)) == section.count("\n| `") > 0


@pytest.mark.parametrize(
    ("right", "mistake", "reported"),
    [
        ("`RunHandle`", "`RunHandel`", "koog.RunHandel"),
        ("| `koog_google` |", "| `koog_gogle` |", "koog_gogle.google_models"),
        ("`koog.AIAgent.fork`", "`koog.AIAgent.branch`", "koog.AIAgent.branch"),
        ("`koog.journal.Store`", "`koog.Store`", "koog.Store"),
        ("`koog.journal.Store`", "`koog.journal._store.Store`", "koog.journal._store.Store"),
        ("`a2a.types.Part.raw`", "`a2a.types.Part.bytes`", "a2a.types.Part.bytes"),
        ('"openai:gpt-5.2"', '"openai:gpt_5_2"', "openai:gpt_5_2"),
        ('"openai:gpt-5.2"', '"meta:gpt-5.2"', "meta:gpt-5.2"),
    ],
)
def test_a_wrong_name_is_found(right, mistake, reported):
    assert wrong(PAGE.replace(right, mistake, 1)) == [reported]
