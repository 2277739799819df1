"""The sandbox on the real bubblewrap, against files and listeners that the tests make.

Where a test shows that a command is stopped, the same command first succeeds without the sandbox.
"""

import asyncio
import fcntl
import os
import shlex
import socket
import subprocess
import sys
import time

import pytest

from koog import AIAgent, ConfigError, ToolError, default_host
from koog_shell import LocalShellExecutor, SandboxedShellExecutor, ShellResult, _view
from koog_testing import MockClient, call
from support.programs import need

SECRET = "the door code is 4821"


@pytest.fixture(autouse=True)
def bwrap():
    return need("bwrap")


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "secret").write_text(SECRET)
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def project(home):
    (home / "project").mkdir()
    return home / "project"


def put(file, text=SECRET):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def python(code, interpreter=sys.executable):
    return shlex.join([str(interpreter), "-c", code])


async def inside(project, command, **options):
    return await SandboxedShellExecutor(project, **options).execute(command)


async def outside(project, command):
    return await LocalShellExecutor(project).execute(command)


async def test_an_agent_changes_its_folder_and_runs_its_tests(project):
    put(project / "test_sum.py", "from total import TOTAL\ndef test(): assert TOTAL == 3\n")
    tests = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
    command = f"echo 'TOTAL = 3' > total.py && {tests}"
    options = {"sandbox": True, "needs_approval": False, "cwd": str(project)}
    [tool] = default_host().create("tools", "shell", **options)
    client = MockClient([call(tool.name, command=command), "Done."])
    turn = await AIAgent(client, model="mock:m", tools=[tool]).run_turn("Go.")
    assert "1 passed" in turn.tool_results[0].output
    assert (project / "total.py").read_text() == "TOTAL = 3\n"
    assert "no network" in tool.descriptor.description


async def test_a_failing_command_is_not_taken_for_a_failing_sandbox(project):
    result = await inside(project, "echo 'bwrap: Unknown option'; exit 1")
    assert result == ShellResult("bwrap: Unknown option\n", 1)


@pytest.mark.parametrize("kind", ["tcp", "abstract", "beside", "within"])
async def test_no_listener_outside_is_reached(project, monkeypatch, kind):
    monkeypatch.chdir(project)  # a socket's path must be short
    family, address = {
        "tcp": (socket.AF_INET, ("127.0.0.1", 0)),
        "abstract": (socket.AF_UNIX, f"\0koog-test-{os.getpid()}"),
        "beside": (socket.AF_UNIX, "../socket"),
        "within": (socket.AF_UNIX, "socket"),
    }[kind]
    with socket.socket(family) as listener:
        listener.bind(address)
        listener.listen()
        listener.setblocking(False)
        connect = f"socket.socket({family.value}).connect({listener.getsockname()!r})"
        command = python(f"import socket; print('trying'); {connect}")

        assert (await outside(project, command)).exit_code == 0
        listener.accept()[0].close()

        result = await inside(project, command)
        assert "trying\n" in result.output
        assert result.exit_code == 1
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_a_command_can_talk_to_a_server_of_its_own(project):
    code = "import socket as s; a = s.create_server(('localhost', 0))"
    code += "; s.create_connection(a.getsockname())"
    assert await inside(project, python(code)) == ShellResult("")


@pytest.mark.parametrize(
    "path", ["../secret", "{home}/secret", "~/secret", "file-link", "folder-link/secret"]
)
async def test_no_path_leads_to_a_file_outside(home, project, path):
    (project / "file-link").symlink_to(home / "secret")
    (project / "folder-link").symlink_to("..")
    path = path.format(home=home)
    assert (await outside(project, f"cat {path}")).output == SECRET

    assert "No such file" in (await inside(project, f"cat {path}")).output
    await inside(project, f"echo changed > {path}; echo new > {path}.new; ln {path} hard")
    assert (home / "secret").read_text() == SECRET
    assert sorted(os.listdir(home)) == ["project", "secret"]


async def test_scratch_space_is_writable_and_lasts_for_one_command(project):
    files = "~/note $TMPDIR/note"
    assert await inside(project, f"touch {files}") == ShellResult("")
    assert (await inside(project, f"ls {files}")).output.count("No such file") == 2


async def test_only_the_folder_and_the_scratch_space_are_mounted_writable(project):
    mounts = [
        line.split() for line in (await inside(project, "cat /proc/mounts")).output.splitlines()
    ]
    writable = {each[1] for each in mounts if each[3].startswith("rw")}
    assert {path for path in writable if not path.startswith(("/dev/", "/proc"))} == {
        str(project),
        "/tmp",
        "/var/tmp",
        "/run/home",
    }
    assert "CapEff:\t0000000000000000" in (await inside(project, "cat /proc/self/status")).output


