"""`include`, `exclude`, and a tool's `folder`."""

import json

import pytest

from koog import AIAgent
from koog_rag import Document, DocumentSearch, EmbeddingStorage, MockEmbedder, index_folder
from koog_testing import MockClient, call
from support.ignore_patterns import FILES, PATTERN_LISTS, fill, ignored_by_git

VISIBLE = {path for path in FILES if not path.endswith(".env")}


@pytest.fixture
def docs(tmp_path):
    return fill(tmp_path / "docs")


@pytest.fixture(params=["memory:", "sqlite:///{}/index.db"])
async def storage(request, tmp_path):
    async with EmbeddingStorage(MockEmbedder(), store=request.param.format(tmp_path)) as opened:
        yield opened


async def indexed(folder, **options):
    report = await index_folder(EmbeddingStorage(MockEmbedder()), folder, **options)
    return {source.removeprefix("docs/") for source in report.indexed}


def folder_with_pay(path):
    path.mkdir(parents=True)
    (path / "pay.md").write_text(f"Pay in {path.parent.name}/{path.name}")
    return path


async def found_by(source):
    client = MockClient([call("search_documents", query="pay"), "done"])
    turn = await AIAgent(client, model="mock:m", tools=[source]).run_turn("Search")
    output = turn.tool_results[0].output
    return [] if output == "No passage matches." else [each["text"] for each in json.loads(output)]


@pytest.mark.parametrize("patterns", PATTERN_LISTS, ids=" ".join)
async def test_patterns_choose_what_they_do_in_git(docs, patterns):
    chosen = ignored_by_git(docs, patterns) & VISIBLE
    assert await indexed(docs, include=patterns) == chosen
    assert await indexed(docs, include="*", exclude=patterns) == VISIBLE - chosen


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("src/*.py", "src/shop/cart.py"),
        ("sec*e.md", "secrets/deep/e.md"),
        ("**/secrets/*.md", "secrets/deep/e.md"),
        ("./secrets", "app/secrets/c.md"),
        ("top.md/", "top.md"),
        ("#note.md", "#note.md"),
        ("**/SECRETS/**", "app/secrets/c.md"),
    ],
)
async def test_exclude_also_hides_what_a_plain_glob_does(docs, pattern, hidden):
    found = await indexed(docs, include="*", exclude=pattern)
    assert hidden not in found
    assert "a.pem" in found


async def test_a_link_does_not_bring_in_an_excluded_file(docs):
    (docs / "link.md").symlink_to("secrets/deep/e.md")
    assert "link.md" in await indexed(docs)
    assert "link.md" not in await indexed(docs, exclude="secrets/")


async def test_the_default_kinds_do_not_take_a_folder_by_its_name(docs):
    (docs / "book.md").mkdir()
    (docs / "book.md/key.pem").write_text("key")
    assert "book.md/key.pem" not in await indexed(docs)


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
async def test_each_tool_searches_its_own_folder(storage, tmp_path, mode):
    hr = DocumentSearch(storage, folder_with_pay(tmp_path / "co/hr"), mode=mode, limit=1)
    public = DocumentSearch(storage, folder_with_pay(tmp_path / "co/public"), mode=mode)
    await storage.add([Document("pay")])
    assert await found_by(hr) == ["Pay in co/hr"]
    assert await found_by(public) == ["Pay in co/public"]
    assert await found_by(hr) == ["Pay in co/hr"]
    assert len(await found_by(DocumentSearch(storage, mode=mode))) == 3


async def test_a_filter_narrows_a_folder_and_cannot_widen_it(storage, tmp_path):
    await index_folder(storage, folder_with_pay(tmp_path / "co/hr"))
    public = folder_with_pay(tmp_path / "co/public")
    for where, expected in [
        ({"folder": ["hr", "public"]}, ["Pay in co/public"]),
        (lambda deps: {}, ["Pay in co/public"]),
        ({"folder": "hr"}, []),
        ({"source": "public/other.md"}, []),
    ]:
        assert await found_by(DocumentSearch(storage, public, where=where)) == expected


async def test_a_folder_that_takes_over_the_name_is_not_searched(storage, tmp_path):
    public = DocumentSearch(storage, folder_with_pay(tmp_path / "public/docs"))
    assert await found_by(public) == ["Pay in public/docs"]
    await index_folder(storage, folder_with_pay(tmp_path / "hr/docs"), name="docs")
    assert await found_by(public) == []


async def test_a_tool_outlives_the_moving_of_a_link_to_its_folder(storage, tmp_path):
    current = tmp_path / "current"
    current.symlink_to(folder_with_pay(tmp_path / "co/v1"))
    source = DocumentSearch(storage, current)
    await source.tools()
    current.unlink()
    current.symlink_to(folder_with_pay(tmp_path / "co/v2"))
    assert await found_by(source) == ["Pay in co/v1"]
    await index_folder(storage, current, name="current")
    assert await found_by(source) == ["Pay in co/v2"]
