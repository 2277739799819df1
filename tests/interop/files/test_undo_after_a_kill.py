"""One process changes files and is killed, and another undoes the changes."""

import signal
import subprocess
import sys

from koog import AIAgent
from koog_files import file_tools
from koog_testing import MockClient

PROGRAM = """
import os, signal, sys
from koog import AIAgent
from koog_files import file_tools
from koog_testing import MockClient, call

client = MockClient([
    call("edit_file", path="run.sh", old_text="old", new_text="new"),
    call("write_file", path="run.sh", content="all new"),
    call("write_file", path="docs/new/page.md", content="new"),
    lambda _: os.kill(os.getpid(), signal.SIGKILL),
])
tools = file_tools(sys.argv[1], writable=True)
AIAgent(client, model="mock:m", tools=tools, store=sys.argv[2]).run_sync("Go.", session="s")
"""


async def test_another_process_undoes_what_a_killed_one_changed(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    script = root / "run.sh"
    script.write_bytes(b"caf\xe9\r\nold\n")
    script.chmod(0o750)
    store = f"sqlite:///{tmp_path}/sessions.db"

    killed = subprocess.run([sys.executable, "-c", PROGRAM, root, store], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert script.read_bytes() == b"all new\r\n"
    assert (root / "docs/new/page.md").exists()

    tools = file_tools(root, writable=True)
    async with AIAgent(MockClient([]), model="mock:m", tools=tools, store=store) as agent:
        first, *_ = await agent.sessions.history("s")
        assert await agent.rewind("s", before=first.id, undo=True) == []
    assert list(root.iterdir()) == [script]
    assert script.read_bytes() == b"caf\xe9\r\nold\n"
    assert script.stat().st_mode & 0o777 == 0o750
