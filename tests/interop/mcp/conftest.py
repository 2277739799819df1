import hashlib
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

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
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "koog-tests"
    folder = cache / f"npm-{hashlib.sha256(str(PACKAGES).encode()).hexdigest()[:12]}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        fresh = tempfile.mkdtemp(dir=cache)
        flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([need("npm"), "install", "--prefix", fresh, *flags, *PACKAGES], check=True)
        try:
            os.rename(fresh, folder)
        except OSError:
            assert folder.exists()  # another test process got there first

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
