"""Vectors, embedders, `EmbeddingStorage` and the tool."""

import asyncio
import json

import pytest

from koog import AIAgent, default_host
from koog.errors import ConfigError, ValidationError
from koog_rag import (
    Document,
    DocumentSearch,
    Embedder,
    EmbeddingStorage,
    InMemoryVectorStore,
    LLMEmbedder,
    MockEmbedder,
    ScoreMetric,
    Vector,
    VectorError,
    rank_by_similarity,
)
from koog_testing import MockClient, call
from support.wire import Reply


class Scripted(Embedder):
    name = "test:scripted"

    def __init__(self, vector_of):
        self.vector_of, self.batches = vector_of, []

    async def embed(self, texts):
        self.batches.append(list(texts))
        return [self.vector_of(text) for text in texts]


def texts(results):
    return [each.document.text for each in results]


async def search_with(source, query, **options):
    client = MockClient([call("search_documents", query=query), "done"])
    async with AIAgent(client, model="mock:m", tools=[source]) as agent:
        return (await agent.run_turn("ask", **options)).tool_results[0]


def test_vector_arithmetic():
    a, b, null = Vector([3, 4]), Vector([-3, -4]), Vector([0, 0])
    assert (a.dimension, a.magnitude(), a.dot_product(b)) == (2, 5, -25)
    assert (a.cosine_similarity(b), a.cosine_similarity(null)) == (-1, 0)
    assert (a.euclidean_distance(b), a.is_null(), null.is_null()) == (10, False, True)
    assert {a, Vector((3.0, 4.0))} == {a}
    for operation in a.dot_product, a.cosine_similarity, a.euclidean_distance:
        with pytest.raises(VectorError, match="2 and 1 dimensions"):
            operation(Vector([1]))


@pytest.mark.parametrize("embedder", [MockEmbedder(), LLMEmbedder("mock:m", MockClient())])
def test_the_difference_of_embeddings_is_their_cosine_distance(embedder):
    others = [2, 0], Vector([0, 1]), [-1, 0], [0, 0]
    assert [embedder.diff([1, 0], other) for other in others] == [0, 1, 2, 1]
    with pytest.raises(VectorError, match="2 and 1 dimensions"):
        embedder.diff([1, 0], [1])


def test_ranking_filters_then_pages():
    pairs = [
        (name, Vector(v))
        for name, v in {"a": [0, 1], "b": [1, 0], "c": [-1, 0], "d": [1, 1]}.items()
    ]
    assert [each.document for each in rank_by_similarity(Vector([1, 0]), pairs)] == ["b", "d", "a"]
    assert [each.document for each in rank_by_similarity(Vector([1, 0]), pairs, 1, 1)] == ["d"]
    with pytest.raises(ConfigError, match="limit"):
        rank_by_similarity(Vector([1, 0]), pairs, -1)


async def test_storage_embeds_on_the_way_in_and_out():
    storage = EmbeddingStorage(MockEmbedder(26), lambda document: document.text.lower())
    assert await storage.add(["AAA", "bbb", "aab"]) == ["doc-0", "doc-1", "doc-2"]
    assert texts(await storage.search("a", min_score=0.1)) == ["AAA", "aab"]
    assert await storage.delete("doc-0")
    assert (await storage.size(), await storage.get("doc-0")) == (2, None)


async def test_texts_are_embedded_in_batches_and_stored_all_or_none():
    embedder = Scripted(lambda text: [1, float(text)])
    storage = EmbeddingStorage(embedder)
    await storage.add([str(n) for n in range(130)])
    assert [len(batch) for batch in embedder.batches] == [64, 64, 2]
    with pytest.raises(VectorError, match="NaN"):
        await storage.add(["1"] * 70 + ["nan"])
    assert await storage.size() == 130


