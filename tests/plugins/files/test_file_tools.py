"""The tools, each on disk and in memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import AIAgent, ConfigError, RunPaused, ToolError, default_host
from koog_files import (
    EditFileTool,
    ListDirectoryTool,
    LocalFileSystem,
    MemFileSystem,
    ReadFileTool,
    RegexSearchTool,
    WriteFileTool,
    _search,
    file_tools,
)
from koog_testing import MockClient, call

SAVED_AS = pytest.mark.parametrize(
    ("mark", "ending"), [("", "\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n"), ("", "\r")]
)


@pytest.fixture(params=["disk", "memory"])
def fs(request, tmp_path):
    return LocalFileSystem(tmp_path) if request.param == "disk" else MemFileSystem()


def test_a_file_system_lists_what_was_written(fs):
    for path in "b.txt", "a/c.txt", "./a/d/../d/e.txt", "ab/f.txt":
        fs.write(path, path)
    assert fs.entries(".") == ["a/", "ab/", "b.txt"]
    assert fs.list("a") == ["a/c.txt", "a/d/e.txt"]
    assert fs.read("a/d/e.txt") == "./a/d/../d/e.txt"


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda fs: fs.read("nope"), "does not exist"),
        (lambda fs: fs.entries("nope"), "does not exist"),
        (lambda fs: fs.read("a"), "not a file"),
        (lambda fs: fs.write("a", ""), "not a file"),
        (lambda fs: fs.write(".", ""), "not a file"),
        (lambda fs: fs.write("a/b/c", ""), "Cannot"),
        (lambda fs: fs.read("a/../../x"), "outside the root"),
    ],
)
def test_a_wrong_path_names_its_cause(fs, act, cause):
    fs.write("a/b", "kept")
    with pytest.raises(ToolError, match=cause):
        act(fs)
    assert fs.read("a/b") == "kept"


@SAVED_AS
def test_a_file_reads_searches_and_edits_alike_however_it_was_saved(fs, mark, ending):
    fs.write("f", mark + "one\ntwo\u2028still\nthree\n".replace("\n", ending))
    assert ReadFileTool(fs)("f") == "one\ntwo\u2028still\nthree"
    assert ReadFileTool(fs)("f", 3, 99) == "three\n[Lines 3 to 3 of 3.]"
    assert RegexSearchTool(fs)("^(one|three)$") == "f:1: one\nf:3: three"
    EditFileTool(fs)("f", "one\ntwo", "1\n\\2")
    assert fs.read("f") == mark + "1\n\\2\u2028still\nthree\n".replace("\n", ending)


@pytest.mark.parametrize("span", [(0, 1), (3, None), (2, 1), (-1, None)])
def test_a_range_outside_the_file_says_what_there_is(span):
    with pytest.raises(ToolError, match="lines 1 to 2"):
        ReadFileTool(MemFileSystem({"f": "a\nb"}))("f", *span)


@given(st.lists(st.text("ab ", max_size=100), min_size=2, max_size=30))
def test_paging_gives_every_line_once(lines):
    read = ReadFileTool(MemFileSystem({"f": "\n".join(lines) + "\n"}), max_output=100)
    seen = []
    while len(seen) < len(lines):
        page = [x for x in read("f", len(seen) + 1).split("\n") if not x.startswith("[")]
        assert 0 < len("\n".join(page)) + 1 <= 101
        seen += page
    assert seen == lines


def test_output_is_bounded_and_says_so():
    fs = MemFileSystem({f"d/{n:03}": "x" * 5000 + "needle\nnext" for n in range(200)})
    results = {
        "Line 1 is cut": ReadFileTool(fs, max_output=500)("d/000"),
        "List a folder": ListDirectoryTool(fs, max_output=500)(),
        "Narrow the regex": RegexSearchTool(fs, max_output=500)("needle"),
    }
    for remark, text in results.items():
        assert remark in text
        assert len(text) < 600
    assert "xneedle" in results["Narrow the regex"]


def test_emptiness_is_said(fs):
    assert ListDirectoryTool(fs)() == "[The folder is empty.]"
    assert WriteFileTool(fs)("f", "") == "Wrote 0 characters to f."
    assert ReadFileTool(fs)("f") == "[The file is empty.]"
    assert RegexSearchTool(fs)("x") == "[Nothing matches.]"


def test_hidden_and_package_folders_are_entered_only_when_named(fs):
    for path in ".venv/a", "node_modules/b", "src/c":
        fs.write(path, "hit")
    assert ListDirectoryTool(fs)() == ".venv/\nnode_modules/\nsrc/\nsrc/c"
    assert RegexSearchTool(fs)("hit").split("\n") == [
        "src/c:1: hit",
        "[Hidden or ignored, and searched only if given as the path: .venv/, node_modules/]",
    ]
    assert RegexSearchTool(fs)("hit", ".venv") == ".venv/a:1: hit"


def test_search_counts_lines_across_blocks_and_reports_what_it_skips(fs):
    fs.write("big", "filler\n" * 9999 + "Größe\n")
    fs.write("binary", "größe\0")
    found, remark = RegexSearchTool(fs)(r"(?i)\AGRÖßE").split("\n")
    assert found == "big:10000: Größe"
    assert "'binary' is binary: line 1 has a NUL" in remark


@pytest.mark.parametrize("regex", ["(a+)+$", "(a|aa)*b", "(.*a){30}x"])
def test_a_pattern_that_would_backtrack_for_ever_ends(regex):
    fs = MemFileSystem({"f": "a" * 20_000 + "!"})
    assert RegexSearchTool(fs)(regex) == "[Nothing matches.]"


@pytest.mark.parametrize("regex", ["(", "(?=a)", r"(a)\1", "((a{999}){999}){999}", "\ud800"])
def test_a_bad_pattern_is_explained_to_the_model_alone(regex, capfd):
    with pytest.raises(ToolError, match="RE2's syntax"):
        RegexSearchTool(MemFileSystem())(regex)
    assert capfd.readouterr().err == ""


def test_a_search_that_runs_out_of_time_says_so(monkeypatch):
    monkeypatch.setattr(_search, "MAX_SECONDS", -1)
    assert "Stopped after" in RegexSearchTool(MemFileSystem({"f": "x"}))("x")


@pytest.mark.parametrize(("old", "cause"), [("", "empty"), ("z", "not in"), ("a", "2 times")])
def test_an_unclear_edit_changes_nothing(fs, old, cause):
    fs.write("f", "a a")
    with pytest.raises(ToolError, match=cause):
        EditFileTool(fs)("f", old, "b")
    assert fs.read("f") == "a a"
    assert EditFileTool(fs)("f", "a", "b", replace_all=True) == "Made 2 replacements in f."
    assert fs.read("f") == "b b"


async def test_edits_in_one_reply_all_take_effect(fs):
    fs.write("f", "".join(f"<{n}>" for n in range(20)))
    edits = [call("edit_file", path="f", old_text=f"<{n}>", new_text=".") for n in range(20)]
    tools = file_tools(fs, writable=True)
    await AIAgent(MockClient([edits, "done"]), model="mock:m", tools=tools).run("go")
    assert fs.read("f") == "." * 20


async def test_a_write_can_wait_for_approval(fs):
    client = MockClient([call("write_file", path="f", content="x")])
    tools = file_tools(fs, writable=True, needs_approval=True)
    with pytest.raises(RunPaused):
        await AIAgent(client, model="mock:m", tools=tools).run("go")
    assert fs.list() == []


def test_the_set_is_read_only_unless_asked():
    names = [tool.name for tool in default_host().create("tools", "files")]
    assert names == ["read_file", "list_directory", "search_files"]


async def test_a_prefix_lets_an_agent_have_two_roots(tmp_path):
    tools = []
    for name in "docs", "code":
        LocalFileSystem(tmp_path).write(f"{name}/f", f"in {name}")
        tools += default_host().create("tools", "files", root=tmp_path / name, prefix=f"{name}_")
    reads = [call("docs_read_file", path="f"), call("code_read_file", path="f")]
    turn = await AIAgent(MockClient([reads, "done"]), model="mock:m", tools=tools).run_turn("go")
    assert [result.output for result in turn.tool_results] == ["in docs", "in code"]


@pytest.mark.parametrize(
    ("media_type", "start"),
    [
        ("image/png", b"\x89PNG\r\n\x1a\n"),
        ("image/jpeg", b"\xff\xd8\xff\xe0"),
        ("image/gif", b"GIF89a"),
        ("image/webp", b"RIFF\n\0\0\0WEBP"),
    ],
)
async def test_an_image_is_shown_as_what_it_is_whatever_its_name(tmp_path, media_type, start):
    (tmp_path / "shot.png").write_bytes(start + bytes(20))
    client = MockClient([call("read_file", path="shot.png"), "done"])
    await AIAgent(client, model="mock:m", tools=file_tools(tmp_path)).run("go")
    [image] = client.requests[-1].messages[-1].tool_results[0].attachments
    assert (image.media_type, image.data) == (media_type, start + bytes(20))


@pytest.mark.parametrize(
    ("start", "size", "cause"), [(b"GIF89a", 3_750_000, "Scale it down"), (b"no", 9, "is binary")]
)
def test_an_image_that_no_provider_takes_is_refused(tmp_path, start, size, cause):
    (tmp_path / "f.gif").write_bytes(start + bytes(size))
    with pytest.raises(ToolError, match=cause):
        ReadFileTool(LocalFileSystem(tmp_path))("f.gif")


@pytest.mark.parametrize(
    "options",
    [
        {"writable": "false"},
        {"needs_approval": "no"},
        {"root": "no/such/folder"},
        {"root": 3},
        {"exclude": "*.pem"},
        {"max_output": 0},
        {"encoding": "klingon"},
        {"encoding": "base64"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        default_host().create("tools", "files", **options)
