"""Places in a run. This is the only module that builds, escapes or reads a path.

    /research#1/2/call_llm#1/1/@Audit/1
     |          | |          | |      the first effect of that interceptor
     |          | |          | an interceptor around that model call
     |          | |          the first effect of that node, a model call
     |          | the first visit to a node of that subgraph
     |          the second effect of that node, a subgraph
     the first visit to the top-level node `research`

A step may also be `call:ID`, `branch:0`, or `output` for the fixing of a typed answer.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_CALL = "call:"
_BRANCH = "branch:"
_INTERCEPTOR = "@"
_ESCAPED_SLASH = "%2F"
_NODE = re.compile(r"(.*)#(\d+)", re.DOTALL)


class EntryPath(str):
    """Where something is in a run. It is the same each time the run gets there.

    It is text, as it is stored, so `EntryPath(entry.path)` reads one.
    """

    __slots__ = ()

    @property
    def parent(self) -> EntryPath:
        """The place that this one is directly inside."""
        return EntryPath(self.rpartition("/")[0])

    @property
    def node(self) -> str | None:
        """The node's name, if this is a visit to one."""
        visit = self._as_visit()
        return visit[1] if visit else None

    @property
    def is_top_level(self) -> bool:
        """Whether this is directly inside the run, as a node of its own strategy is."""
        return self.count("/") == 1

    @property
    def is_by_interceptor(self) -> bool:
        """Whether an interceptor, and not the strategy, led here."""
        return f"/{_INTERCEPTOR}" in self

    def is_within(self, other: str) -> bool:
        """Whether this is `other`, or anywhere inside it."""
        return self == other or self.startswith(f"{other}/")

    def _as_visit(self) -> re.Match[str] | None:
        above, _, step = self.rpartition("/")
        # A node may be called `call:x`, and a call's id may end in `#1`. The place tells them
        # apart: nodes stand at the top, or in a subgraph, which is a numbered effect.
        holds_nodes = not above or above.rpartition("/")[2].isdecimal()
        return _NODE.fullmatch(step) if holds_nodes else None


ROOT = EntryPath("")


def of_node(parent: str, name: str, visit: int) -> EntryPath:
    return EntryPath(f"{parent}/{name}#{visit}")


def of_effect(parent: str, ordinal: int) -> EntryPath:
    return EntryPath(f"{parent}/{ordinal}")


def of_call(parent: str, id: str) -> EntryPath:
    return EntryPath(f"{parent}/{_CALL}{id.replace('/', _ESCAPED_SLASH)}")


def of_branch(parent: str, index: int) -> EntryPath:
    return EntryPath(f"{parent}/{_BRANCH}{index}")


def of_interceptor(parent: str, name: str) -> EntryPath:
    return EntryPath(f"{parent}/{_INTERCEPTOR}{name}")


def of_output(parent: str) -> EntryPath:
    return EntryPath(f"{parent}/output")


def is_usable_name(name: str) -> bool:
    """Whether a node or an interceptor of this name gets a path that reads back as it was meant."""
    return bool(name) and not re.search(r"[/#]", name) and not name.startswith(_INTERCEPTOR)


def is_usable_call_id(id: str) -> bool:
    """Whether a call with this id gets a path that no other id does, and that is no node's."""
    return bool(id.strip()) and _ESCAPED_SLASH not in id and not _NODE.fullmatch(id)


def node_visit(path: EntryPath) -> tuple[str, int]:
    """Return the node at `path`, and which visit to it this is."""
    visit = path._as_visit()
    if visit is None:
        raise ValueError(f"{path!r} is not the path of a node")
    return visit[1], int(visit[2])


def interceptor_name(path: EntryPath) -> str | None:
    """Return the interceptor's name, if `path` is an interceptor's own place."""
    step = path.rpartition("/")[2]
    return step.removeprefix(_INTERCEPTOR) if step.startswith(_INTERCEPTOR) else None


def is_iteration(path: EntryPath) -> bool:
    """Whether a model call here counts against `max_iterations`. An interceptor's own does not.

    That of a sub-agent does, even inside a tool that an interceptor has called.
    """
    _, interceptor, inside = path.rpartition(f"/{_INTERCEPTOR}")
    return not interceptor or f"/{_CALL}" in inside


def is_in_output(path: EntryPath) -> bool:
    """Whether this is part of fixing the run's typed answer."""
    return path.startswith("/output/")


def is_around_run(path: EntryPath) -> bool:
    """Whether this is within an interceptor that wraps the whole run."""
    return path.startswith(f"/{_INTERCEPTOR}")


def lineage(path: EntryPath) -> Iterator[EntryPath]:
    """Yield `path` and each place that it is inside, ending with the root."""
    while path:
        yield path
        path = path.parent
    yield ROOT


def moved(path: EntryPath, old: EntryPath, new: EntryPath) -> EntryPath:
    """Return where `path`, which is within `old`, would be within `new`."""
    return EntryPath(new + path.removeprefix(old))


def are_concurrent(one: EntryPath, other: EntryPath) -> bool:
    """Whether two places part ways at sibling calls or branches, which run in no fixed order."""
    shared = ROOT
    for mine, theirs in zip(one.split("/")[1:], other.split("/")[1:], strict=False):
        if mine != theirs:
            return _is_sibling(shared, mine) and _is_sibling(shared, theirs)
        shared = EntryPath(f"{shared}/{mine}")
    return False


def _is_sibling(parent: EntryPath, step: str) -> bool:
    return step.startswith((_CALL, _BRANCH)) and EntryPath(f"{parent}/{step}").node is None
