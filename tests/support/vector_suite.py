"""What every vector store does. Subclass `VectorSuite`, and give it the fixture `url`."""

import asyncio
import random

import numpy as np
import pytest

from koog import default_host
from koog.errors import ConfigError, ValidationError
from koog_rag import (
    Document,
    EmbeddingStorage,
    MockEmbedder,
    ScoreMetric,
    Vector,
    VectorError,
    index_folder,
    rank_by_similarity,
)

SYNTAX = ['"', "'", "a OR", "NOT x", "x NEAR(", "col:x", "*", "^", "-x", "a & !b | (", "%s", "\\"]
SYNTAX += ["'); DROP TABLE koog_vectors; --", "{a,b}", "\0", "\ud800", "x" * 5000, "<-> :*"]


def ids(results):
    return [each.document.id for each in results]


async def fill(store, **texts):
    await store.store_all([Document(t, id=id) for id, t in texts.items()], [[1]] * len(texts))


class VectorSuite:
    @pytest.fixture
    async def store(self, url):
        async with default_host().open_store(url, "vectors") as store:
            yield store

    async def test_an_empty_store(self, store):
        assert (await store.size(), await store.state(), await store.pairs()) == (0, None, [])
        assert await store.search([1, 2]) == await store.search_keywords("word") == []
        assert (await store.get("a"), await store.delete("a")) == (None, False)
        assert await store.store_all([], []) == []

    async def test_documents_come_back_as_they_went_in(self, store):
        metadata = {"n": 1, "deep": {"a": [None, 1.5]}, "odd": "\0\ud800"}
        assert await store.store("plain", Vector([1, 0.5])) == "doc-0"
        assert await store.store(Document("é 日本\r\n🙂", metadata), [0, -2]) == "doc-1"
        assert await store.pairs() == [
            (Document("plain", {}, "doc-0"), Vector([1, 0.5])),
            (Document("é 日本\r\n🙂", metadata, "doc-1"), Vector([0, -2])),
        ]
        (await store.get("doc-1")).metadata["n"] = 2
        assert (await store.get("doc-1")).metadata == metadata

    async def test_a_generated_id_is_never_one_that_was_used(self, store):
        assert await store.store_all(["a", Document("b", id="doc-0")], [[1], [1]]) == [
            "doc-1",
            "doc-0",
        ]
        assert await store.delete("doc-1")
        assert await store.store("c", [1]) == "doc-2"
        made = await asyncio.gather(*[store.store(str(n), [1]) for n in range(12)])
        assert (len(set(made)), await store.size()) == (12, 14)

    async def test_an_id_replaces_its_document_everywhere(self, store):
        await store.store(Document("old words", {"v": 1}, "a"), [1, 0])
        assert ids(await store.search_keywords("old", where={"v": 1})) == ["a"]
        assert ids(await store.search([1, 0])) == ["a"]
        await store.store(Document("new words", {"v": 2}, "a"), [0, 1])
        assert await store.size() == 1
        assert await store.search_keywords("old") == await store.search([1, 0], min_score=0.5) == []
        assert await store.metadata({"v": 1}) == {}
        assert ids(await store.search_keywords("new", where={"v": 2})) == ["a"]

    async def test_search_agrees_with_the_plain_ranking_through_changes(self, store):
        chance, held = random.Random(1), {}
        for _ in range(25):
            new = {
                f"id{chance.randrange(60)}": [chance.gauss(0, 3) for _ in range(8)]
                for _ in range(chance.randrange(9))
            }
            gone = chance.sample(sorted(held), chance.randrange(len(held) + 1))
            held = {id: v for id, v in held.items() if id not in gone} | new
            documents = [Document("text", id=id) for id in new]
            await store.store_all(documents, list(new.values()), remove=gone)
            query = Vector([chance.gauss(0, 1) for _ in range(8)])
            page = 4, chance.randrange(3), chance.choice([-1, 0, 0.3])
            expected = rank_by_similarity(query, [(id, Vector(v)) for id, v in held.items()], *page)
            found = await store.search(query, *page)
            assert ids(found) == [each.document for each in expected]
            scores = [each.score.value for each in expected]
            assert [each.score.value for each in found] == pytest.approx(scores, abs=1e-5)

    async def test_more_vectors_than_one_block(self, store):
        vectors = np.random.default_rng(0).normal(size=(300, 16_000))
        for part in vectors[:100], vectors[100:]:
            await store.store_all(["text"] * len(part), part)
            await store.search(vectors[0])
        await store.delete("doc-70")
        for at in 0, 71, 130, 131, 299:
            assert ids(await store.search(vectors[at], 1)) == [f"doc-{at}"]
        assert await store.search(vectors[70], min_score=0.5) == []

    async def test_equal_scores_page_in_order_and_a_null_vector_scores_zero(self, store):
        await store.store_all(["same"] * 6 + ["null"], [[2, 0]] * 6 + [[0, 0]])
        pages = [ids(await store.search([1, 0], 2, at)) for at in (0, 2, 4, 6, 8)]
        assert [id for page in pages for id in page] == [f"doc-{n}" for n in range(7)]
        assert ids(await store.search_keywords("same", 2, 2)) == ["doc-2", "doc-3"]
        assert {each.score.value for each in await store.search([0, 0])} == {0}
        assert await store.search([1, 0], 0) == []

    async def test_filters_apply_before_the_limit(self, store):
        about = [
            {"team": "a", "year": 2024, "tags": ["x", "y"]},
            {"team": "b", "year": 2025, "open": True},
            {"team": "b", "year": "2024", "open": 1, "owner": None},
        ]
        await store.store_all([Document("word", m) for m in about], [[1, 0], [1, 1], [0, 1]])
        for where, numbers in [
            ({}, [0, 1, 2]),
            ({"team": "b"}, [1, 2]),
            ({"team": "B"}, []),
            ({"team": "b", "year": 2025}, [1]),
            ({"year": 2024.0}, [0]),
            ({"year": ["2024", 2025]}, [1, 2]),
            ({"year": []}, []),
            ({"tags": "y"}, [0]),
            ({"open": True}, [1]),
            ({"owner": None}, [2]),
            ({"x') OR 1=1 --": "\0"}, []),
        ]:
            expected = [f"doc-{n}" for n in numbers]
            assert list(await store.metadata(where)) == expected
            assert ids(await store.search([1, 0], 1, where=where)) == expected[:1]
            assert ids(await store.search_keywords("word", 1, where=where)) == expected[:1]
        with pytest.raises(ValidationError, match="no operators"):
            await store.search([1, 0], where={"year": {"$gt": 2020}})

    async def test_keywords_score_by_bm25(self, store):
        await fill(store, a="red fox", b="red red hen hen", c="blue owl", d="cat", e="dog")
        found = await store.search_keywords("The red OWL")
        assert ids(found) == ["c", "b", "a"]
        rare, common = np.log(4.5 / 1.5), np.log(3.5 / 2.5)
        expected = [rare, common * 2 * 2.2 / (2 + 1.2 * 1.75), common]
        assert [each.score.value for each in found] == pytest.approx(expected)
        assert found[0].score.metric is ScoreMetric.BM25

    async def test_keywords_ignore_case_and_accents_in_any_script(self, store):
        await fill(store, a="Café STRASSE", b="東京都に住む", c="Привет", d="max_tokens", e="हिन्दी")
        for query, id in zip(["cafe", "東京", "привет", "tokens", "हिन्दी"], "abcde", strict=True):
            assert ids(await store.search_keywords(query)) == [id]
        assert ids(await store.search_keywords("straße")) == ["a"]

    async def test_a_query_is_never_syntax(self, store):
        await fill(store, a="needle", b="hay")
        for text in SYNTAX:
            assert await store.search_keywords(text) == []
            assert ids(await store.search_keywords(f"{text} needle {text}")) == ["a"]
        assert ids(await store.search_keywords("hay NOT needle")) == ["a", "b"]
        assert await store.search_keywords("need*") == []

    async def test_another_model_or_dimension_is_refused_until_cleared(self, store):
        await store.store("kept", [1, 0], model="p:one")
        await store.search([1, 0])
        with pytest.raises(VectorError, match="of p:one, not of p:two"):
            await store.store_all(["x"], [[1, 0]], model="p:two", remove=["doc-0"])
        with pytest.raises(VectorError, match="of p:one, not of p:two"):
            await store.search([1, 0], model="p:two")
        with pytest.raises(VectorError, match="2 dimensions, not of 3"):
            await store.store("x", [1, 0, 0], model="p:one")
        with pytest.raises(VectorError, match="2 dimensions, not of 1"):
            await store.search([1])
        assert await store.size() == 1
        await store.clear()
        await store.store("new", [1, 0, 0], model="p:two")
        assert [each.document.text for each in await store.search([1, 0, 0])] == ["new"]
        assert await store.search_keywords("kept") == []

    async def test_a_bad_batch_stores_nothing(self, store):
        for vectors in [[1], [np.nan]], [[1], [1e39]], [[1], [1, 2]], [[1]], [[], []], [[1], ["x"]]:
            with pytest.raises(VectorError):
                await store.store_all(["a", "b"], vectors)
        with pytest.raises(ValidationError, match="JSON"):
            await store.store_all(["a", Document("b", {"when": object()})], [[1], [1]])
        with pytest.raises(ConfigError, match="same id"):
            await store.store_all([Document("a", id="x")] * 2, [[1], [1]])
        with pytest.raises(ValidationError, match="NUL"):
            await store.get("\0")
        assert (await store.size(), await store.state()) == (0, None)

    async def test_it_works_from_another_loop_and_after_closing(self, store):
        await store.store("a", [1])
        await store.aclose()
        assert ids(await asyncio.to_thread(asyncio.run, store.search([1]))) == ["doc-0"]

    async def test_a_folder_is_kept_in_step(self, store, tmp_path):
        (folder := tmp_path / "notes").mkdir()
        (folder / "a.md").write_text("# A\napple\n# B\nbanana")
        (folder / "b.md").write_text("cherry")
        storage = EmbeddingStorage(MockEmbedder(), store=store)
        await index_folder(storage, folder)
        (folder / "a.md").write_text("# A\napricot")
        (folder / "b.md").unlink()
        report = await index_folder(storage, folder)
        assert (report.indexed, report.removed) == (["notes/a.md"], ["notes/b.md"])
        found = await storage.search("apricot banana cherry", mode="hybrid")
        assert [each.document.text for each in found] == ["# A\napricot"]

    @pytest.mark.parametrize("has_stems", [True, False])
    async def test_a_code_inside_a_sentence_comes_first(self, store, tmp_path, has_stems):
        chance = random.Random(2)
        parts = [f"AB-{first}-{second}" for first in range(100, 130) for second in range(100, 130)]
        chance.shuffle(parts)
        rows = [f"| {part} | Nut | {chance.randrange(100, 130)} |" for part in parts]
        (tmp_path / "parts.md").write_text("\n".join(["| Part | Name | Price |", "|-|-|-|", *rows]))
        errors = [f"ERR-{number}" for number in range(4000, 4120)]
        advice = "The customer sees this when paying by card at checkout. Fix it by trying again."
        (tmp_path / "errors.md").write_text("".join(f"## {e}\n\n{advice}\n\n" for e in errors))
        storage = EmbeddingStorage(MockEmbedder(32), store=store)
        await index_folder(storage, tmp_path, chunk_size=300)
        if not has_stems:  # as the first release stored them
            documents, vectors = zip(*await store.pairs(), strict=True)
            plain = [Document(each.text, each.metadata, each.id) for each in documents]
            await store.store_all(plain, vectors, model=storage.embedder.name)
        for code in chance.sample(parts, 5) + chance.sample(errors, 5):
            question = f"Customer paying by card gets {code} at checkout, how do I fix it?"
            [best] = await storage.search(question, 1, mode="hybrid")
            assert code in best.document.text

    async def test_documents_with_and_without_stems_are_searched_together(self, store):
        storage = EmbeddingStorage(MockEmbedder(1), store=store)
        await store.store(Document("policies", id="plain"), [1], model=storage.embedder.name)
        await storage.add([Document("policies", {"year": 1}, "stemmed"), "other"])
        assert sorted(ids(await storage.search("policies", mode="keyword"))) == ["plain", "stemmed"]
        assert ids(await storage.search("policy", mode="keyword")) == ["stemmed"]
        assert sorted(ids(await store.search_keywords("policies"))) == ["plain", "stemmed"]
        assert await store.metadata({"year": 1}) == {"stemmed": {"year": 1}}
        documents, vectors = zip(*await store.pairs(), strict=True)
        stemmed = [Document(d.text, d.metadata, d.id, language="english") for d in documents]
        await store.store_all(stemmed, vectors, model=storage.embedder.name)
        assert ids(await storage.search("policy", mode="keyword")) == ["plain", "stemmed"]

    async def test_collections_share_nothing(self, store):
        names = ["hr", "HR", "x'; -- é\0"]
        await store.store(Document("word unnamed", id="a"), [1], model="p:0")
        for size, name in enumerate(names, 2):
            async with store.open_collection(name) as collection:
                document = Document(f"word {size}", {"open": True}, "a")
                await collection.store(document, [1] * size, model=f"p:{size}")
        async with store.open_collection("hr") as collection:
            await collection.clear()
            assert await collection.size() == 0
        for size, name in enumerate(names[1:], 3):
            async with store.open_collection(name) as collection:
                [near] = await collection.search([1] * size, where={"open": True})
                [worded] = await collection.search_keywords("word")
                assert near.document.text == worded.document.text == f"word {size}"
                assert await collection.delete("a")
        assert [document.text for document, _ in await store.pairs()] == ["word unnamed"]


