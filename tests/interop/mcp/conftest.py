import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.npm import installed
from support.programs import need

PACKAGES = [
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/conformance@0.1.16",
]
HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def npm():
    """Return a function that gives the command for one of the packages. They listen on loopback."""
    folder = installed(PACKAGES)

    def command(package, *arguments):
        script = folder / "node_modules/@modelcontextprotocol" / package / "dist/index.js"
        return [need("node"), "-r", str(HERE / "loopback.cjs"), str(script), *map(str, arguments)]

    return command


@pytest.fixture(scope="session")
def serving():
    """Return a context manager that runs an HTTP server, and gives its process and URL."""

    @contextmanager
    def serving(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
            try:
                seen = []
                for line in process.stderr:
                    if line.startswith("Serving MCP on "):
                        yield process, line.split()[-1]
                        return
                    seen.append(line)
                pytest.fail("".join(seen))
            finally:
                process.kill()

    return serving
