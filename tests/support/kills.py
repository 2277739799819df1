"""What the processes of the crash and race tests run. They tell what they do in a shared file."""

import asyncio
import itertools
import json
import os
import random
import time

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    SessionBusy,
    default_host,
    single_run_strategy,
    tool,
)
from koog.run import ModelCallStarted
from koog_testing import MockClient, call
from support import scenarios
from support.crashing import assert_paired


class Log:
    """Each line is one write, so a kill loses none and tears none."""

    def __init__(self, path):
        self.path = path

    def add(self, kind, value):
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, f"{json.dumps([kind, value])}\n".encode())
        os.close(descriptor)

    def values(self, kind):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [value for found, value in map(json.loads, lines) if found == kind]


def nested_graphs(store, report):
    """Parallel calls and approvals in a subgraph, and in subgraphs of parallel branches."""

    async def act(what: str) -> str:
        report(what)
        await asyncio.sleep(random.uniform(0, 0.004))
        return f"did {what}"

    @tool(idempotent=True)
    def look() -> str:
        time.sleep(random.uniform(0, 0.004))
        return "looked"

    def reply(request):
        assert_paired(request.messages)
        if request.messages[-1].tool_results:
            return ",".join(m.tool_results[0].output for m in request.messages[-3:])
        task = request.messages[-1].text
        return [call("act", what=f"{task}1"), call("look"), call("risky", what=f"{task}2")]

    def branch(task):
        return lambda session, _: session.run_strategy(single_run_strategy(), task)

    async def keep(session, value):
        session.set("first", await session.step("shout", lambda: value.text.upper()))

    strategy = (
        AIAgentStrategy("nested")
        .subgraph("first", single_run_strategy())
        .node("keep", keep)
        .node("left", branch("b"))
        .node("right", branch("c"))
        .parallel("both", ["left", "right"], merge=lambda found: "|".join(m.text for m in found))
        .node("join", lambda session, value: f"{session.get('first')}|{value}")
    )
    order = [START_NODE, "first", "keep", "both", "join", FINISH_NODE]
    for source, target in itertools.pairwise(order):
        strategy.edge(source, target)
    tools = [act, look, tool(act, name="risky", needs_approval=True)]
    agent = AIAgent(MockClient(reply), model="mock:m", tools=tools, strategy=strategy, store=store)
    answer = "DID A1,LOOKED,DID A2|did b1,looked,did b2|did c1,looked,did c2"
    return scenarios.Scenario(agent, "a", answer, ["a1", "a2", "b1", "b2", "c1", "c2"])


SCENARIOS = {"nested_graphs": nested_graphs, **scenarios.SCENARIOS}


def live(name, url, session, log, pipe):
    """Go on with a scenario. Send on `pipe` once the session is ours, which starts the fuse."""
    store, stored, began = default_host().open_store(url), set(), []
    claim = store.claim

    async def claim_when_free(session):
        while True:
            try:
                found = await claim(session)
                break
            except SessionBusy:
                log.add("busy", session)
                await asyncio.sleep(0.02)
        stored.update(e.path for e in await store.read(session) if e.type == "model")
        if not began:
            began.append(time.monotonic())
            pipe.send(None)
        return found

    def observe(event):
        if isinstance(event, ModelCallStarted):
            log.add("asked again" if event.scope.path in stored else "asked", event.scope.path)

    async def main():
        store.claim = claim_when_free
        scenario = SCENARIOS[name](store, lambda effect: log.add("effect", effect))
        scenario = attrs.evolve(scenario, agent=scenario.agent.replace(events=observe))
        result = await scenarios.finish(scenario, session)
        unknown, seconds = scenarios.has_unknown_outcome(result), time.monotonic() - began[0]
        log.add("finished", {"answer": result.text, "unknown": unknown, "seconds": seconds})

    asyncio.run(main())


def race(url, racer, turns, log, barrier):
    """Send a request that all racers send, and then some of our own, to one session."""

    async def work(job: str) -> str:
        log.add("tool", ["in", job])
        await asyncio.sleep(0.005)
        log.add("tool", ["out", job])
        return job

    def reply(request):
        last = request.messages[-1]
        return last.tool_results[0].output if last.tool_results else call("work", job=last.text)

    async def main():
        async with AIAgent(MockClient(reply), model="mock:m", tools=[work], store=url) as agent:
            for job in ["shared", *[f"{racer}.{turn}" for turn in range(turns)]]:
                while True:
                    try:
                        assert await agent.run(job, session="contested", request_id=job) == job
                        break
                    except SessionBusy:
                        log.add("busy", job)
                        await asyncio.sleep(random.uniform(0, 0.02))

    barrier.wait()
    asyncio.run(main())
