"""`koog eval` on a real pseudo-terminal, killed in the middle of a case."""

import json

from support.terminal import terminals

COMMAND = ("eval", "cases.jsonl", "-a", "support.evaluated_agent:agent", "--concurrency", "1")


def test_a_killed_evaluation_goes_on_without_paying_again(tmp_path):
    cases = [
        {"input": f"Refund {n}", "tools": {"tool": "refund", "result": f"paid {n}"}, "max_steps": 2}
        for n in (1, 2, 3, 4)
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    (tmp_path / "hang").touch()
    with terminals(tmp_path) as start:
        first = start(*COMMAND)
        first.expect("hanging")
        first.expect("2/4")  # the progress bar
        first.process.kill()
        first.wait()

        (tmp_path / "hang").unlink()
        (tmp_path / "requests.log").unlink()
        second = start(*COMMAND)
        assert second.wait() == 0
        second.expect("goes on, with 2 runs done")
        second.expect("4 of 4 passed")
    # Only the request that was in flight is made again.
    assert (tmp_path / "requests.log").read_text().splitlines() == ["paid 3", "Refund 4", "paid 4"]
