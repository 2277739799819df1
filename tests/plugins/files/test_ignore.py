"""Which files a search looks at."""

import subprocess

import pytest

from koog import ToolError
from koog_files import ListDirectoryTool, LocalFileSystem, MemFileSystem, RegexSearchTool
from support.ignore_patterns import FILES, PATTERN_LISTS, fill, ignored_by_git
from support.programs import need

MORE_LISTS = [
    ["*", "!*/", "!*.py"],
    ["src", "!/src"],
    ["/*", "!/src", "/src/*", "!/src/shop"],
    ["top.md/", "#note.md", "A.PEM", "[", "keep.pem"],
    ["secrets/", "!secrets/keep.pem"],
]


def found(fs, *arguments, gitignore=True, **options):
    lines = RegexSearchTool(fs, gitignore=gitignore)("The text", *arguments, **options).split("\n")
    return {line.partition(":")[0] for line in lines if not line.startswith("[")}


def memory(*paths):
    return MemFileSystem(dict.fromkeys(paths, "The text"))


@pytest.mark.parametrize("patterns", PATTERN_LISTS + MORE_LISTS, ids=" ".join)
def test_a_search_passes_over_what_git_does(tmp_path, patterns):
    root = fill(tmp_path / "root")
    ignored = ignored_by_git(root, patterns)
    assert ignored
    (root / ".gitignore").write_text("\r\n".join(patterns), "utf-8-sig")
    assert found(LocalFileSystem(root, exclude=[])) == set(FILES) - ignored


def test_nested_files_count_as_in_git_wherever_the_search_starts(tmp_path):
    root = fill(tmp_path)
    (root / ".gitignore").write_text("*.pem\nold.py\n")
    (root / "app/.gitignore").write_text("!b.pem\n/secrets\n")
    (root / "src/shop/.gitignore").write_text("/cart.py\n!src\n")
    git = [need("git"), "-c", "core.excludesFile=", "-C", root]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output([*git, "ls-files", "-oz", "--exclude-standard"], text=True)
    kept = set(listed.split("\0")) & set(FILES)

    fs = LocalFileSystem(root, exclude=[])
    assert found(fs) == kept
    assert found(fs, str(root / "src")) == {"src/pay.py"}


def test_a_long_gitignore_is_read():
    fs = memory("gen/a/file1999b.txt", "kept")
    fs.write(".gitignore", "".join(f"gen/**/file{n}*.txt\nx{n}.o\n" for n in range(2000)))
    assert found(fs) == {"kept"}


def test_what_is_passed_over_is_named_and_can_be_asked_for():
    fs = memory("build/a.log", "b.log", ".github/ci.yml", ".aws/credentials")
    fs.write(".gitignore", "build/\n*.log\n")
    assert RegexSearchTool(fs, gitignore=True)("The text").split("\n") == [
        ".github/ci.yml:1: The text",
        "[Hidden or ignored, and searched only if given as the path: .aws/, b.log, build/]",
    ]
    assert "build/a.log" in RegexSearchTool(fs)("The text")  # as released
    listing = ListDirectoryTool(fs, gitignore=True)()
    assert listing == ".aws/\n.github/\n.gitignore\nb.log\nbuild/\n.github/ci.yml"
    assert found(fs, "build") == {"build/a.log"}
    assert found(fs, "b.log") == {"b.log"}
    assert found(fs, gitignore=False) == {"build/a.log", "b.log", ".github/ci.yml"}


@pytest.mark.parametrize(
    ("path", "glob", "files"),
    [
        (".", "*.py", "a.py src/b.py src/ui/e.py"),
        (".", "./*.py", "a.py"),
        (".", "src/*.py", "src/b.py"),
        (".", "src/**/*.{ts,tsx}", "src/c.ts src/ui/d.tsx"),
        (".", "src/ui/", "src/ui/d.tsx src/ui/e.py"),
        (".", "!*.py", "src/c.ts src/ui/d.tsx"),
        ("src", "ui/*.py", "src/ui/e.py"),
        ("src", "src/ui/*.py", "src/ui/e.py"),
    ],
)
def test_a_glob_narrows_the_search(path, glob, files):
    fs = memory("a.py", "src/b.py", "src/c.ts", "src/ui/d.tsx", "src/ui/e.py")
    assert found(fs, path, glob) == set(files.split())


@pytest.mark.parametrize("glob", ["*.rs", "[", "!*", "\ud800", "*a" * 40 + "b"], ids=ascii)
def test_a_glob_that_fits_nothing_says_so(glob):
    assert "fits the glob" in RegexSearchTool(memory("a" * 200))("The text", glob=glob)


@pytest.mark.parametrize("glob", ["{a,b}" * 50, "a" * 1001], ids=len)
def test_a_huge_glob_is_refused(glob):
    with pytest.raises(ToolError, match="The glob"):
        RegexSearchTool(memory("a"))("The text", glob=glob)
