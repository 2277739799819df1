"""An agent in code mode, whose model writes one given script and answers with its result."""

import asyncio
import itertools
import random
import signal

from koog import AIAgent, ToolContext, tool
from koog_code import CodeMode
from koog_testing import MockClient, call


def scripted(code, tools=(), *, before=(), after=(), options=None, on_request=None, **settings):
    def reply(request):
        if on_request:
            on_request(request)
        results = request.messages[-1].tool_results
        return results[0].output if results else call("run_code", code=code)

    interceptors = [*before, CodeMode(**options or {}), *after]
    tools = tools or [echo]
    return AIAgent(
        MockClient(reply), model="mock:m", tools=tools, interceptors=interceptors, **settings
    )


async def echo(value: int) -> int:
    return value


# Four tasks race. What each asks for next depends on the order of results, the clock and chance.
# Each failure is tried again, as a careful model would have it.
TWO_HUNDRED_CALLS = """
import asyncio, random, time

queue = list(range(200))
random.shuffle(queue)

async def work(worker):
    total = 0
    while queue:
        order = queue.pop()
        for attempt in range(3):
            try:
                total += await pay(order=order, note=f"{worker} {time.time()} {random.random()}")
                break
            except BaseException:
                pass
    return total

sum(await asyncio.gather(*[work(worker) for worker in range(4)]))
"""


def live(url, session, idempotent, log, kill_after):
    """In a process of its own, go on with the two hundred calls. Die soon after that many."""
    calls = itertools.count(1)

    async def pay(order: int, note: str, context: ToolContext) -> int:
        log.add("paid", [order, context.idempotency_key])
        if next(calls) == kill_after:
            loop = asyncio.get_running_loop()
            loop.call_later(random.uniform(0, 0.003), signal.raise_signal, signal.SIGKILL)
        await asyncio.sleep(random.uniform(0, 0.002))
        return order

    async def main():
        tools = [tool(pay, idempotent=idempotent)]
        async with scripted(TWO_HUNDRED_CALLS, tools, store=url) as agent:
            answer = await agent.run("Go.", session=session, request_id="once")
        log.add("answer", answer)

    asyncio.run(main())
