import asyncio
import json
import os
import pathlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from koog import PluginHost, hookimpl
from koog.errors import ConfigError, ProviderUnavailable
from koog_cli import create_cli
from koog_rag import Document, EmbeddingStorage, MockEmbedder, index_folder
from koog_rag._chunks import split
from koog_testing import MockClient

PAGE = "# Café\n\nFirst.\n\n## Hours\n\nNine to five.\n"


class Counting(MockEmbedder):
    def __init__(self):
        super().__init__()
        self.texts, self.room = [], 10**6

    async def embed(self, texts):
        if len(self.texts) + len(texts) > self.room:
            raise ProviderUnavailable("down")
        self.texts += texts
        return await super().embed(texts)


@pytest.fixture
def storage():
    return EmbeddingStorage(Counting())


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs/sub").mkdir(parents=True)
    (tmp_path / "docs/a.md").write_text(PAGE)
    (tmp_path / "docs/sub/B.TXT").write_text("# not a heading\nplain")
    return tmp_path / "docs"


async def passages(storage):
    keys = "source", "first_line", "last_line", "heading"
    return sorted((*map(d.metadata.get, keys), d.text) for d, _ in await storage.store.pairs())


@given(
    st.lists(
        st.sampled_from(["# h", "\n", "\n\n", " " * 70, "word ", "x" * 90, "```", "---", "\u2028"])
        | st.sampled_from(["---\na: b\n---\n", "\x0c", ". ", "> "]),
        max_size=60,
    ).map("".join),
    st.booleans(),
)
def test_chunks_lose_nothing_and_know_their_lines(text, markdown):
    chunks, lines = list(split(text, 100, markdown=markdown)), text.split("\n")
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())
    for chunk in chunks:
        assert chunk.text.strip() and len(chunk.text) <= 100
        assert chunk.text in "\n".join(lines[chunk.first_line - 1 : chunk.last_line])


def test_headings_are_markdown_s_own():
    text = "---\ntitle: T\n---\nTop\n===\n## A\n```sh\n# comment\n```\n### B\nb\n## C\nc"
    found = [(c.first_line, c.heading) for c in split(text, 1000, markdown=True)]
    assert found == [(1, ""), (4, "Top > A"), (10, "Top > A > B"), (12, "Top > C")]


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=30),
    st.integers(0, 120),
    st.sampled_from(["| Part | Name |\n| --- | --- |\n", "Part | Name\n:--- | ---:\n"]),
)
def test_each_passage_of_a_table_has_its_header_and_whole_rows(lengths, lead, header):
    rows = [f"| P{number} | {'x ' * length}|"[:50] for number, length in enumerate(lengths)]
    rows = [row.rstrip() for row in rows]
    text = "\n".join(["word " * lead, "", header + "\n".join(rows), "", "After. " * 30])
    found = []
    for chunk in split(text, 100, markdown=True):
        assert len(chunk.text) <= 100
        held = [line for line in chunk.text.split("\n") if line in rows]
        assert chunk.text.count(header) == bool(held)
        assert chunk.text.endswith(text.split("\n")[chunk.last_line - 1]) or not held
        found += held
    assert found == rows


async def test_what_an_earlier_include_brought_in_is_kept_in_step(storage, docs):
    for name in "a.yaml", "b.yaml", "c.yaml", "d.yaml":
        (docs / name).write_text("old")
    await index_folder(storage, docs, include=["*.md", "*.yaml"])
    (docs / "b.yaml").write_text("new")
    (docs / "c.yaml").unlink()
    report = await index_folder(storage, docs, exclude=["d.yaml"])
    assert report.unchanged == ["docs/a.md", "docs/a.yaml"]
    assert report.indexed == ["docs/b.yaml", "docs/sub/B.TXT"]
    assert report.removed == ["docs/c.yaml", "docs/d.yaml"]
    assert len((await index_folder(storage, docs, rebuild=True)).indexed) == 4
    assert len((await index_folder(storage, docs, include="*.md")).removed) == 3


