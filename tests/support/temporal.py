"""Temporal's development server, on loopback."""

import contextlib
import subprocess
import tempfile
import time

from support.programs import free_port, need


@contextlib.contextmanager
def temporal_server():
    """Give the server's address."""
    program, port = need("temporal"), free_port()
    address = f"127.0.0.1:{port}"
    start = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    probe = [program, "operator", "namespace", "describe", "-n", "default", "--address", address]
    with tempfile.TemporaryFile() as log, subprocess.Popen(start, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while subprocess.run(probe, capture_output=True).returncode:
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(log.read().decode())
                time.sleep(0.2)
            yield address
        finally:
            server.kill()
