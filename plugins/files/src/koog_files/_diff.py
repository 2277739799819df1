"""A change as the person who approves it sees it."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from koog_files._common_ends import common_ends

MAX_LINES = 400
MAX_CHARACTERS = 20_000
MAX_WIDTH = 1_000
MAX_COMPARED = 2_000  # lines on each side; difflib's time grows at least with their square

_CONTEXT = 3


def describe(tool: str, path: str, old: str, new: str, note: str = "") -> str:
    """Return a question on one line, and under it a unified diff."""
    path = _printable(path)
    old_lines = _split(old)
    new_lines = _split(new)
    head, tail = common_ends(old_lines, new_lines)
    start = max(head - _CONTEXT, 0)
    unneeded = max(tail - _CONTEXT, 0)
    old_part = old_lines[start : len(old_lines) - unneeded]
    new_part = new_lines[start : len(new_lines) - unneeded]

    is_whole = max(len(old_part), len(new_part)) <= MAX_COMPARED
    diff = list(_hunks(old_part[:MAX_COMPARED], new_part[:MAX_COMPARED], start, is_whole=is_whole))
    if is_whole:
        added = sum(line.startswith("+") for line in diff)
        removed = sum(line.startswith("-") for line in diff)
        size = f"+{added} -{removed}"
    else:
        size = f"{len(old_lines):,} lines become {len(new_lines):,}"

    shown = _bounded(diff)
    if len(shown) < len(diff) or not is_whole:
        shown.append("[The change goes on. The rest is not shown.]")
    summary = f"{note}, {size}" if note else size
    header = [f"--- a/{path}", f"+++ b/{path}"] if shown else []
    return "\n".join([f"Run {tool} on {path} ({summary})?", *header, *shown])


def _split(text: str) -> list[str]:
    """Lines with their breaks, so that a last line without one differs from the same with one."""
    *finished, last = text.split("\n")
    return [f"{line}\n" for line in finished] + ([last] if last else [])


def _hunks(old: list[str], new: list[str], offset: int, *, is_whole: bool) -> Iterator[str]:
    """Like `difflib.unified_diff`, for parts that begin `offset` lines into their files."""
    groups = list(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT))
    if not is_whole and len(groups) > 1:
        groups.pop()  # lines that only moved past the end of a part would look removed
    for group in groups:
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        old_range = _range(offset + old_start, old_end - old_start)
        new_range = _range(offset + new_start, new_end - new_start)
        yield f"@@ -{old_range} +{new_range} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from _signed(" ", old[old_start:old_end])
            else:
                yield from _signed("-", old[old_start:old_end])
                yield from _signed("+", new[new_start:new_end])


def _range(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"  # an empty range names the line before it


def _signed(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _bounded(diff: list[str]) -> list[str]:
    shown = []
    room = MAX_CHARACTERS
    for line in map(_printable, diff[:MAX_LINES]):
        room -= len(line) + 1
        if room < 0:
            break
        shown.append(line)
    return shown


def _printable(line: str) -> str:
    """Spell out what a terminal would obey or hide, since it could disguise the change."""
    kept = (c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line[:MAX_WIDTH])
    rest = f"[{len(line) - MAX_WIDTH:,} more characters]" if len(line) > MAX_WIDTH else ""
    return "".join(kept) + rest
