"""The strategy that passes a conversation from agent to agent.

An agent that takes over runs inside the `hand_off` node of the one before it. After a lasting
handoff, the session's metadata holds the *route*: the names of the tools that lead from the first
agent to the one that has the conversation. The next turn goes down that route, and asks no model
on the way. Metadata is in the journal, so a route outlasts a restart, and a rewind takes it back.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    ConfigError,
    EdgeCondition,
    Message,
    NodeKind,
    NodeSession,
)
from koog.graph import replayable, value_text
from koog_strategies._common import take_input
from koog_strategies._transfers import HandBackTool, HandoffTool, Listener, is_transfer, listener

_ROUTE_KEY = "handoff"


@attrs.define
class _Arrival:
    """How the conversation came to an agent. A resume walks the nodes again, and so rebuilds it."""

    node: str
    """The path of the `hand_off` node that the agent runs in."""
    by: tuple[HandoffTool, ...]
    can_last: bool
    """Whether a later turn can come this way too, as it cannot to a sub-agent or a subgraph."""
    onward: Sequence[str] = ()
    """What is left of the route."""
    has_handed_back: bool = False


_latest_arrival: ContextVar[_Arrival | None] = ContextVar("arrival", default=None)


def handoff_strategy(max_steps: int | None = None) -> AIAgentStrategy:
    """The tool loop, until the model answers or calls a `HandoffTool`, whose agent then answers.

    If one reply holds several transfers, the first that succeeds is made, and the later ones are
    marked as ignored.
    """

    def transferred(value: object) -> bool:
        return isinstance(value, str | list)

    def handed_back(answer: object) -> bool:
        return answer is None

    return (
        AIAgentStrategy("handoff", max_steps)
        .node("call_llm", _call_llm)
        .node("execute_tools", _execute_tools)
        .node("hand_off", _hand_off)
        .edge(START_NODE, "call_llm")
        .edge("call_llm", "hand_off", transferred)
        .edge("call_llm", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("call_llm", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("execute_tools", "hand_off", transferred)
        .edge("execute_tools", "call_llm")
        .edge("hand_off", "call_llm", handed_back)
        .edge("hand_off", FINISH_NODE)
    )


@replayable
async def _call_llm(session: NodeSession, value: Any) -> Any:
    """Return the route if the conversation is with an agent further on, and else a reply.

    The route has no node of its own, since a stored run must meet the nodes that it met before.
    """
    arrival = _arrival_at(session)
    is_new_turn = session.path.is_top_level and value is not None
    route = _stored_route(session) if is_new_turn else list(arrival.onward)
    arrival.onward = ()
    if route:
        tool = session.get_tool(route[0])
        if isinstance(tool, HandoffTool) and (tool.lasting or route[1:]):
            take_input(session, value)
            return route
        _store_route(session, arrival.by)  # the agents have changed, so it ends here
    return await session.host.create("node_kinds", NodeKind.LLM_REQUEST)(session, value)


@replayable
async def _execute_tools(session: NodeSession, reply: Message) -> str | None:
    """Return the name of the tool that made a transfer, if one did."""
    arrival = _arrival_at(session)
    token = listener.set(Listener(session.path, can_go_back=bool(arrival.by)))
    try:
        results = await session.execute_tools(reply)
    finally:
        listener.reset(token)
    for result in results:
        tool = session.get_tool(result.tool)
        if result.is_error or not is_transfer(tool):
            continue
        if arrival.can_last:
            way = (*arrival.by, tool) if isinstance(tool, HandoffTool) else arrival.by[:-1]
            _store_route(session, way)
        return result.tool
    return None


@replayable
async def _hand_off(session: NodeSession, transfer: str | list[str]) -> Message | str | None:
    """Return the next agent's answer, or `None` if it has handed back."""
    name, *onward = [transfer] if isinstance(transfer, str) else transfer
    own = _arrival_at(session)
    tool = session.get_tool(name)
    if isinstance(tool, HandBackTool):
        own.has_handed_back = True
        return ""
    if not isinstance(tool, HandoffTool):
        raise ConfigError(f"The run was passed on by {name!r}. Resume it with that tool.")

    arrival = _Arrival(session.path, (*own.by, tool), own.can_last, onward)
    token = _latest_arrival.set(arrival)
    try:
        turn = await tool.agent.delegate_turn(session, handoff=True)
    finally:
        _latest_arrival.reset(token)
    if arrival.has_handed_back:
        return None
    if turn.output == turn.text:
        return turn.message  # the very reply, or the history would show the answer twice
    return Message.assistant(value_text(turn.output), *turn.message.attachments)


def _arrival_at(session: NodeSession) -> _Arrival:
    arrival = _latest_arrival.get()
    # The nodes of an agent that took over are at /hand_off#1/1/NODE.
    if arrival and session.path.parent.parent == arrival.node:
        return arrival
    return _Arrival(node="", by=(), can_last=session.path.is_top_level)


def _stored_route(session: NodeSession) -> list[str]:
    route = session.metadata.get(_ROUTE_KEY)
    # An application that makes no lasting handoff may use the key for something else.
    is_route = isinstance(route, list) and all(isinstance(name, str) for name in route)
    return route if is_route and route else []


def _store_route(session: NodeSession, way: Sequence[HandoffTool]) -> None:
    """Store the way as far as its last lasting handoff."""
    route: list[HandoffTool] = []
    for tool in way:
        agents = [each.agent for each in route]
        if tool.agent in agents:  # with its circles, a route would soon be too deep to follow
            del route[agents.index(tool.agent) + 1 :]
        else:
            route.append(tool)
    while route and not route[-1].lasting:
        route.pop()
    names = [tool.name for tool in route]
    if names != _stored_route(session):
        session.set_metadata({_ROUTE_KEY: names})