class SharedVectorSuite(VectorSuite):
    """For stores that several processes open."""

    async def test_a_search_sees_what_another_opener_did(self, store, url):
        async with default_host().open_store(url, "vectors") as other:
            await store.store_all(["a", "b"], [[1, 0], [1, 1]])
            assert ids(await other.search([1, 0], 1)) == ["doc-0"]
            await store.delete("doc-0")
            assert ids(await other.search([1, 0], 1)) == ["doc-1"]
            await store.store("c", [1, 0])
            assert ids(await other.search([1, 0], 1)) == ["doc-2"]
            await store.clear()
            await store.store("d", [1])
            assert ids(await other.search([1])) == ["doc-0"]

    async def test_two_first_writers_cannot_mix_models(self, store, url):
        async with default_host().open_store(url, "vectors") as other:
            writes = store.store("a", [1], model="p:a"), other.store("b", [1], model="p:b")
            outcomes = await asyncio.gather(*writes, return_exceptions=True)
        assert {type(each) for each in outcomes} == {str, VectorError}
        assert await store.size() == 1

    async def test_sessions_and_facts_share_the_database(self, store, url):
        await store.store("a", [1])
        async with default_host().open_store(url) as sessions:
            assert (await sessions.list()).sessions == []
        async with default_host().open_store(url, "facts") as facts:
            assert await facts.list_facts("ada") == []
        assert await store.size() == 1
