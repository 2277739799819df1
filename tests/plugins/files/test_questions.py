"""What a person is shown before a file is changed."""

import subprocess

import pytest

from koog import AIAgent, RunPaused
from koog_files import MemFileSystem, file_tools
from koog_testing import MockClient, call
from support.programs import need


def numbered(count):
    return "".join(f"line {number}\n" for number in range(count))


async def questions(files, *calls):
    tools = file_tools(MemFileSystem(files), writable=True, needs_approval=True)
    with pytest.raises(RunPaused) as paused:
        await AIAgent(MockClient([list(calls)]), model="mock:m", tools=tools).run("go")
    return [pending.prompt for pending in paused.value.pending]


async def test_an_edit_is_a_line_and_a_diff():
    text = "\ufeff" + numbered(20).replace("\n", "\r\n")
    edit = call("edit_file", path="f", old_text="line 10", new_text="ten")
    [prompt] = await questions({"f": text}, edit)
    assert prompt.split("\n") == [
        "Run edit_file on f (+1 -1)?",
        *["--- a/f", "+++ b/f", "@@ -8,7 +8,7 @@"],
        *[" line 7", " line 8", " line 9", "-line 10", "+ten", " line 11", " line 12", " line 13"],
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", numbered(300)),
        ("a\nb", "a\nb\n"),
        ("a\nb\n", ""),
        (numbered(50), numbered(50).replace("line 4", "four\n\n\tand more")),
        (numbered(9000), numbered(9000).replace("line 8000\n", "")),
    ],
    ids=range(5),
)
async def test_git_can_apply_the_diff(tmp_path, old, new):
    [prompt] = await questions({"f": old}, call("write_file", path="f", content=new))
    (tmp_path / "f").write_text(old)
    diff = prompt.partition("\n")[2] + "\n"
    subprocess.run([need("git"), "apply"], input=diff, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == new


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({}, "Run write_file on f (a new file, +1 -0)?"),
        ({"f": "\0"}, "Run write_file on f (over a file that cannot be shown, +1 -0)?"),
        ({"f": "x\r\n"}, "Run write_file on f (+0 -0)?"),
    ],
)
async def test_the_line_says_what_is_overwritten(files, line):
    [prompt] = await questions(files, call("write_file", path="f", content="x\n"))
    assert prompt.split("\n")[0] == line


@pytest.mark.parametrize(
    "content",
    [
        numbered(1000),
        ("x" * 900 + "\n") * 100,
        "x" * 100_000,
        numbered(5000).replace("line 0\n", "a\n").replace("line 4999", "z"),
    ],
    ids=["long", "wide", "one line", "far apart"],
)
async def test_a_large_change_is_cut_and_says_so(content):
    [prompt] = await questions({"f": numbered(5000)}, call("write_file", path="f", content=content))
    assert len(prompt) < 21_000
    assert prompt.count("\n") < 410
    assert prompt.endswith("The rest is not shown.]")


async def test_a_cut_diff_shows_no_line_as_removed_that_stays():
    content = f"first\n{numbered(5000)}last\n"
    [prompt] = await questions({"f": numbered(5000)}, call("write_file", path="f", content=content))
    assert "\n+first\n" in prompt
    assert "\n-line" not in prompt


async def test_nothing_in_a_change_can_steer_the_terminal():
    [prompt] = await questions({}, call("write_file", path="a\nb", content="\x1b[2K\u202eé\n"))
    assert prompt.startswith("Run write_file on a\\nb ")
    assert prompt.endswith("\n+\\x1b[2K\\u202eé")


async def test_an_edit_that_waits_for_an_earlier_write_shows_its_own_texts():
    write = call("write_file", path="f", content="a = 1\n")
    edit = call("edit_file", path="f", old_text="1", new_text="2")
    _, prompt = await questions({}, write, edit)
    assert "not yet possible" in prompt
    assert prompt.endswith("\n-1\n+2")
