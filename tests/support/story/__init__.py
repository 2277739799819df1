"""One story that every deployment must tell alike, from one agent file.

An invoice is sent, the run sleeps, and the payment comes early. Then a refund goes to the
background, where staff edit and approve it while the customer chats on. A rewind undoes it.
"""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path

from koog import AIAgent, Approve, SessionBusy
from koog.errors import SessionNotFound
from koog_supervisor import Supervisor, _finding
from support.kills import Log
from support.stand_in import text_of
from support.wire import sse

AGENT_FILE = Path(__file__).parent / "agent.toml"
BILL = "Bill order 17."
REFUND = "Refund order 17."
MESSAGES = [BILL, "Thanks.", REFUND, "Hello?", "Still there?", "Bye."]
EDIT = {"order": 17, "cents": 50}
_CALLS = {BILL: ("collect", {"order": 17}), REFUND: ("refund", {"order": 17, "cents": 900})}


def respond(request):
    """The model, for a `WireServer`."""
    body = request.json
    last = text_of(body["messages"][-1])
    message = {"role": "assistant", "content": f"Noted: {last.splitlines()[-1]}"}
    if last in _CALLS:
        name, arguments = _CALLS[last]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": "", "type": "function", "function": function}
        message = {"role": "assistant", "tool_calls": [call]}
    ending = {"finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    if body.get("stream"):
        return sse({"choices": [{"index": 0, "delta": message, **ending}]}, "[DONE]")
    return {"choices": [{"index": 0, "message": message, **ending}]}


def environment(wire, ledger):
    wire.responder = respond
    url = f"{wire.url}/v1"
    return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "STORY_LEDGER": str(ledger)}


async def tell(agent, session, log):
    """Play the people's parts. After a kill it is called again, and repeats all its requests."""
    sessions = agent.sessions
    if not log.values("told"):
        await sessions.send(session, BILL, request_id=BILL)
        for cents in 500, 1:  # only one is waited for
            await sessions.signal(session, "paid", {"cents": cents}, request_id=str(cents))
        for text in MESSAGES[1:-1]:
            await sessions.send(session, text, request_id=text)
        await _approve(agent, session)
        await sessions.send(session, MESSAGES[-1], request_id=MESSAGES[-1])
        while not await _is_all_done(agent, session):
            await asyncio.sleep(0.01)
        log.add("told", [m.text for m in await sessions.history(session, limit=100) if m.text])
    while found := [m for m in await sessions.history(session, limit=100) if m.text == REFUND]:
        with suppress(SessionBusy):
            await agent.rewind(session, before=found[0].id, undo=True)
        await asyncio.sleep(0.01)


async def _approve(agent, session):
    while True:
        with suppress(SessionNotFound, SessionBusy):
            entries = await agent.sessions.entries(session)
            for id in [entry.data["id"] for entry in entries if entry.type == "background"]:
                results = [e.data["result"]["id"] for e in entries if e.type == "tool.result"]
                if id in results:
                    await agent.resume(session, decisions={id: Approve(arguments=EDIT, by="ann")})
                    return
        await asyncio.sleep(0.01)


async def _is_all_done(agent, session):
    items = await agent.sessions.inbox(session)
    info = await agent.sessions.info(session)
    return len(items) == 1 and not info.background and info.status == "completed"


async def check(sessions, session, log, *, was_killed=False):
    """Check what the services saw, and what is stored. `told` is the history before the rewind."""
    [told] = log.values("told")
    assert [text for text in told if text in MESSAGES] == MESSAGES
    assert "Noted: Paid 500." in told
    assert len(set(log.values("invoice"))) == 1
    effects = log.values("refund"), log.values("undo")
    # A kill between storing a start and making the call leaves that call out, and says so.
    assert effects in ([([50], [50]), ([50], []), ([], [])] if was_killed else [([50], [50])])

    entries = await sessions.entries(session)
    assert [e.data["id"] for e in entries if e.type == "wait.end" and "id" in e.data] == ["500"]
    assert [item.id for item in await sessions.inbox(session)] == ["1"]
    assert sum("outcome_of" in e.data for e in entries if e.type == "run.start") == 1
    left = [m.text for m in await sessions.history(session) if m.text]
    assert left == [BILL, "Noted: Paid 500.", "Thanks.", "Noted: Thanks."]


def live(url, session, variables, pipe):
    """A process that supervises and tells the story. It sends on `pipe` as it begins."""
    os.environ.update(variables)
    _finding.SWEEP_SECONDS = 0.05  # a killed process's lease lapses just after the first sweep

    async def main():
        log = Log(Path(variables["STORY_LEDGER"]))
        async with AIAgent.from_file(AGENT_FILE, store=url) as agent:
            await agent.sessions.list(limit=1)
            pipe.send(None)
            async with Supervisor(agent, poll_seconds=0.02):
                await tell(agent, session, log)

    asyncio.run(main())
