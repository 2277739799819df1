"""Compare the server's CPU for a streamed chunk through each web protocol. Needs Linux.

The model gives one chunk at a time, so each is written by itself, as with a real one. It fails if
a chat protocol costs over 1.5 times our own route. Run: python tests/benchmarks/chat_protocols.py
"""

import asyncio
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.serving import cost
from support.serving import client, koog_serve

CHUNKS = 5000
ROUNDS = 7
LIMIT = 1.5

AGENT = f"""
import asyncio
from koog import AIAgent
from koog_testing import MockClient

class Paced(MockClient):
    async def stream(self, *arguments):
        async for chunk in super().stream(*arguments):
            yield chunk
            for _ in range(3):  # until the listener has written it
                await asyncio.sleep(0)

agent = AIAgent(Paced(lambda request: "word " * {CHUNKS}), model="mock:m")
"""
BODIES = {
    "http": lambda id: {"message": "Go.", "session": id, "stream": True},
    "vercel": lambda id: {
        "id": id,
        "messages": [{"id": "1", "role": "user", "parts": [{"type": "text", "text": "Go."}]}],
    },
    "ag-ui": lambda id: {
        "threadId": id,
        "runId": "1",
        "messages": [{"id": "1", "role": "user", "content": "Go."}],
    },
}


async def microseconds_a_chunk(process, url, body):
    before, _ = cost(process)
    async with client(url) as http:
        response = await http.post("/", json=body)
    after, _ = cost(process)
    assert response.text.count('"word "') == CHUNKS
    return (after - before) / CHUNKS * 1e6


async def main(folder):
    (folder / "paced.py").write_text(AGENT)
    figures = {name: [] for name in BODIES}
    with ExitStack() as stack:
        serve = [folder, "--agent", "paced:agent", "--protocol"]
        servers = {name: stack.enter_context(koog_serve(*serve, name)) for name in BODIES}
        for round in range(ROUNDS + 1):
            for name, body in BODIES.items():
                figures[name].append(await microseconds_a_chunk(*servers[name], body(f"c{round}")))
    medians = {name: statistics.median(each[1:]) for name, each in figures.items()}  # one warms up
    for name, median in medians.items():
        ratio = median / medians["http"]
        print(f"{name}: {median:.0f} µs of server CPU a chunk, {ratio:.2f} times")
    return max(medians.values()) <= LIMIT * medians["http"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(0 if asyncio.run(main(Path(temporary))) else f"Over {LIMIT} times.")