async def test_hybrid_search_finds_by_meaning_and_by_a_rare_word():
    near = {"ticket about a fault": 1.0, "E4711 means the fuse blew": 0.1, "what is E4711": 1.0}
    storage = EmbeddingStorage(Scripted(lambda text: [near.get(text, 0.5), 0.5]))
    await storage.add([*[f"filler {n}" for n in range(150)], *list(near)[:2]])
    assert "E4711 means the fuse blew" not in texts(await storage.search("what is E4711", 100))
    found = await storage.search("what is E4711", 2, mode="hybrid")
    assert sorted(texts(found)) == ["E4711 means the fuse blew", "ticket about a fault"]
    assert found[0].score.metric is ScoreMetric.HYBRID
    assert await storage.search("what is E4711", 1, 1, mode="hybrid") == found[1:]


async def test_another_model_is_refused_before_anything_is_embedded():
    store, other = InMemoryVectorStore(), Scripted(lambda text: [1, 2, 3, 4])
    await EmbeddingStorage(MockEmbedder(), store=store).add(["a"])
    storage = EmbeddingStorage(other, store=store)
    with pytest.raises(VectorError, match="mock:characters, not of test:scripted"):
        await storage.add(["b"])
    with pytest.raises(VectorError, match="mock:characters"):
        await search_with(DocumentSearch(storage), "a")
    assert other.batches == []


async def test_slips_are_named():
    storage = EmbeddingStorage(MockEmbedder())
    for attempt, message in [
        (storage.add("one text"), "list of documents"),
        (storage.add([" "]), "blank"),
        (storage.search(" "), "empty"),
        (storage.search("a" * 100_001), "at most"),
        (storage.search("a", mode="fuzzy"), "mode is"),
        (MockEmbedder().embed("one text"), "list of texts"),
    ]:
        with pytest.raises(ConfigError, match=message):
            await attempt
    with pytest.raises(ValidationError, match="is text"):
        await storage.add([b"bytes"])
    with pytest.raises(ConfigError, match="needs a folder"):
        default_host().create("tools", "rag")


async def test_the_tool_indexes_its_folder_once_and_cites_lines(tmp_path):
    (tmp_path / "guide.md").write_text("# Guide\n\nHello.\n\n## Keys\n\nUnder the mat.\n")
    embedder = Scripted(lambda text: [1])
    source = DocumentSearch(EmbeddingStorage(embedder), tmp_path, limit=1)
    for result in await asyncio.gather(*[search_with(source, "mat") for _ in range(3)]):
        assert json.loads(result.output) == [
            {
                "source": f"{tmp_path.name}/guide.md",
                "lines": "5-7",
                "heading": "Guide > Keys",
                "text": "## Keys\n\nUnder the mat.",
            }
        ]
    assert embedder.batches[1:] == [["mat"]] * 3


async def test_a_filter_from_deps_keeps_tenants_apart():
    storage = EmbeddingStorage(MockEmbedder())
    source = DocumentSearch(storage, where=lambda deps: deps and {"tenant": deps})
    assert "index is empty" in (await search_with(source, "price", deps="a")).output
    await storage.add([Document(f"price for {who}", {"tenant": who}) for who in "ab"])
    found = json.loads((await search_with(source, "price for b", deps="a")).output)
    assert found == [{"source": "doc-0", "text": "price for a"}]
    assert (await search_with(source, "price", deps="c")).output == "No passage matches."
    assert (await search_with(source, "price")).is_error


async def test_an_agent_file_with_a_provider_s_embeddings(wire, tmp_path, monkeypatch):
    def embeddings(request):
        inputs = enumerate(request.json["input"])
        return Reply({"data": [{"index": n, "embedding": [1.0, len(t)]} for n, t in inputs]})

    wire.responder = embeddings
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("The code is 4711.")
    (tmp_path / "agent.toml").write_text(f"""
        model = "mock:m"
        [[tools]]
        use = "rag"
        folder = "notes"
        store = "sqlite:///index.db"
        model = "openai:text-embedding-3-small"
        client = {{ base_url = "{wire.url}", api_key = "key" }}
    """)
    client = MockClient([call("search_documents", query="code"), "done"])
    async with AIAgent.from_file("agent.toml", client=client) as agent:
        assert "4711" in (await agent.run_turn("ask")).tool_results[0].output
    assert [each.json["input"] for each in wire.requests] == [["The code is 4711."], ["code"]]
    assert LLMEmbedder("openai:text-embedding-3-small").name == "openai:text-embedding-3-small"
