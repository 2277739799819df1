"""What is particular to the disk."""

import os

import pytest

from koog import ToolError
from koog_files import LocalFileSystem, RegexSearchTool


@pytest.fixture
def root(tmp_path):
    for folder in "root", "root-beside":
        (tmp_path / folder).mkdir()
    (tmp_path / "root-beside/secret").write_text("secret")
    root = tmp_path / "root"
    (root / "file-link").symlink_to("../root-beside/secret")
    (root / "folder-link").symlink_to("../root-beside")
    (root / "dangling").symlink_to("../root-beside/new")
    (root / "loop").symlink_to("loop")
    return root


@pytest.mark.parametrize(
    "path",
    [
        "../root-beside/secret",
        "{root}-beside/secret",
        "file-link",
        "folder-link/secret",
        "folder-link/new",
        "dangling",
        "loop/../file-link",
        "missing/../folder-link/secret",
    ],
)
def test_no_path_leads_out_of_the_root(root, path):
    fs, path = LocalFileSystem(root), path.format(root=root)
    for act in fs.read, fs.entries, lambda path: fs.write(path, "changed"):
        with pytest.raises(ToolError, match="outside the root"):
            act(path)
    assert {f.name: f.read_text() for f in root.with_name("root-beside").iterdir()} == {
        "secret": "secret"
    }


def test_a_walk_neither_leaves_nor_circles(root):
    (root / "again").symlink_to(".")
    fs = LocalFileSystem(root)
    assert fs.list() == ["again", "loop"]
    assert RegexSearchTool(fs)("secret").startswith("[Nothing matches.]")


def test_links_and_absolute_paths_inside_the_root_work(root):
    (root / "alias").symlink_to("real")
    fs = LocalFileSystem(root)
    fs.write("alias", "text")
    assert (root / "alias").is_symlink()
    assert fs.read(str(root / "real")) == "text"


@pytest.mark.parametrize("path", [".env", "app/.ENV.local", ".git/hooks/pre-commit", "to-env"])
def test_private_files_are_out_of_reach(tmp_path, path):
    (tmp_path / ".env").write_text("KEY=1")
    (tmp_path / "to-env").symlink_to(".env")
    fs = LocalFileSystem(tmp_path)
    for act in fs.read, lambda path: fs.write(path, "x"):
        with pytest.raises(ToolError, match="exclude"):
            act(path)
    assert fs.list() == []
    assert LocalFileSystem(tmp_path, exclude=[]).read(".env") == "KEY=1"


def test_a_pattern_can_name_a_path(tmp_path):
    for path in "a/keys/k", "b/keys/k":
        LocalFileSystem(tmp_path).write(path, "")
    assert LocalFileSystem(tmp_path, exclude=["./a/keys/"]).list() == ["b/keys/k"]


def test_what_cannot_be_read_as_text_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "binary").write_bytes(b"\xe9\0")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 65 * 2**20)
    causes = {
        "pipe": "not a file",
        "binary": "is binary",
        "huge": "64 MB",
        "a\0": "NUL",
        "\ud800": "lone",
    }
    for path, cause in causes.items():
        with pytest.raises(ToolError, match=cause):
            LocalFileSystem(tmp_path).read(path)


def test_a_write_keeps_the_mode_and_a_failed_one_keeps_the_text(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    fs, script = LocalFileSystem(tmp_path), tmp_path / "script"
    script.touch(0o700)
    fs.write("script", "first")
    assert script.stat().st_mode & 0o777 == 0o700
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space"):
        fs.write("script", "second")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"script": "first"}
