"""tests/release says what the release promised, so no later change may edit it."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "release"
CHECKSUM = "5996eb15e4559ff78a237ac8d87741177a804f14ea862a8182dbd84409fdb3f9"


def test_no_file_was_changed_added_or_removed():
    checksum = hashlib.sha256()
    for name in sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("[!.]*.*")):
        if "__pycache__" not in name:
            content = (FOLDER / name).read_bytes().replace(b"\r\n", b"\n")  # as git may check out
            checksum.update(f"{name} {len(content)}\n".encode() + content)
    assert checksum.hexdigest() == CHECKSUM, "Undo the edit to tests/release, and mend the product."
