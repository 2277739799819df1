import logging
import shlex
import sys

import pytest
from click.testing import CliRunner

from koog_cli import create_cli


@pytest.fixture
def koog(tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    logger = logging.getLogger("koog")
    before = logger.handlers[:], logger.level, logger.propagate

    def invoke(line, *more, input=None, host=None, status=0):
        arguments = [*shlex.split(line), *more]
        # With color, click strips no escapes, so the tests see what a terminal would.
        result = CliRunner().invoke(create_cli(host), arguments, input, color=True)
        assert result.exit_code == status, result.output
        return result

    yield invoke
    logger.handlers, level, logger.propagate = before
    logger.setLevel(level)
