import os
import subprocess
import sys
from pathlib import Path

from support.wire import Reply

EXAMPLE = Path(__file__).parents[3] / "docs/examples/refund_approval.py"


def test_the_refund_is_made_once_by_the_process_that_approves(wire, tmp_path):
    def run(step):
        environment = {**os.environ, "OPENAI_BASE_URL": wire.url, "OPENAI_API_KEY": "key"}
        command = [sys.executable, EXAMPLE, step]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    function = {"name": "refund", "arguments": '{"order": 17}'}
    for message, reason in (
        ({"tool_calls": [{"id": "c1", "type": "function", "function": function}]}, "tool_calls"),
        ({"content": "It is done."}, "stop"),
    ):
        wire.add(Reply({"choices": [{"index": 0, "message": message, "finish_reason": reason}]}))
    assert run("ask") == "Waiting for approval: refund {'order': 17}\n"
    assert run("approve") == "Refunding order 17.\nIt is done.\n"
    assert run("approve") == "It is done.\n"
    assert len(wire.requests) == 2
