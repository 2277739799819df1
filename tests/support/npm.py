"""npm packages for interop tests, installed once into the user's cache."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from support.programs import need


def installed(packages):
    """Return a folder whose node_modules has these packages. None of their scripts is run."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "koog-tests"
    folder = cache / f"npm-{hashlib.sha256(str(packages).encode()).hexdigest()[:12]}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        fresh = tempfile.mkdtemp(dir=cache)
        flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([need("npm"), "install", "--prefix", fresh, *flags, *packages], check=True)
        try:
            os.rename(fresh, folder)
        except OSError:
            assert folder.exists()  # another test process got there first
    return folder
