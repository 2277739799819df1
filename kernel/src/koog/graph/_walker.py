"""The one loop that runs every strategy."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from inspect import isawaitable
from typing import Any, NamedTuple

from koog.graph._compiled import FINISH_NODE, START_NODE, Graph
from koog.graph._storage import AgentStorage
from koog.journal._replay import mismatch
from koog.journal._values import Unstorable, dump_value
from koog.run import NodeCompleted, NodeStarted
from koog.run._limits import exceeded
from koog.run._scope import Scope
from koog.run._tool_call import require_carried_out


class Position(NamedTuple):
    """A stored boundary to go on from."""

    node: str
    visits: dict[str, int]


async def walk(
    graph: Graph,
    scope: Scope,
    storage: AgentStorage,
    value: Any,
    expose: Callable[[Scope, AgentStorage], object],
    position: Position | None = None,
) -> Any:
    """Carry `value` from the start, or from `position`, to the finish."""
    run, emitter = scope.run, scope.run.emitter
    max_steps = graph.max_steps or 1000 + 10 * run.max_iterations
    if position is None:
        name, value = graph.follow(START_NODE, value)
        visits = {name: 1}
        _mark_boundary(scope, storage, f"{scope.path}/{name}#1", value)
    else:
        name, visits = position
        if name not in graph.nodes and name != FINISH_NODE:
            raise mismatch("/", f"node {name}", f"strategy {graph.name}, which has no such node")
    steps = sum(visits.values())
    while name != FINISH_NODE:
        if name not in graph.replayable:
            await run.writer.flush()
        if steps > max_steps:
            raise exceeded("steps", max_steps, f"max_steps of strategy {graph.name!r}")
        if not steps % 64:
            await asyncio.sleep(0)  # nodes that never wait must not shut out cancellation
        if emitter.pace and emitter.pace.is_full:
            await emitter.pace.drained()
        run.check_stop()
        inside = scope.child(f"{scope.path}/{name}#{visits[name]}")
        if emitter.active:
            emitter.emit(NodeStarted(name, scope=inside.at()))
        value = graph.nodes[name](expose(inside, storage), value)
        if isawaitable(value):
            value = await value
        if emitter.active:
            emitter.emit(NodeCompleted(name, scope=inside.at()))
        finished = name
        name, value = graph.follow(name, value)
        steps, visits[name] = steps + 1, visits.get(name, 0) + 1
        _mark_boundary(scope, storage, f"{scope.path}/{name}#{visits[name]}", value)
        if finished not in graph.replayable:
            await run.writer.flush()
    return value


def _mark_boundary(scope: Scope, storage: AgentStorage, path: str, value: Any) -> None:
    run, is_top = scope.run, not scope.path
    data = storage._take_changes() if is_top else {}
    if run.replay.has_node(scope.path, path):
        return
    if is_top:
        require_carried_out(scope, "", "the strategy no longer makes it")
        scope.catch_up("")
        # Without its value, a resume goes back to an earlier boundary and makes the value again.
        with suppress(Unstorable, RecursionError):
            data["value"] = dump_value(value, scope.transcript.messages, run.record.input)
    scope.write(path, "node", data)
