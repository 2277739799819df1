"""A snapshot and its tail say what the whole journal says."""

import contextlib
import random

import pytest

from koog import AIAgent, Message, RunPaused, ToolCall, Usage, errors, tool
from koog.journal import IndexUpdate, MemoryStore, Sessions, _log
from koog.journal._log import Log
from koog_testing import MockClient
from release.third_party import DictStore
from support.crashing import assert_paired


@pytest.fixture(autouse=True)
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(_log, "SNAPSHOT_EVERY", 5)


def picture(state):
    """All of a state, except the details of runs that are over."""
    parts = dict(vars(state))
    del parts["runs"], parts["_before_provisional_edit"]
    parts["transcript"] = state.transcript.to_json()
    parts["spending"] = [list(each) for each in vars(state.spending).values()]
    if (run := state.current) and run.answer:
        parts["current"] = run.id, run.status, run.answer, run.answer.id, run.is_answer_removed
    return parts


async def view(sessions, id):
    session = await sessions.get(id, follow=False)
    history = await sessions.history(id, limit=1000)
    info = await sessions.info(id, follow=False)
    shown = info.status, info.metadata, info.pending, info.usage
    return session, shown, [(m, m.id, m.time, m.is_note) for m in (*session.messages, *history)]


class User:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.store = MemoryStore()
        tools = [
            tool(lambda: "ok", name=name, needs_approval=name == "pay") for name in ("go", "pay")
        ]
        self.agent = AIAgent(
            MockClient(self.reply),
            model="mock:m",
            tools=tools,
            store=self.store,
            keep_requests=True,
        )
        self.session = "s"

    def reply(self, request):
        assert_paired(request.messages)
        roll = self.dice.random()
        if roll < 0.12:
            raise errors.RequestRejected("refused", status=400)
        parts = ["word " * 2000 if request.messages[-1].text == "at length" else "Brief."]
        if roll < 0.45:
            parts = [ToolCall(f"c{self.dice.randrange(9)}", self.dice.choice(["go", "pay"]), {})]
        return Message("assistant", parts, usage=Usage(self.dice.randrange(20_000), 1))

    async def say(self):
        request_id = str(self.dice.randrange(30))
        await self.agent.run(
            "hi", session=self.session, request_id=request_id, discard_pending=True
        )

    async def resume(self):
        pending = (await self.agent.sessions.info(self.session)).pending
        await self.agent.resume(self.session, decisions={call.id: True for call in pending})

    async def cancel(self):
        async with self.agent.stream(
            "at length", session=self.session, discard_pending=True
        ) as run:
            async for _ in run.text():
                break

    async def rewind(self):
        if history := await self.agent.sessions.history(
            self.session, limit=self.dice.choice([2, 9])
        ):
            await self.agent.rewind(self.session, before=self.dice.choice(history).id)

    async def fork(self):
        checkpoint = self.dice.choice([None, *await self.agent.checkpoints(self.session)])
        self.session = await self.agent.fork(self.session, checkpoint)

    async def compact(self):
        async with self.agent.edit(self.session) as edit:
            kept = [Message.note("summary"), *edit.messages[-2:]]
            if self.dice.random() < 0.4:
                await edit.new_thread(kept)
            else:
                edit.replace_messages(kept)

    async def update(self):
        await self.agent.sessions.update(self.session, {"n": self.dice.randrange(3)})

    async def act(self):
        moves = [self.say] * 5 + [self.resume, self.rewind] * 2
        moves += [self.cancel, self.fork, self.compact, self.update]
        with contextlib.suppress(RunPaused, errors.RequestRejected, errors.SessionError):
            await self.dice.choice(moves)()


async def test_a_snapshot_and_its_tail_equal_the_whole_journal():
    from_snapshots = 0
    met = set()
    for seed in range(12):
        user = User(seed)
        for _ in range(30):
            await user.act()
            ids = [each.id for each in (await user.store.list()).sessions]
            journals = {id: await user.store.read(id) for id in ids}
            plain = DictStore(
                {id: [e.dumps() for e in entries] for id, entries in journals.items()}
            )
            for id in ids[:2]:
                quick, whole = await Log.read(user.store, id), await Log.read(plain, id)
                assert picture(quick.state) == picture(whole.state), f"seed {seed}"
                if remembered := user.agent._wiring.recent._logs.get(id):
                    warm = await Log.read(user.store, id, remembered)
                    assert picture(warm.state) == picture(whole.state), f"seed {seed}"
                    assert warm.tail == whole.tail[warm.tail_start :]
                from_snapshots += quick.tail_start > 0
                met.update(entry.type for entry in journals[id])
            for id in ids[:1]:
                assert await view(user.agent.sessions, id) == await view(Sessions(plain), id)
        for entries in journals.values():
            replies = [Message.from_json(e.data["message"]) for e in entries if e.type == "model"]
            call_ids = [call.id for reply in replies for call in reply.tool_calls]
            assert len(set(call_ids)) == len(call_ids), f"seed {seed}"
    assert from_snapshots > 150
    assert met >= {"redirect", "model.discarded", "model.cut", "rewind", "withhold", "kept"}


async def test_a_turn_reads_only_the_tail(make):
    class Counting(MemoryStore):
        entries_read = 0

        async def read(self, session, after=0):
            entries = await super().read(session, after)
            self.entries_read += len(entries)
            return entries

    store = Counting()
    for _ in range(50):
        store.entries_read = 0
        await make(["Hi."], store=store).run("Hello.", session="s")
        assert store.entries_read < 10


@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: text[:-9], lambda text: text.replace("Hi.", "Ho.")]
)
async def test_a_damaged_snapshot_is_made_again(make, damage):
    agent = make(lambda request: "Hi.")
    for _ in range(4):
        await agent.run("Hello.", session="s")
    index = agent.sessions.store.session_index()
    update = IndexUpdate(snapshot=damage(await index.snapshot("s")), summary="{")
    await index.repair("s", (await agent.sessions.info("s")).entries, update)
    assert (await agent.sessions.info("s")).title == "Hello."
    await agent.run("Hello.", session="s")
    assert [message.text for message in agent.requests[-1].messages] == ["Hello.", "Hi."] * 4 + [
        "Hello."
    ]
    assert (await Log.read(agent.sessions.store, "s")).tail_start > 0


async def test_an_agent_sees_what_others_did_since_its_last_turn(make):
    store = MemoryStore()
    one, other = (make(lambda request: str(len(request.messages)), store=store) for _ in range(2))
    answers = [await agent.run("hi", session="s") for agent in (one, one, other, one, one)]
    assert answers == ["1", "3", "5", "7", "9"]
    await other.sessions.delete("s")
    assert await one.run("hi", session="s") == "1"