async def test_a_file_that_the_first_release_indexed_is_not_embedded_again(storage, tmp_path):
    text = "# Leave\n\nEveryone has 28 days of leave.\n"  # the file behind the stored sample
    (tmp_path / "leave.md").write_text(text)
    sample = pathlib.Path(__file__).parents[2] / "release/samples/sqlite.sql"
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(sample.read_text())
        query = "SELECT id, text, metadata FROM koog_vectors WHERE id LIKE 'handbook/%'"
        [(id, passage, metadata)] = connection.execute(query)
    document = Document(passage, json.loads(metadata), id)
    await storage.store.store(document, [1, 1, 1, 1], model=storage.embedder.name)
    report = await index_folder(storage, tmp_path, name="handbook")
    assert (report.unchanged, storage.embedder.texts) == (["handbook/leave.md"], [])


async def test_only_what_changed_is_embedded_again(storage, docs):
    seen = []
    await index_folder(storage, docs, progress=lambda at: seen.append((at.done, at.total)))
    assert seen == [(0, 2), (1, 2)]
    assert await passages(storage) == [
        ("docs/a.md", 1, 3, "Café", "# Café\n\nFirst."),
        ("docs/a.md", 5, 7, "Café > Hours", "## Hours\n\nNine to five."),
        ("docs/sub/B.TXT", 1, 2, "", "# not a heading\nplain"),
    ]
    before = (docs / "sub/B.TXT").stat()
    (docs / "sub/B.TXT").write_text("# not a heading\nPLAIN")
    os.utime(docs / "sub/B.TXT", ns=(before.st_atime_ns, before.st_mtime_ns))
    (docs / "a.md").write_bytes(b"\xef\xbb\xbf" + PAGE.replace("\n", "\r\n").encode())
    report = await index_folder(storage, docs)
    assert (report.indexed, report.unchanged) == (["docs/sub/B.TXT"], ["docs/a.md"])
    assert storage.embedder.texts[3:] == ["# not a heading\nPLAIN"]
    assert (await index_folder(storage, docs, metadata={"team": "a"})).passages == 3
    assert len(await storage.search("first", where={"team": "a"})) == 3


async def test_what_is_not_text_is_skipped_and_listed(storage, docs, tmp_path):
    (tmp_path / "outside.md").write_text("private")
    files = {"nul.md": b"a\0b", "wide.txt": "hi".encode("utf-16-le")}
    files |= {"logo.png": b"\x89PNG", "blank.md": b" \n", ".hidden.md": b"x", "draft.md": b"x"}
    for name, content in files.items():
        (docs / name).write_bytes(content)
    with (docs / "huge.txt").open("wb") as file:
        file.truncate(21 * 2**20)
    (docs / "out.md").symlink_to(tmp_path / "outside.md")
    (docs / "broken.md").symlink_to(docs / "nothing")
    (docs / "loop").symlink_to(docs)
    os.mkfifo(docs / "pipe.txt")
    report = await index_folder(storage, docs, exclude=["draft*", "sub/"])
    assert report.indexed == ["docs/a.md"]
    assert {source[5:]: why.split(";")[0] for source, why in report.skipped.items()} == {
        **dict.fromkeys(["nul.md", "wide.txt"], "binary, or in an unknown encoding"),
        "logo.png": "not an included kind of file",
        "blank.md": "empty",
        "huge.txt": "larger than 20 MB",
        "out.md": "a link that leads out of the folder",
        "broken.md": "cannot be read: No such file or directory",
        "loop": "a link to a folder",
        "pipe.txt": "not a regular file",
    }


async def test_what_cannot_be_read_just_now_keeps_its_passages(storage, docs, monkeypatch):
    await index_folder(storage, docs)
    before, scandir = await passages(storage), os.scandir

    def refuse(*_):  # permissions do not stop root, so they are imitated
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "read_bytes", refuse)
        patch.setattr(os, "scandir", lambda p: refuse() if p.name == "sub" else scandir(p))
        report = await index_folder(storage, docs)
    denied = "cannot be read: Permission denied"
    assert report.skipped == {"docs/a.md": denied, "docs/sub": denied}
    shutil.rmtree(docs)
    with pytest.raises(ConfigError, match="Cannot read the folder"):
        await index_folder(storage, docs, rebuild=True)
    assert await passages(storage) == before


