"""Real `koog serve` processes on one store act as one server, also through an outage."""

import asyncio
import itertools
import shutil
import threading
from collections import Counter
from contextlib import AsyncExitStack, aclosing

import pytest

from koog import default_host
from koog.journal import Sessions
from support import story
from support.kills import Log
from support.serving import client, events, eventually, koog_serve, write_agent

OPTIONS = [
    'token={ann = "ann", sam = "sam", bank = "bank"}',
    'roles={sam = "staff", bank = "billing"}',
    'signal_roles={paid = "billing"}',
    "caller_undo=true",
]
SLOW = "Take your time."
STREAMS = 50


class Balancer:
    """Sends each request to the next replica."""

    def __init__(self, replicas):
        self.next = itertools.cycle(replicas).__next__

    async def call(self, caller, method, path, status, /, **body):
        answer = await self.next().request(method, path, json=body or None, headers=key(caller))
        assert answer.status_code == status, answer.text
        return answer.content and answer.json()


def key(caller):
    return {"Authorization": f"Bearer {caller}"}


@pytest.fixture(params=["sqlite", "postgresql", "pgbouncer"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/agent.db"
        return
    postgres = request.getfixturevalue("postgres")
    if request.param == "postgresql":
        yield postgres.database()
        return
    with postgres.pgbouncer() as through:
        yield through(postgres.database())


async def test_the_story(store, wire, tmp_path):
    log = Log(tmp_path / "ledger")
    variables = story.environment(wire, log.path) | {"STORY_SLEEP": "1"}
    may_answer = threading.Event()

    def respond(request):
        if request.json["messages"][-1]["content"] == SLOW:
            may_answer.wait(60)
        return story.respond(request)

    wire.responder = respond
    folder = shutil.copytree(story.AGENT_FILE.parent, tmp_path / "story")
    arguments = ["--store", store, *[word for option in OPTIONS for word in ("-o", option)]]
    async with AsyncExitStack() as stack:
        stack.callback(may_answer.set)
        replicas = []
        for _ in range(1 if store.startswith("sqlite") else 2):
            _, url = stack.enter_context(koog_serve(folder, *arguments, **variables))
            replicas.append(await stack.enter_async_context(client(url)))
        await tell(Balancer(replicas), log)
        await reconnect_and_cancel(Balancer(replicas), may_answer)
    async with default_host().open_store(store) as opened:
        await story.check(Sessions(opened), "ann/9", log)


async def tell(site, log):
    async def has_answered(text):
        shown = await site.call("ann", "GET", "/sessions/9", 200)
        return shown["output"] == f"Noted: {text}"

    async def say(text):
        body = {"message": text, "session": "9", "when_busy": "queue"}
        assert (await site.call("ann", "POST", "/", 200, **body))["output"].startswith("Noted")

    asleep = await site.call("ann", "POST", "/", 202, message=story.BILL, session="9")
    assert "wake_at" in asleep and "signals" not in asleep
    for cents in 500, 500, 1:  # the bank repeats itself, and only one payment is waited for
        paid = {"name": "paid", "value": {"cents": cents}, "request_id": str(cents)}
        await site.call("bank", "POST", "/signals", 202, caller="ann", session="9", **paid)
    await site.call("ann", "POST", "/sessions/9/signals", 403, name="paid")
    await site.call("ann", "POST", "/sessions/9/inbox", 202, message="Thanks.")
    await eventually(lambda: has_answered("Thanks."))

    await say(story.REFUND)
    await say("Hello?")
    [asked] = (await site.call("sam", "GET", "/approvals", 200))["approvals"]
    await site.call("ann", "POST", "/sessions/9/resume", 403, decisions={asked["id"]: True})
    await site.call("sam", "GET", "/sessions/9", 404)
    edit = {asked["id"]: {"arguments": story.EDIT}}
    await asyncio.gather(
        site.call("sam", "POST", "/approvals", 204, caller="ann", session="9", decisions=edit),
        say("Still there?"),
    )

    async def has_heard_of_the_refund():
        return "background" not in await site.call("ann", "GET", "/sessions/9/info", 200)

    await eventually(has_heard_of_the_refund)
    await say("Bye.")

    history = (await site.call("ann", "GET", "/sessions/9/history", 200))["messages"]
    ids = {x["text"]: each["id"] for each in history for x in each["parts"] if "text" in x}
    assert "Noted: Refunded 50." in ids
    log.add("told", [x["text"] for each in history for x in each["parts"] if "text" in x])
    undo = {"before": ids[story.REFUND], "undo": True}
    assert await site.call("ann", "POST", "/sessions/9/rewind", 200, **undo) == {"not_undone": []}


async def reconnect_and_cancel(site, may_answer):
    """A stream begins on one replica, and the client's next request goes to the other."""
    body = {"message": SLOW, "session": "slow", "stream": True}
    async with site.next().stream("POST", "/", json=body, headers=key("ann")) as response:
        told = events(response)
        assert (await anext(told))[0] == "started"
        cancelled = await site.call("ann", "POST", "/sessions/slow/cancel", 200)
        assert cancelled["status"] == [name async for name, *_ in told][-1] == "cancelled"

    begun = site.next().stream("POST", "/", json=body, headers=key("ann"))
    async with begun as response, aclosing(events(response)) as told:
        *_, last_id = await anext(told)
    headers = key("ann") | {"Last-Event-ID": last_id}
    async with site.next().stream("GET", "/sessions/slow/events", headers=headers) as response:
        may_answer.set()
        told = [event[:2] async for event in events(response)]
    assert "".join(data["text"] for name, data in told if name == "text") == f"Noted: {SLOW}"
    assert told[-1] == ("completed", {"output": f"Noted: {SLOW}", "session": "slow"})


async def test_runs_outlast_an_outage_and_no_stream_says_failed(postgres, tmp_path):
    folder = write_agent(tmp_path)
    waiting = set()

    def ask(order):
        return {"message": f"pay {order}", "session": f"s{order}", "request_id": "r"}

    async def listen(order):
        async with http.stream("POST", "/", json=ask(order) | {"stream": True}) as response:
            async for name, data, _ in events(response):
                if name == "tool_call" and data["tool"] == "wait":
                    waiting.add(order)
        return name

    async def health_is(status):
        return (await http.get("/health")).json()["status"] == status

    with koog_serve(folder, "--store", postgres.database(timeout=2, lease=2)) as (_, url):
        async with client(url) as http:
            streams = asyncio.gather(*map(listen, range(STREAMS)))
            await eventually(lambda: len(waiting) == STREAMS)
            await asyncio.to_thread(postgres.stop, crash=True)
            try:
                (folder / "open").touch()
                assert await streams == ["interrupted"] * STREAMS
                await eventually(lambda: health_is("unavailable"))
                asked = http.post("/", json=ask(0)), http.get("/sessions/s0/events")
                assert [each.status_code for each in await asyncio.gather(*asked)] == [503, 503]
            finally:
                await asyncio.to_thread(postgres.start)
            await eventually(lambda: health_is("ok"))
            again = await asyncio.gather(*[http.post("/", json=ask(n)) for n in range(STREAMS)])
    assert [each.json().get("output") for each in again] == ["It was ok."] * STREAMS
    paid = (folder / "paid.txt").read_text().split()
    assert Counter(paid) == {str(order): 1 for order in range(STREAMS)}
