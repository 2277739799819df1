"""A rewind with `undo=True` puts files back."""

import os
import random
from types import SimpleNamespace

import pytest

from koog import AIAgent
from koog_files import FileSystem, MemFileSystem, WriteFileTool, _local, file_tools
from koog_testing import MockClient, call

EDIT = call("edit_file", path="f", old_text="old", new_text="new")
WRITE = call("write_file", path="f", content="new")
CREATE = call("write_file", path="a/b/f", content="new")


def tree(root):
    return {
        path.relative_to(root).as_posix(): (
            path.lstat().st_mode,
            path.is_file() and path.read_bytes(),
        )
        for path in root.rglob("*")
    }


async def change(root, *calls):
    tools = file_tools(root, writable=True)
    agent = AIAgent(MockClient([list(calls), "Done."]), model="mock:m", tools=tools)
    turn = await agent.run_turn("Go.", session="s")
    assert [result.output for result in turn.tool_results if result.is_error] == []
    return agent


async def undo(agent):
    """Return why each call that is left could not be undone."""
    first, *_ = await agent.sessions.history("s")
    return [left.problem for left in await agent.rewind("s", before=first.id, undo=True)]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xef\xbb\xbfone\r\ntwo\nthree\r",
        b"caf\xe9 new new",
        "\ufeffnew\r\n".encode("utf-16-be"),
        bytes(range(256)),
    ],
    ids=len,
)
async def test_a_file_comes_back_byte_for_byte_with_its_mode(tmp_path, data):
    (tmp_path / "f").write_bytes(data)
    (tmp_path / "f").chmod(0o751)
    before = tree(tmp_path)
    agent = await change(tmp_path, call("write_file", path="f", content="old\nlines"), EDIT)
    assert tree(tmp_path) != before
    assert await undo(agent) == []
    assert tree(tmp_path) == before


@pytest.mark.parametrize("path", ["a/b/f", "kept/a/f", "./a/../b/f", "{root}/a/f", "link"])
async def test_a_new_file_goes_with_the_folders_that_it_made(tmp_path, path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "link").symlink_to("target")
    before = tree(tmp_path)
    agent = await change(tmp_path, call("write_file", path=path.format(root=tmp_path), content=""))
    assert tree(tmp_path) != before
    assert await undo(agent) == []
    assert tree(tmp_path) == before


@pytest.mark.parametrize("made", [EDIT, WRITE, CREATE], ids=["edit", "write", "create"])
async def test_a_later_change_is_not_overwritten(tmp_path, made):
    (tmp_path / "f").write_text("old")
    agent = await change(tmp_path, made)
    file = tmp_path / made.arguments["path"]
    written = file.stat()
    file.write_text("NEW")
    os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))
    [problem] = await undo(agent)
    assert "was changed since" in problem
    assert file.read_text() == "NEW"


async def test_a_file_that_was_removed_since_stays_removed(tmp_path):
    (tmp_path / "f").write_text("old")
    agent = await change(tmp_path, EDIT)
    (tmp_path / "f").unlink()
    [problem] = await undo(agent)
    assert "was changed since" in problem
    assert tree(tmp_path) == {}


async def test_a_file_that_became_a_link_does_not_cost_its_target(tmp_path):
    agent = await change(tmp_path, WRITE)
    (tmp_path / "f").rename(tmp_path / "moved")
    (tmp_path / "f").symlink_to("moved")
    [problem] = await undo(agent)
    assert "was changed since" in problem
    assert (tmp_path / "moved").read_text() == "new"


async def test_what_someone_has_put_back_counts_as_undone(tmp_path):
    (tmp_path / "f").write_text("old")
    before = tree(tmp_path)
    agent = await change(tmp_path, EDIT, CREATE)
    (tmp_path / "f").write_text("old")
    (tmp_path / "a/b/f").unlink()
    assert await undo(agent) == []
    assert tree(tmp_path) == before


async def test_a_folder_that_others_use_stays(tmp_path):
    agent = await change(tmp_path, CREATE)
    (tmp_path / "a/theirs").touch()
    assert await undo(agent) == []
    assert set(tree(tmp_path)) == {"a", "a/theirs"}


async def test_a_file_too_large_to_keep_is_written_and_not_undone(tmp_path, monkeypatch):
    monkeypatch.setattr(_local, "MAX_FILE_BYTES", 5)
    (tmp_path / "f").write_text("too large")
    [problem] = await undo(await change(tmp_path, WRITE))
    assert "was not kept" in problem
    assert (tmp_path / "f").read_text() == "new"


async def test_a_small_edit_stores_little(tmp_path):
    noise = random.Random(0).randbytes(100_000).hex()
    (tmp_path / "f").write_text(f"{noise} old {noise}")
    agent = await change(tmp_path, EDIT)
    assert len(await agent.sessions.export("s")) < 10_000


async def test_files_in_memory_are_undone():
    fs = MemFileSystem({"f": "old"})
    assert await undo(await change(fs, EDIT, CREATE)) == []
    assert fs.entries(".") == ["f"]
    assert fs.read("f") == "old"


class ThreeMethods(FileSystem):
    def __init__(self, files):
        self.files = files

    def read(self, path):
        return self.files[path]

    def write(self, path, content):
        self.files[path] = content

    def entries(self, path):
        self.read(path)
        return [path]


async def test_a_file_system_without_remove_undoes_all_but_new_files():
    fs = ThreeMethods({"f": "old"})
    [problem] = await undo(await change(fs, EDIT, CREATE))
    assert "Add `remove`" in problem
    assert fs.files == {"f": "old", "a/b/f": "new"}


async def test_a_context_that_keeps_nothing_can_still_write():
    fs = MemFileSystem()
    await WriteFileTool(fs).execute({"path": "f", "content": "new"}, SimpleNamespace(deps=None))
    assert fs.read("f") == "new"