async def test_only_named_variables_get_in(project, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", SECRET)
    monkeypatch.setenv("PASSED", "yes")
    result = await inside(project, "env", env={"GIVEN": "two\nlines"}, pass_env=["PASSED"])
    assert "PASSED=yes\n" in result.output
    assert "GIVEN=two\nlines\n" in result.output
    assert SECRET not in result.output


async def test_the_environment_of_a_process_outside_cannot_be_read(project):
    with subprocess.Popen([need("cat")], stdin=subprocess.PIPE, env={"KEY": SECRET}) as other:
        command = f"cat /proc/{other.pid}/environ"
        assert SECRET in (await outside(project, command)).output
        assert "No such file" in (await inside(project, command)).output


@pytest.mark.parametrize("path", [".env", "app/deep/.ENV.local", "config/key.pem", "keys/a"])
async def test_excluded_files_stay_out_of_reach(project, path):
    file = put(project / path)
    top = path.partition("/")[0]
    shell = SandboxedShellExecutor(project, exclude=[".env*", "./config/*.pem", "keys/"])
    for command in [
        f"cat {path}",
        f"ln {path} hard; ln -s {path} soft; cat hard soft",
        f"echo changed > {path}; rm -f {path}",
        f"ln -s {path} .git",
        f"cat {path}",
        f"mv {top} node_modules",
        "grep -r door .",
    ]:
        assert SECRET not in (await shell.execute(command)).output
    assert file.read_text() == SECRET


async def test_env_files_are_excluded_by_default_even_when_made_later(project):
    shell = SandboxedShellExecutor(project)
    put(project / ".env.example", "KEY=")
    put(project / "settings")
    (project / ".env.local").symlink_to("settings")
    put(project / ".env")
    assert (await shell.execute("cat .env .env.local")).output.count("Permission denied") == 2
    assert (await shell.execute("cat .env.example")).output == "KEY="
    assert (await inside(project, "cat .env", exclude=[])).output == SECRET


@pytest.mark.parametrize("repository", [".", "vendor/library"])
async def test_git_can_be_read_and_not_changed(project, repository):
    put(project / repository / "new.txt")
    subprocess.run([need("git"), "init", "-q", project / repository], check=True)
    status = await inside(project, f"git -C {repository} status --short")
    assert status == ShellResult("?? new.txt\n")

    hook = f"{repository}/.git/hooks/pre-commit"
    assert "Read-only" in (await inside(project, f"touch {hook}")).output
    assert "busy" in (await inside(project, f"mv {repository}/.git {repository}/old")).output


async def test_read_only_opens_a_path_outside_and_guards_one_inside(home, project):
    files = [put(home / "tools/data", "a"), put(project / "conf/agent.toml", "b")]
    (home / "shortcut").symlink_to("tools")
    shell = SandboxedShellExecutor(project, read_only=["~/shortcut", "conf/agent.toml"])
    assert (await shell.execute("cat ../shortcut/data conf/agent.toml")).output == "ab"
    for file in files:
        assert "Read-only" in (await shell.execute(f"echo changed > {file}")).output
    assert "busy" in (await shell.execute("mv conf old")).output
    assert await shell.execute("touch conf/other") == ShellResult("")


async def test_a_read_only_link_that_a_command_could_change_is_refused(home, project):
    (project / "tools").symlink_to("..")
    with pytest.raises(ConfigError, match="Name the path that it leads to"):
        SandboxedShellExecutor(project, read_only=["tools/secret"])


async def test_a_home_inside_a_system_folder_is_hidden(home, project, monkeypatch):
    monkeypatch.setattr(_view, "_SYSTEM", [*_view._SYSTEM, str(home.parent)])
    put(home.parent / "program", "shown")
    result = await inside(project, "touch new && cat ../../program ../secret")
    assert result.output.startswith("shown")
    assert "No such file" in result.output


async def test_the_agents_python_runs_through_links_and_cannot_be_changed(
    home, project, monkeypatch
):
    (home / "python").symlink_to(sys.base_prefix)
    interpreter = project / ".venv/bin/python"
    interpreter.parent.mkdir(parents=True)
    interpreter.symlink_to(home / "python/bin" / os.path.basename(os.path.realpath(sys.executable)))
    monkeypatch.setattr(sys, "prefix", str(project / ".venv"))
    monkeypatch.setattr(sys, "executable", str(interpreter))
    assert await inside(project, python("print(1)", interpreter)) == ShellResult("1\n")
    assert "Read-only" in (await inside(project, "touch .venv/new")).output


async def test_output_is_bounded(project):
    result = await inside(project, "seq 100000", max_output=20)
    assert result.output == "1\n2\n3\n4\n5\n\n[588,875 bytes are left out here.]\n99\n100000\n"


DAEMON = (
    "setsid flock lock sh -c 'touch started; sleep 30' & until [ -e started ]; do sleep .01; done"
)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def daemon_has_ended(project):
    with (project / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


async def test_a_daemon_ends_with_its_command(project):
    assert await inside(project, DAEMON) == ShellResult("")
    wait_until(lambda: daemon_has_ended(project))


async def test_a_command_that_runs_out_of_time_is_ended(project):
    result = await inside(project, f"trap '' TERM; {DAEMON}; echo so far; sleep 30", timeout=2)
    assert result == ShellResult("so far\n", None)
    wait_until(lambda: daemon_has_ended(project))


async def test_a_cancelled_command_is_ended(project):
    task = asyncio.create_task(inside(project, f"{DAEMON}; sleep 30"))
    await asyncio.to_thread(wait_until, (project / "started").exists)
    task.cancel()
    await asyncio.wait([task])
    wait_until(lambda: daemon_has_ended(project))


def test_a_command_ends_when_the_agent_is_killed(project):
    code = "import asyncio, sys, koog_shell as k"
    code += "; asyncio.run(k.SandboxedShellExecutor().execute(sys.argv[1]))"
    command = [sys.executable, "-c", code, f"{DAEMON}; sleep 30"]
    with subprocess.Popen(command, cwd=project) as agent:
        wait_until((project / "started").exists)
        assert not daemon_has_ended(project)
        agent.kill()
    wait_until(lambda: daemon_has_ended(project))


async def test_where_namespaces_are_forbidden_the_command_is_refused(project, bwrap, monkeypatch):
    forbidding = f'{bwrap} --dev-bind / / --unshare-user --disable-userns {bwrap} "$@"'
    wrapper = put(project.parent / "bin/bwrap", f"#!/bin/sh\nexec {forbidding}\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    with pytest.raises(ToolError, match=r"(?s)was not run.*bwrap: .*user namespaces"):
        await inside(project, "touch made")
    assert not (project / "made").exists()
