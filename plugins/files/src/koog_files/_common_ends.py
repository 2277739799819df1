"""What two versions of a file share at their start and at their end."""

from collections.abc import Sequence


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """Return how many items are the same at the start, and how many of the rest at the end."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    return head, tail


def _common_start(old: Sequence[object], new: Sequence[object]) -> int:
    # By halves, since comparing slices is far quicker than a loop over millions of bytes.
    same = 0
    most = min(len(old), len(new))
    while same < most:
        middle = (same + most + 1) // 2
        if old[same:middle] == new[same:middle]:
            same = middle
        else:
            most = middle - 1
    return same
