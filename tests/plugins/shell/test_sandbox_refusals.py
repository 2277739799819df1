"""What the sandbox refuses before bubblewrap starts. `tests/interop/shell` has the rest."""

import sys

import pytest

from koog import ConfigError, ToolError, default_host
from koog_shell import SandboxedShellExecutor, _view


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "project"


def put_bwrap(folder, script):
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)


async def assert_refused(project, fix):
    with pytest.raises(ToolError, match=f"(?s)was not run.*{fix}"):
        await SandboxedShellExecutor().execute("echo > made")
    assert not (project / "made").exists()


async def test_without_bubblewrap_nothing_runs(project):
    await assert_refused(project, "apt install bubblewrap")


async def test_on_another_system_nothing_runs(project, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    await assert_refused(project, "needs Linux")


async def test_an_old_bubblewrap_is_named(project):
    put_bwrap(project.parent, "echo 'bwrap: Unknown option --bind-fd' >&2; exit 1")
    await assert_refused(project, "too old")


@pytest.mark.parametrize("entry", ["{project}", ".", "", "{project}/../link"])
async def test_a_bwrap_that_a_command_could_have_written_is_not_used(project, monkeypatch, entry):
    put_bwrap(project, f"echo > {project}/made")
    (project.parent / "link").symlink_to(project)
    monkeypatch.setenv("PATH", entry.format(project=project))
    await assert_refused(project, "no bwrap on PATH")


async def test_too_much_to_guard_is_refused(project, monkeypatch):
    put_bwrap(project.parent, f"echo > {project}/made")
    monkeypatch.setattr(_view, "MAX_GUARDED", 3)
    for number in range(4):
        (project / f".env.{number}").touch()
    await assert_refused(project, "Exclude whole folders")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cwd": "~"}, "home folder"),
        ({"cwd": "/"}, "home folder"),
        ({"cwd": "missing"}, "must be a folder"),
        ({"read_only": ["missing"]}, "does not exist"),
        ({"read_only": ["/"]}, "cannot be /"),
        ({"read_only": "docs"}, "read_only"),
        ({"exclude": ["!"]}, "as in .gitignore"),
        ({"env": {"A": "b\0--share-net"}}, "NUL"),
        ({"sandbox": "true"}, "sandbox"),
        ({"sandbox": False, "exclude": [".env"]}, "Set sandbox = true"),
        ({"sandbox": False, "read_only": ["."]}, "Set sandbox = true"),
    ],
)
def test_a_bad_option_is_named(project, options, cause):
    with pytest.raises(ConfigError, match=cause):
        default_host().create("tools", "shell", **{"sandbox": True} | options)
