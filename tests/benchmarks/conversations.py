"""What an old conversation and a large store cost. Run it with `nox -s bench_conversations`."""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
from pathlib import Path

from koog import (
    AIAgent,
    Interceptor,
    LLMClient,
    LLMProvider,
    Message,
    RunPaused,
    ToolCall,
    Usage,
    tool,
)
from koog.journal import MemoryStore, Sessions

LIVE_MESSAGES = 62
QUESTION = "Where is my order? I placed it last week, and have heard nothing since."
ANSWER = "It left the warehouse yesterday, and should reach you within two working days."
pay = tool(lambda: "paid", name="pay", needs_approval=True)


class Model(LLMClient):
    provider = LLMProvider("bench")

    async def execute(self, prompt, model, tools=()):
        parts = [ToolCall("", "pay", {})] if prompt.messages[-1].text == "pay" else [ANSWER]
        return Message("assistant", parts, "stop", Usage(900, 20))


class KeepLast(Interceptor):
    """Compacts to a fixed length, so that every turn has the same live messages."""

    async def run(self, request, proceed):
        request.context.replace_messages(request.context.messages[2 - LIVE_MESSAGES :])
        return await proceed(request)


def agent_on(store):
    return AIAgent(Model(), model="bench:m", tools=[pay], store=store, interceptors=[KeepLast()])


async def cpu_ms(work, times):
    start = time.process_time()
    for _ in range(times):
        await work()
    return (time.process_time() - start) / times * 1000


async def wall_ms(work, times):
    start = time.perf_counter()
    for _ in range(times):
        await work()
    return (time.perf_counter() - start) / times * 1000


async def compare(title, measure, works, times):
    """Measure two pieces of work in turns, and print their medians of nine."""
    samples = [[await measure(work, times) for work in works] for _ in range(9)]
    first, second = (statistics.median(each) for each in zip(*samples, strict=True))
    print(f"| {title} | {second / first:.2f} ({second:.2f} ms over {first:.2f} ms) |", flush=True)


async def talk(agent, session, turns):
    for _ in range(turns):
        await agent.run(QUESTION, session=session)


async def age(name, store):
    agent = agent_on(store)
    await talk(agent, "old", 10_000)
    # Each sample takes seven turns, which is one period of snapshots, from a session of its own.
    for number in range(18):
        await talk(agent, f"young{number}", 97)
    young = (f"young{number}" for number in range(18) for _ in range(7))

    async def anew(session):
        async with agent_on(store) as new:
            await talk(new, session, 1)

    warm = [lambda: talk(agent, next(young), 1), lambda: talk(agent, "old", 1)]
    await compare(f"{name}: turn 10,000 over turn 100", wall_ms, warm, 7)
    cold = [lambda: anew(next(young)), lambda: anew("old")]
    await compare(f"{name}: the same, in a new agent", wall_ms, cold, 7)
    middle = None
    for _ in range(100):
        middle = (await agent.sessions.history("old", before=middle))[0].id
    pages = [
        lambda: agent.sessions.history("young0"),
        lambda: agent.sessions.history("old", before=middle),
    ]
    await compare(f"{name}: a page of `history`, in 100 times the turns", wall_ms, pages, 20)
    await agent.aclose()


async def fill(store, count):
    agent = agent_on(store)

    async def one(number):
        metadata = {"assignee": f"staff{number % 7}"}
        text = "pay" if number % 5 == 0 else QUESTION
        try:
            await agent.run(text, session=f"tenant{number % 3}/{number}", metadata=metadata)
        except RunPaused:
            return

    for start in range(0, count, 100):
        await asyncio.gather(*map(one, range(start, start + 100)))
    return Sessions(agent.sessions.store)


async def listing(name, small, large):
    both = [await fill(small, 200), await fill(large, 20_000)]
    queries = {
        "status": {"status": "paused"},
        "metadata": {"where": {"assignee": "staff3"}, "order": "updated"},
        "recency": {"order": "updated"},
        "tenant and recency": {"order": "updated", "prefix": "tenant1/"},
    }
    for title, query in queries.items():
        works = [lambda s=sessions, q=query: s.list(limit=20, **q) for sessions in both]
        await compare(f"{name}: `list` by {title}, in 100 times the sessions", wall_ms, works, 20)
    for sessions in both:
        await sessions.store.aclose()


async def beside_langgraph(folder):
    from langchain_core.messages import AIMessage, RemoveMessage
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    async def reply(state):
        old = [RemoveMessage(message.id) for message in state["messages"][: 1 - LIVE_MESSAGES]]
        return {"messages": [*old, AIMessage(ANSWER)]}

    async with (
        AsyncSqliteSaver.from_conn_string(f"{folder}/theirs.db") as saver,
        agent_on(f"sqlite:///{folder}/ours.db") as agent,
    ):
        builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
        graph = builder.compile(checkpointer=saver)

        def their_turn():
            thread = {"configurable": {"thread_id": "s"}}
            return graph.ainvoke({"messages": [("user", QUESTION)]}, thread, durability="sync")

        await talk(agent, "s", 1000)
        for _ in range(1000):
            state = await their_turn()
        assert len(state["messages"]) == len((await agent.session("s")).messages) == LIVE_MESSAGES
        turns = [their_turn, lambda: talk(agent, "s", 1)]
        await compare("CPU of turn 1,000 over LangGraph's", cpu_ms, turns, 7)
    theirs, ours = (Path(folder, f"{who}.db").stat().st_size / 1e6 for who in ("theirs", "ours"))
    sizes = f"{ours:.1f} MB over {theirs:.1f} MB"
    print(f"| Stored bytes over LangGraph's | {ours / theirs:.3f} ({sizes}) |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL server too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        await beside_langgraph(folder)
        urls = (f"sqlite:///{folder}/{n}.db?synchronous=normal" for n in itertools.count())
        await age("SQLite", next(urls))
        await listing("SQLite", next(urls), next(urls))
    await age("Memory", MemoryStore())
    await listing("Memory", MemoryStore(), MemoryStore())
    if options.postgres:
        from support.postgres import PostgresServer

        with PostgresServer() as server:
            await age("PostgreSQL", server.database())
            await listing("PostgreSQL", server.database(), server.database())


if __name__ == "__main__":
    asyncio.run(main())
