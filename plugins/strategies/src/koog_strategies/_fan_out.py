"""Working on every item of a list that is known only at run time."""

from typing import Any

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    LLMParams,
    Message,
    NodeSession,
    single_run_strategy,
)
from koog.errors import StrategyError
from koog.graph import Node, replayable, request_structured, value_text
from koog.plugins import checked
from koog_strategies import _reading
from koog_strategies._common import Count, list_tools, paragraphs, take_input


@checked
def fan_out(worker: Node | AIAgentStrategy | AIAgent, *, concurrency: Count = 8) -> Node:
    """Return a node that gives each item of its input to `worker`, and lists the results in order.

    Each item has a private copy of the transcript and storage. A worker that fails cancels the
    others, and its own error is raised.

    Args:
        worker: A node, a strategy, or an agent, which gets the item as its task.
        concurrency: The most items in progress at once.
    """

    async def work(session: NodeSession, item: Any) -> Any:
        if isinstance(worker, AIAgent):
            return await worker.delegate(
                session, item if isinstance(item, Message) else value_text(item)
            )
        return await session.run_strategy(graph, item)

    # A bare node gets a graph too, so that it has events and runs only once the journal is stored.
    graph = AIAgentStrategy("item")
    if isinstance(worker, AIAgentStrategy):
        graph = worker
    elif not isinstance(worker, AIAgent):
        graph.node("work", worker).edge(START_NODE, "work").edge("work", FINISH_NODE)

    async def node(session: NodeSession, items: Any) -> list[Any]:
        if not isinstance(items, list | tuple):
            raise StrategyError(
                f"The node at {session.path} fans out over a list, and got "
                f"{type(items).__name__}. Make a list in the node or the edge before it."
            )
        return await session.fan_out(work, items, concurrency=concurrency)

    return node


@checked
def fan_out_strategy(
    worker: AIAgentStrategy | AIAgent | None = None,
    *,
    concurrency: Count = 8,
    max_tasks: Count = 12,
) -> AIAgentStrategy:
    """Have the model split the task, work on the parts at once, and answer from their results.

    Args:
        worker: Does each part. By default, the agent's own tool loop.
        concurrency: The most parts in progress at once.
        max_tasks: The most parts that the model may make.
    """
    schema = _reading.listing("split", "tasks", max_tasks)

    @replayable
    async def split(session: NodeSession, value: object) -> list[str]:
        take_input(session, value)
        question = paragraphs(
            list_tools(session),
            f"Split the work into at most {max_tasks} tasks that can be done at the same time. "
            "Each task is one instruction that is complete in itself. Do not do them yet.",
        )
        prompt = session.prompt(LLMParams()).append(Message.note(question))
        tasks = (await request_structured(session, schema, prompt)).value
        session.set("fan_out.tasks", tasks)
        return [f"Do only this part, and report its result: {task}" for task in tasks]

    @replayable
    async def combine(session: NodeSession, results: list[Any]) -> Message:
        parts = [
            f"<part>\n{task}\nResult: {value_text(result)}\n</part>"
            for task, result in zip(session.get("fan_out.tasks"), results, strict=True)
        ]
        question = paragraphs(*parts, "These parts are done. Now give the final answer.")
        session.append(Message.note(question))
        return await session.request_llm_no_tools()

    return (
        AIAgentStrategy("fan_out")
        .node("split", split)
        .node("work", fan_out(worker or single_run_strategy(), concurrency=concurrency))
        .node("combine", combine)
        .edge(START_NODE, "split")
        .edge("split", "work")
        .edge("work", "combine")
        .edge("combine", FINISH_NODE)
    )
