from contextlib import asynccontextmanager
from typing import TypedDict

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph

from . import STEPS, TASK

ASK = {"messages": [("user", TASK)]}
SETTINGS = {"recursion_limit": STEPS}


class State(TypedDict):
    n: int


class Subject:
    def __init__(self, url, model, tool):
        self.model = ChatOpenAI(model=model, api_key="none", base_url=url, use_responses_api=False)
        self.tools = [tool]
        self.agent = create_agent(self.model, self.tools)

    async def run(self):
        return (await self.agent.ainvoke(ASK, SETTINGS))["messages"][-1].content

    async def stream(self):
        async for message, _ in self.agent.astream(ASK, SETTINGS, stream_mode="messages"):
            if message.content:
                yield message.content

    def counter(self, limit):
        async def count(state):
            return {"n": state["n"] + 1}

        async def onward(state):
            return "count" if state["n"] < limit else END

        graph = StateGraph(State).add_node("count", count).add_edge(START, "count")
        graph = graph.add_conditional_edges("count", onward).compile()

        async def run():
            return (await graph.ainvoke({"n": 0}, SETTINGS))["n"]

        return run

    @asynccontextmanager
    async def stored(self, path):
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            agent = create_agent(self.model, self.tools, checkpointer=saver)

            async def run():
                settings = SETTINGS | {"configurable": {"thread_id": "one"}}
                return (await agent.ainvoke(ASK, settings, durability="sync"))["messages"][
                    -1
                ].content

            yield run
