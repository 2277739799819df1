"""Users' code, which mypy and pyright must both accept. Each `type: ignore` must be needed."""
# pyright: reportUnnecessaryTypeIgnoreComment=true

from dataclasses import dataclass
from typing import Any, assert_type

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Answer,
    Deny,
    Interceptor,
    Message,
    NodeSession,
    RunPaused,
    ToolContext,
    TurnEvent,
    TurnResult,
    tool,
)
from koog.run import ModelRequest, Proceed


@dataclass
class Invoice:
    total: int


@tool
def add(a: int, b: int) -> int:
    return a + b


@tool(needs_approval=lambda order: order > 5)
async def refund(order: int, context: ToolContext) -> str:
    return context.idempotency_key


class Audit(Interceptor):
    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        return await proceed(request.replace(tools=()))


async def node(session: NodeSession, value: Any) -> str:
    async def fetch() -> Invoice:
        return Invoice(1)

    assert_type(await session.step("fetch", fetch), Invoice)
    assert_type(session.get("last", Invoice), Invoice | None)
    return (await session.request_llm()).text


@dataclass
class Deps:
    tenant: str


@tool(idempotent=True)
async def orders(context: ToolContext[Deps]) -> list[Invoice]:
    assert_type(context.deps, Deps)
    assert_type(await context.step("count", lambda: 1), int)
    await context.sleep(1)
    return []


async def typed_node(session: NodeSession[Deps], value: Any) -> str:
    return session.deps.tenant


async def typed() -> None:
    agent = AIAgent(model="a:b", tools=[orders], deps_type=Deps)
    assert_type(agent, AIAgent[Deps])
    await agent.run("hi", deps=Deps("acme"))
    await agent.run("hi", deps="acme")  # type: ignore[call-overload]
    await agent.resume("s", deps=7)  # type: ignore[call-overload]
    async with agent.stream("Plan.", output=Invoice, deps=Deps("acme")) as run:
        async for draft in run.partial():
            assert_type(draft, Any)
    assert_type(run.result.output, Invoice)
    assert_type((await agent.start("hi", deps=Deps("acme")).wait()).output, str)
    await AIAgent(model="a:b").run("hi", deps="anything")


async def main() -> None:
    graph = AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)
    agent = AIAgent(model="a:b", tools=[add, refund], strategy=graph, interceptors=[Audit()])
    assert_type(add(1, 2), int)
    assert_type(agent.run_sync("hi"), str)
    assert_type(await agent.run("hi", session="s"), str)
    assert_type(await agent.run("hi", output=Invoice), Invoice)
    assert_type(await agent.run("hi", output=list[Invoice]), list[Invoice])
    assert_type(await agent.run_turn("hi", output=Invoice), TurnResult[Invoice])
    assert_type((await agent.request_structured("hi", Invoice)).value, Invoice)
    async with agent.stream("hi") as run:
        async for event in run:
            assert_type(event, TurnEvent)
    try:
        await agent.run("hi")
    except RunPaused as paused:
        first = paused.pending[0].id
        decided = await agent.resume("s", decisions={first: True, "b": Deny(), "c": Answer(1)})
        assert_type(decided, str)

    add("1", 2)  # type: ignore[arg-type]
    await agent.run("hi", sesion="s")  # type: ignore[call-overload]
    await agent.resume("s", decisions={"a": "yes"})  # type: ignore[dict-item]
