"""The one loop that runs every strategy."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from inspect import isawaitable
from typing import Any, NamedTuple

from koog.graph._compiled import FINISH_NODE, START_NODE, Graph
from koog.graph._storage import AgentStorage
from koog.journal import _path as paths
from koog.journal._changes import NO_VALUE, NodeReached
from koog.journal._path import ROOT, EntryPath
from koog.journal._replay import mismatch
from koog.journal._values import Unstorable, dump_value
from koog.run import NodeCompleted, NodeStarted
from koog.run._approvals import require_carried_out
from koog.run._limits import exceeded
from koog.run._scope import Scope

_INNER_BOUNDARY = NodeReached()


class Origin(NamedTuple):
    """Where a walk begins."""

    value: Any
    storage: AgentStorage
    node: str | None = None
    """The node of a checkpoint to go on from. Without one, the walk begins at the start."""
    visits: Mapping[str, int] = {}


async def walk(
    graph: Graph,
    scope: Scope,
    origin: Origin,
    make_session: Callable[[Scope, AgentStorage], object],
) -> Any:
    """Carry a value from `origin` to the finish."""
    run = scope.run
    emitter = run.emitter
    storage = origin.storage
    visits = dict(origin.visits)
    max_steps = graph.max_steps or 1000 + 10 * run.max_iterations

    def go_on_from(source: str, value: Any) -> tuple[str, EntryPath, Any]:
        target, value = graph.follow(source, value)
        visits[target] = visits.get(target, 0) + 1
        path = paths.of_node(scope.path, target, visits[target])
        _mark_boundary(scope, storage, path, value)
        return target, path, value

    if origin.node is None:
        name, path, value = go_on_from(START_NODE, origin.value)
    elif origin.node in graph.nodes or origin.node == FINISH_NODE:
        name = origin.node
        path = paths.of_node(scope.path, name, visits[name])
        value = origin.value
    else:
        asked = f"strategy {graph.name}, which has no such node"
        raise mismatch("/", f"node {origin.node}", asked)

    steps = sum(visits.values())
    while name != FINISH_NODE:
        # Such a node may have effects that we do not see, so the boundaries around it are stored.
        is_opaque = name not in graph.replayable
        if is_opaque:
            await run.flush()
        if steps > max_steps:
            raise exceeded("steps", max_steps, f"max_steps of strategy {graph.name!r}")
        if steps % 64 == 0:
            await asyncio.sleep(0)  # nodes that never wait must not shut out cancellation
        if emitter.pace and emitter.pace.is_full:
            await emitter.pace.drained()
        run.check_stop()
        if run.halts and steps > 1:  # before the first node, the transcript lacks the input
            await run.halts.stop_if_asked()

        inside = scope.child(path)
        if emitter.active:
            emitter.emit(NodeStarted(name, scope=inside.where()))
        value = graph.nodes[name](make_session(inside, storage), value)
        if isawaitable(value):
            value = await value
        if emitter.active:
            emitter.emit(NodeCompleted(name, scope=inside.where()))

        name, path, value = go_on_from(name, value)
        steps += 1
        if is_opaque:
            await run.flush()
    return value


def _mark_boundary(scope: Scope, storage: AgentStorage, path: EntryPath, value: Any) -> None:
    run = scope.run
    if scope.path != ROOT:  # a resume enters the node around it again as a whole
        if not run.replay.pass_boundary(path):
            scope.record(path, _INNER_BOUNDARY)
        return
    changed = storage._take_changes()
    if run.replay.pass_boundary(path):
        return
    require_carried_out(scope, ROOT, "the strategy no longer makes it")
    scope.catch_up(ROOT)
    try:
        stored = dump_value(value, scope.transcript.messages, run.input)
    except (Unstorable, RecursionError):
        stored = NO_VALUE  # a resume goes back to an earlier boundary, and makes the value again
    scope.record(path, NodeReached(stored, changed.set, changed.removed))