async def test_an_interruption_leaves_whole_files_and_the_rest_is_taken_up(storage, tmp_path):
    def write(word):
        for number in range(4):
            (tmp_path / f"{number}.md").write_text(f"# H\n{word}\n" * 50)

    write("old")
    await index_folder(storage, tmp_path)
    write("new")
    storage.embedder.room = 200 + 170
    with pytest.raises(ProviderUnavailable):
        await index_folder(storage, tmp_path)
    assert [each[-1][-3:] for each in await passages(storage)] == ["new"] * 100 + ["old"] * 100
    storage.embedder.room = 0
    with pytest.raises(ProviderUnavailable):
        await index_folder(storage, tmp_path, rebuild=True)
    storage.embedder.room = 10**6
    assert (await index_folder(storage, tmp_path)).passages == 100


async def test_folders_share_an_index_and_may_move(storage, docs, tmp_path):
    await storage.add(["added by hand"])
    await index_folder(storage, docs)
    twin = shutil.copytree(docs, tmp_path / "other/docs")
    with pytest.raises(ConfigError, match="already has a folder 'docs'"):
        await index_folder(storage, twin)
    await index_folder(storage, twin, name="twin")
    (tmp_path / "moved").mkdir()
    report = await index_folder(storage, docs.rename(tmp_path / "moved/docs"))
    assert (report.passages, report.removed, await storage.size()) == (0, [], 7)


def test_the_command(docs, tmp_path, monkeypatch):
    class Client(MockClient):
        async def embed(self, texts, model):
            return await MockEmbedder().embed(texts)

    class Plugin:
        @hookimpl
        def koog_clients(self):
            return {"fake": lambda host: Client(provider="fake")}

    def index(*options):
        return CliRunner().invoke(create_cli(host), ["index", "docs", *options])

    (host := PluginHost()).register(Plugin())
    monkeypatch.chdir(tmp_path)
    (docs / "\x1b[31m.png").write_bytes(b"PNG")
    first = index("--model", "fake:one")
    assert first.output.splitlines() == [
        "[1/2] docs/a.md",
        r"Skipped docs/\x1b[31m.png: not an included kind of file",
        "Files: 2 indexed, 0 unchanged, 0 removed, 1 skipped. Passages in the index: 3.",
    ]
    assert "0 indexed, 1 unchanged, 1 removed" in index("--model=fake:one", "--exclude=sub").output
    refused = index("--model", "fake:two")
    assert (refused.exit_code, "--rebuild" in refused.output) == (1, True)
    assert "2 indexed" in index("--model", "fake:two", "--rebuild").output
    in_hr = ["--model=fake:one", "--collection=hr"]
    assert "2 indexed" in index(*in_hr, "--metadata=tenant=a", "--language=german").output
    assert "2 unchanged" in index(*in_hr, "--exact").output
    assert "2 unchanged" in index("--model", "fake:two").output
    hr = EmbeddingStorage("fake:one", store="sqlite:///index.db", collection="hr", host=host)
    assert len(asyncio.run(hr.store.metadata({"tenant": "a"}))) == 3
    docs.rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "theirs")
    docs.symlink_to(tmp_path / "theirs")
    assert "2 indexed" in index(*in_hr).output  # another folder, which must not inherit the label
    assert asyncio.run(hr.store.metadata({"tenant": "a"})) == {}
    asyncio.run(hr.aclose())
    assert "takes KEY=VALUE" in index("--model=fake:two", "--metadata=tenant").output
    assert "only searches exactly" in index("--model=fake:two", "--approximate").output


def test_listing_the_command_loads_no_numpy():
    code = (
        "import sys, koog_cli; koog_cli.create_cli().get_command(None, 'index').params[0];"
        "assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
