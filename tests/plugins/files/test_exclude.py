"""What `exclude` keeps from the tools."""

import pytest

from koog import ToolError
from koog_files import LocalFileSystem, RegexSearchTool
from support.ignore_patterns import FILES, PATTERN_LISTS, fill, ignored_by_git


@pytest.fixture
def root(tmp_path):
    return fill(tmp_path / "root")


def assert_private(fs, path):
    for act in fs.read, lambda path: fs.write(path, "changed"):
        with pytest.raises(ToolError, match="kept private"):
            act(path)


@pytest.mark.parametrize("patterns", PATTERN_LISTS, ids=" ".join)
def test_patterns_hide_what_they_do_in_git(root, patterns):
    hidden = ignored_by_git(root, patterns)
    assert hidden
    fs = LocalFileSystem(root, exclude=patterns)
    assert set(fs.list()) == set(FILES) - hidden
    matches = RegexSearchTool(fs)("The text")
    for path in FILES:
        if path in hidden:
            assert f"The text of {path}" not in matches
            assert_private(fs, path)
        else:
            assert fs.read(path) == f"The text of {path}"


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("src/*.py", "src/shop/cart.py"),
        ("sec*e.md", "secrets/deep/e.md"),
        ("/secrets", "app/secrets/c.md"),
        ("./secrets/", "app/secrets/c.md"),
        ("top.md/", "top.md"),
        ("#note.md", "#note.md"),
        ("[new", "[new"),
        ("!new", "!new"),
        ("new\\", "new\\"),
        ("**/.ENV", ".env"),
    ],
)
def test_what_a_plain_glob_hides_is_hidden_too(root, pattern, hidden):
    fs = LocalFileSystem(root, exclude=[pattern])
    assert_private(fs, hidden)
    assert "a.pem" in fs.list()


@pytest.mark.parametrize(
    "path", ["./.env", "app/../.env", "{root}/.env", ".ENV", "link", "new/.env", "secrets/new/file"]
)
def test_no_spelling_reaches_an_excluded_path(root, path):
    (root / "link").symlink_to(".env")
    fs = LocalFileSystem(root, exclude=["**/.env", "**/secrets/**"])
    assert_private(fs, path.format(root=root))


def test_a_link_with_an_excluded_name_is_private(root):
    (root / "src/.env").symlink_to("../top.md")
    assert_private(LocalFileSystem(root), "src/.env")


def test_an_exception_does_not_open_an_excluded_folder(root):
    fs = LocalFileSystem(root, exclude=["secrets/", "!keep.pem"])
    assert_private(fs, "secrets/keep.pem")
