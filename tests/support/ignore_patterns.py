"""A folder, lists of patterns, and what git itself ignores in it."""

import os
import subprocess

from support.programs import need

FILES = [
    ".env",
    "a.pem",
    "keep.pem",
    "top.md",
    "#note.md",
    "app/.env",
    "app/b.pem",
    "app/secrets/c.md",
    "secrets/d.md",
    "secrets/deep/e.md",
    "secrets/keep.pem",
    "src/pay.py",
    "src/shop/cart.py",
    "src/shop/src/old.py",
    "two words/f.md",
]

PATTERN_LISTS = [
    ["**/.env"],
    ["**/*.pem"],
    ["**/secrets/**"],
    ["**/secrets"],
    ["**/secrets/"],
    ["**/secrets/?.md"],
    ["secrets/**"],
    ["secrets/"],
    ["src/**/*.py"],
    ["**/src/**/*.py"],
    ["/top.md"],
    ["app/**/c.md"],
    ["[ab].pem", "?op.md"],
    ["two words/"],
    ["\\#note.md"],
    ["top.md  "],
    ["*.pem", "!keep.pem"],
    ["!keep.pem", "*.pem"],
    ["secrets/**", "!secrets/keep.pem"],
    ["**/**/e.md"],
]


def fill(folder):
    for path in FILES:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"The text of {path}")
    return folder


def ignored_by_git(folder, patterns):
    """Git's own files are kept beside the folder, which stays as it is."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    repository = folder.with_name("repository")
    rules = folder.with_name("rules")
    rules.write_text("\n".join(patterns) + "\n")
    git = need("git")
    subprocess.run([git, "init", "-q", "--bare", repository], env=environment, check=True)
    listing = ["ls-files", "-z", "--others", "--ignored", f"--exclude-from={rules}"]
    command = [git, f"--git-dir={repository}", "--work-tree=.", *listing]
    output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return set(output.split("\0")) - {""}
