"""Outside programs that interop tests need."""

import os
import shutil
import socket

import pytest


def missing(what):
    """Skip on a laptop. In CI, where everything is installed, fail."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must have it")
    pytest.skip(f"{what} is missing")


def need(program):
    """Return the path of a program on PATH."""
    return shutil.which(program) or missing(program)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
