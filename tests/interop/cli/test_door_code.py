"""The first thing that a newcomer types, on the real model."""

import secrets
import subprocess
import sys

import pytest


@pytest.mark.timeout(1800)  # the first run downloads 3.4 GB
def test_the_embedded_model_reads_the_door_code(tmp_path):
    code = str(100_000 + secrets.randbelow(900_000))
    (tmp_path / "notes.txt").write_text(f"The door code is {code}.\n")
    command = [sys.executable, "-m", "koog_cli", "run", "--model", "local:smollm2-1.7b"]
    done = subprocess.run(
        [*command, "--tool", "files", "What is the door code in notes.txt?"],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert code in done.stdout
    assert "→ read_file(" in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]
