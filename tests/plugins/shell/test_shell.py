import asyncio
import os
import shlex
import subprocess
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import AIAgent, ConfigError, RunPaused, default_host
from koog_shell import ExecuteShellCommandTool, LocalShellExecutor, ShellResult
from koog_testing import MockClient, call


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def agent_for(command, tools):
    client = MockClient([call("execute_shell_command", command=command), "Done."])
    return AIAgent(client, model="mock:m", tools=tools)


async def run(command, **options):
    tools = default_host().create("tools", "shell", **{"needs_approval": False} | options)
    return (await agent_for(command, tools).run_turn("Go.")).tool_results[0]


async def test_a_command_waits_for_approval_by_default(tmp_path):
    agent = agent_for("touch made", default_host().create("tools", "shell"))
    with pytest.raises(RunPaused) as paused:
        await agent.run("Go.", session="s")
    assert "touch made" in paused.value.pending[0].prompt
    assert not (tmp_path / "made").exists()
    await agent.resume("s", decisions={paused.value.pending[0].id: True})
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("command", "output", "is_error"),
    [
        ("echo a; echo b >&2; echo c", "a\nb\nc\n", False),
        ("echo no; exit 3", "[Exit code 3.]\nno\n", True),
        ("kill -9 $$", "[Ended by signal 9.]\n", True),
        ("cat", "[No output.]", False),
        (r"printf 'é\377'", "é\ufffd", False),
    ],
)
async def test_what_the_model_is_shown(command, output, is_error):
    result = await run(command)
    assert (result.output, result.is_error) == (output, is_error)


@pytest.mark.parametrize("command", ["", " ", "echo \0", "x" * 100_001], ids=len)
async def test_what_cannot_run_is_refused_without_asking(command):
    assert "A command has" in (await run(command, needs_approval=True)).output


async def test_a_command_that_cannot_start_says_so():
    assert "could not be started" in (await run("echo \ud800")).output


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("echo hi\n", "hi\n"),
        ("""'echo' "a; b" '$(c)' é --x=1""", "a; b $(c) é --x=1\n"),
        ("echo *.none", "*.none\n"),
        ("printf ok", "ok"),
    ],
)
async def test_a_listed_command_needs_no_approval(command, output):
    assert (await run(command, allow=["echo", "printf ok"], needs_approval=True)).output == output


@pytest.mark.parametrize(
    "command",
    [
        *[f"echo a{glue}touch made" for glue in (";", " && ", " || ", " | ", " & ", "\n", "\r\n")],
        "echo $(touch made)",
        "echo `touch made`",
        'echo "$(touch made)"',
        'echo "`touch made`"',
        "echo <(touch made)",
        "echo a > made",
        "echo ${X:=a}",
        r"echo \'; touch made; echo \'",
        "echo #'\ntouch made\n'",
        "echo () (touch made)",
        "echo 'open",
        "X=1 echo",
        "echo=1 touch made",
        "echoes",
        "./echo",
        "ech?",
        "printf okay",
    ],
)
async def test_the_allow_list_cannot_be_escaped(command, tmp_path):
    allow = ["echo", "printf ok"]
    assert "not allowed" in (await run(command, allow=allow)).output
    with pytest.raises(RunPaused):
        await run(command, allow=allow, needs_approval=True)
    assert not list(tmp_path.iterdir())


async def test_an_empty_allow_list_allows_nothing():
    assert "not allowed" in (await run("echo a", allow=[])).output


SYNTAX = st.text("ab '\"\\;&|$`()<>#{}!\n\t", max_size=4)


@given(st.lists(SYNTAX | SYNTAX.map("'{}'".format) | SYNTAX.map('"{}"'.format), max_size=3))
def test_the_real_shell_reads_a_covered_command_as_one_call(pieces):
    command = f"printf '[%s]' x {''.join(pieces)}"
    tool = ExecuteShellCommandTool(allow=["printf"])
    if asyncio.run(tool.ask({"command": command}, None)) is None:
        shown = subprocess.run(["/bin/sh", "-c", command], capture_output=True, check=True).stdout
        assert shown.decode() == "".join(f"[{word}]" for word in shlex.split(command)[2:])


async def test_keys_are_not_inherited(monkeypatch):
    for name in "OPENAI_API_KEY", "DATABASE_URL", "WANTED":
        monkeypatch.setenv(name, f"value-of-{name}")
    output = (await run("env", pass_env=["WANTED"], env={"SET": "1"})).output
    assert output.count("value-of-") == 1
    assert {"WANTED=value-of-WANTED", "SET=1", f"PATH={os.environ['PATH']}"} <= {
        *output.split("\n")
    }


async def test_output_is_bounded_in_memory_and_keeps_both_ends():
    executor = LocalShellExecutor(max_output=10)
    assert (await executor.execute("printf 1234é6789")).output == "1234é6789"
    tracemalloc.start()
    result = await executor.execute("printf first; head -c 50000000 /dev/zero; printf final")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.output == "first\n[50,000,000 bytes are left out here.]\nfinal"
    assert peak < 5_000_000


@pytest.fixture
def pipe():
    """A named pipe that reads as ended only when every process that holds it is gone."""
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield reader


async def until(pipe, wanted):
    async with asyncio.timeout(20):
        while pipe.read(1) != wanted:
            await asyncio.sleep(0.01)


STUBBORN = "exec 3>pipe; (trap '' TERM; printf x >&3; sleep 100) & echo started; sleep 100"


async def test_a_timeout_ends_the_whole_group(pipe):
    result = await run(STUBBORN, timeout=1)
    assert result.is_error and "Timed out" in result.output and "started" in result.output
    assert pipe.read(1) == b"x"
    await until(pipe, b"")


@pytest.mark.parametrize("times", [1, 2])
async def test_a_cancel_ends_the_whole_group(pipe, times):
    task = asyncio.create_task(run(STUBBORN))
    await until(pipe, b"x")
    for _ in range(times):
        task.cancel()
        await asyncio.sleep(0.01)
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(pipe, b"")


@pytest.mark.parametrize("turns", range(1, 6))
async def test_a_cancel_while_it_starts_leaves_nothing(pipe, turns):
    task = asyncio.create_task(LocalShellExecutor().execute("exec 3>pipe; sleep 100 & sleep 100"))
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await asyncio.sleep(0.05)
    await until(pipe, b"")


async def test_a_background_job_ends_with_its_command(pipe):
    assert (await run("exec 3>pipe; sleep 100 & echo done")).output == "done\n"
    await until(pipe, b"")


async def test_cwd_and_an_executor_of_ones_own(tmp_path):
    (tmp_path / "sub").mkdir()
    assert (await run("pwd", cwd="sub")).output.endswith("/sub\n")

    class Remote:
        async def execute(self, command):
            return ShellResult(f"ran {command}")

    tool = ExecuteShellCommandTool(Remote(), needs_approval=False)
    assert (await agent_for("ls", tool).run_turn("Go.")).tool_results[0].output == "ran ls"


@pytest.mark.parametrize(
    "options",
    [
        {"allow": "ls"},
        {"allow": ["git *"]},
        {"allow": [" "]},
        {"allow": ["ls; pwd"]},
        {"needs_approval": "false"},
        {"timeout": 0},
        {"max_output": "1k"},
        {"cwd": "missing"},
        {"pass_env": "PATH"},
        {"env": {"A": 1}},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        default_host().create("tools", "shell", **options)
