"""The vectors and facts that share a database with the sessions."""

import contextlib
import tempfile
from pathlib import Path

from koog import AIAgent
from koog.llm import Embedder
from koog_memory import AgentMemory, Concept, MemoryInterceptor, MultipleFacts, SingleFact
from koog_rag import Document, EmbeddingStorage, index_folder
from release.third_party import Client

CITY = Concept("city", "Where the user lives")
ALLERGIES = Concept("allergies", "Foods to avoid", "multiple")


class Topics(Embedder):
    name = "acme:topics"

    def __init__(self):
        self.embedded = []

    async def embed(self, texts):
        self.embedded += texts
        topics = ("refund", "fuse", "leave")
        return [[0.01 + text.lower().count(topic) for topic in topics] for text in texts]


async def write_vectors(url):
    async with contextlib.aclosing(EmbeddingStorage(Topics(), store=url)) as storage:
        refunds = Document(
            "A refund takes five days.", {"team": "billing", "year": 2026}, "refunds"
        )
        fuse = Document("E4711: a fuse blew in the café.", {"team": "support", "tags": ["power"]})
        await storage.add([refunds, fuse])
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "leave.md").write_text("# Leave\n\nEveryone has 28 days of leave.\n")
            await index_folder(storage, folder, name="handbook")


async def check_vectors(url):
    embedder = Topics()
    async with contextlib.aclosing(EmbeddingStorage(embedder, store=url)) as storage:

        async def best(query, **options):
            return (await storage.search(query, **options))[0].document

        assert await storage.size() == 3
        refunds = await best("refund")
        assert (refunds.id, refunds.text) == ("refunds", "A refund takes five days.")
        assert refunds.metadata == {"team": "billing", "year": 2026}
        assert "E4711" in (await best("cafe", mode="keyword")).text
        assert "E4711" in (await best("refund", where={"tags": "power"})).text
        passage = await best("leave", mode="hybrid", where={"folder": "handbook"})
        assert (passage.metadata["source"], passage.metadata["heading"]) == (
            "handbook/leave.md",
            "Leave",
        )
        assert set(embedder.embedded) <= {"refund", "cafe", "leave"}

        await storage.add([Document("Another fuse.")])  # its id must not be an old one
        assert await storage.size() == 4


async def write_facts(url):
    async with contextlib.aclosing(AgentMemory(url, owner="ada")) as memory:
        await memory.provider.save(SingleFact(CITY, "Orléans", 1000.0), owner="ada")
        await memory.provider.save(MultipleFacts(ALLERGIES, ["nuts", "eggs"], 1000.0), owner="ada")
        await memory.provider.save(SingleFact(CITY, "Oslo", 1000.0), owner="bo")


async def check_facts(url):
    async with contextlib.aclosing(AgentMemory(url, owner="ada")) as memory:

        async def known(owner):
            facts = await memory.provider.list_facts(owner)
            return sorted((fact.concept.keyword, fact.value, fact.timestamp) for fact in facts)

        assert await known("ada") == [
            ("allergies", "eggs", 1000.0),
            ("allergies", "nuts", 1000.0),
            ("city", "Orléans", 1000.0),
        ]
        client = Client()
        recall = MemoryInterceptor(memory, extract=False)
        await AIAgent(client, model="acme:one", interceptors=[recall]).run("Hello.")
        shown = " ".join(message.text for message in client.prompts[0].messages)
        assert "nuts" in shown
        assert "Oslo" not in shown

        await memory.provider.save(SingleFact(CITY, "Bergen", 2000.0), owner="bo")
        assert await known("bo") == [("city", "Bergen", 2000.0)]
