"""Changing a file's text and not its form.

The model sees no byte order mark and only line feeds, so it cannot be asked to keep the rest.
"""

import re
from collections import defaultdict, deque

from koog import ToolError
from koog_files._common_ends import common_ends
from koog_files._encoding import BOM
from koog_files._text import unify_line_breaks

_BREAK = re.compile(r"(\r\n|\r|\n)")
_ONE_WHOLE_BREAK = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


def rewrite(text: str, content: str) -> str:
    """Return `content` in the form of the `text` that it replaces."""
    mark = BOM if text.startswith(BOM) or content.startswith(BOM) else ""
    text = text.removeprefix(BOM)
    content = content.removeprefix(BOM)
    if "\r" in content:  # whoever spells out line breaks means them
        return mark + content

    # Reading a file does not show its last line break.
    shown = unify_line_breaks(text)
    lacks_last_break = shown.endswith("\n") and content and not content.endswith("\n")
    if lacks_last_break or content + "\n" == shown:
        content += "\n"
    return mark + _with_breaks_of(text, content, "\n")


def replace(text: str, old: str, new: str, *, every: bool, path: str) -> tuple[str, int]:
    """Return the text with `old` replaced, and how many times it was."""
    if not old:
        raise ToolError("old_text is empty. Give the text to replace.")
    old = unify_line_breaks(old)
    new = unify_line_breaks(new)
    count = unify_line_breaks(text).count(old)
    if not count:
        raise ToolError(f"old_text is not in {path!r}. Read it, and copy exactly.")
    if count > 1 and not every:
        raise ToolError(
            f"old_text is in {path!r} {count} times. Include more of the text around it, or set "
            "replace_all."
        )

    breaks = _BREAK.finditer(text)
    line_end = next(breaks, None)

    def replacement(found: re.Match[str]) -> str:
        nonlocal line_end
        # Move on to the break that ends this line. The last line borrows the one before it.
        while line_end and line_end.start() < found.start() and (later := next(breaks, None)):
            line_end = later
        return _with_breaks_of(found[0], new, line_end[0] if line_end else "\n")

    pattern = _ONE_WHOLE_BREAK.join(map(re.escape, old.split("\n")))
    return re.sub(pattern, replacement, text), count


def _with_breaks_of(old: str, new: str, otherwise: str) -> str:
    """A line that stays keeps its break. Any other gets that of the line whose place it takes."""
    kinds = set(_BREAK.findall(old)) or {otherwise}
    if len(kinds) == 1:
        return new.replace("\n", kinds.pop())

    pieces = _BREAK.split(old)
    old_lines = pieces[:-1:2]
    old_breaks = pieces[1::2]
    *new_lines, unfinished = new.split("\n")
    head, tail = common_ends(old_lines, new_lines)

    # Between the unchanged ends, a line is known by its text.
    breaks_of: defaultdict[str, deque[str]] = defaultdict(deque)
    for index in range(head, len(old_lines) - tail):
        breaks_of[old_lines[index]].append(old_breaks[index])
    last_changed = min(max(head, len(old_lines) - tail - 1), len(old_lines) - 1)

    breaks = old_breaks[:head]
    for index in range(head, len(new_lines) - tail):
        known = breaks_of[new_lines[index]]
        breaks.append(known.popleft() if known else old_breaks[min(index, last_changed)])
    breaks += old_breaks[len(old_breaks) - tail :]
    return "".join(map(str.__add__, new_lines, breaks)) + unfinished
