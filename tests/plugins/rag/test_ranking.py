"""Stems, exact terms, reranking and filters from `deps`. Each store's part is in its suite."""

import json
from types import SimpleNamespace

import pytest

from koog import AIAgent, PluginHost, hookimpl
from koog.errors import ConfigError, UnsupportedError
from koog_rag import (
    Document,
    EmbeddingStorage,
    InMemoryVectorStore,
    MockEmbedder,
    ScoreMetric,
    VectorStore,
)
from koog_testing import MockClient, call


async def filled(*documents, **options):
    storage = EmbeddingStorage(MockEmbedder(32), **options)
    await storage.add(documents)
    return storage


async def found(storage, query, mode="keyword", **options):
    return [each.document.text for each in await storage.search(query, mode=mode, **options)]


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("english", "We refunded it", "refunds"),
        ("english", "Send résumés", "resumes"),
        ("German", "Die Rechnungen", "Rechnung"),
        ("french", "Les congés payés", "congé"),
        ("french", "Les congés payés", "conges"),
        ("russian", "красный", "красная"),
    ],
)
async def test_another_form_of_a_word_finds_it(language, text, query):
    assert await found(await filled(text, "other", language=language), query) == [text]


async def test_stems_can_be_turned_off_and_an_unknown_language_is_refused():
    storage = await filled("refunds", "refund", language="none")
    assert await found(storage, "refund") == ["refund"]
    with pytest.raises(ConfigError, match="no stemmer for 'de'.*german"):
        await filled(language="de")


@pytest.mark.parametrize(
    ("option", "value"), [("language", None), ("collection", ""), ("reranker", "a:b")]
)
def test_an_unfit_option_is_named(option, value):
    with pytest.raises(ConfigError, match=option):
        EmbeddingStorage(MockEmbedder(), **{option: value})


async def test_a_later_passage_is_found_by_its_heading():
    storage = await filled(Document("Then restart.", {"heading": "Printers"}), "Other.")
    assert await found(storage, "printer") == ["Then restart."]


@pytest.mark.parametrize(
    ("query", "holder", "decoy"),
    [
        ("AB-129-12", "AB-129-12", "AB-129-127 and 12"),
        ("AB-12-3", "AB-12-3", "AB-1-23"),
        ("ab-129-127", "AB\u2011129\u2011127", "AB-127-129"),
        ("AB129127", "AB-129-127", "AB-129-128"),
        ("ERR-4020", "ERR-4020/ERR-4021", "ERR-4022 or 4020"),
        ("ERR 4020", "ERR-4020", "ERR-4022 or 4020"),
        ("max_tokens", "max_tokens", "tokens at max"),
        ("v2.10.1", "v2.10.1", "v2.1.10"),
        ("88412", "88412", "88421"),
        ("Ingrid Solberg", "Ingrid Solberg", "Ingrid Berg, Ola Solberg"),
    ],
)
async def test_an_exact_term_beats_a_passage_that_is_nearly_the_question(query, holder, decoy):
    question = "Where can the customer find the price of {} today?"
    storage = await filled(question.format(decoy), f"Zzz: {holder}.", "Filler.", "More filler.")
    hits = await storage.search(question.format(query), mode="hybrid")
    assert hits[0].document.text == f"Zzz: {holder}."
    assert 1 >= hits[0].score.value >= hits[1].score.value >= 0


async def test_a_name_that_is_everywhere_does_not_win():
    answer = "How do I return a parcel? By post."
    storage = await filled(*[f"Acme memo {number}" for number in range(30)], answer)
    assert (await found(storage, "How do I return a parcel to Acme?", "hybrid"))[0] == answer


async def test_the_section_about_a_code_beats_those_that_mention_it():
    about = Document("Zzz.", {"heading": "Errors > ERR-4020"})
    storage = await filled(*["What is this? See ERR-4020."] * 6, about)
    assert (await found(storage, "What is ERR-4020?", "hybrid"))[0] == "Zzz."


def longest_first(query, documents):
    return [len(each.text) for each in documents]


async def longest_first_later(query, documents):
    return longest_first(query, documents)


@pytest.mark.parametrize("reranker", [longest_first, longest_first_later])
@pytest.mark.parametrize("mode", ["vector", "keyword", "hybrid"])
async def test_a_reranker_sees_past_the_limit_and_decides_the_order(reranker, mode):
    storage = await filled("pay", "pay it", "pay it back", reranker=reranker)
    [best] = await storage.search("pay", 1, mode=mode)
    assert best.document.text == "pay it back"
    assert (best.score.value, best.score.metric) == (11, ScoreMetric.RERANKED)
    assert await found(storage, "pay", mode, limit=1, offset=1) == ["pay it"]


@pytest.mark.parametrize("answer", [None, [1], [1, float("nan")], [1, "high"]])
async def test_a_reranker_s_bad_answer_is_named(answer):
    storage = await filled("a", "b", reranker=lambda query, documents: answer)
    with pytest.raises(ConfigError, match="a number for each of its 2 documents"):
        await storage.search("a")


async def test_a_store_that_knows_only_the_abstract_methods_gets_stems_and_codes():
    inner = InMemoryVectorStore()
    methods = {name: staticmethod(getattr(inner, name)) for name in VectorStore.__abstractmethods__}
    store = type("Theirs", (VectorStore,), methods)()
    storage = await filled("Refunds", "See AB-1-2", "See AB-2-1", store=store)
    assert await found(storage, "refunded") == ["Refunds"]
    assert (await found(storage, "Is it AB-2-1?", "hybrid"))[0] == "See AB-2-1"
    with pytest.raises(UnsupportedError, match="Theirs has no collections.*open_collection"):
        await filled(store=store, collection="hr")
    with pytest.raises(UnsupportedError, match="build_approximate_index"):
        await store.build_approximate_index()


@pytest.fixture
def host():
    class Client(MockClient):
        async def embed(self, texts, model):
            return await MockEmbedder().embed(texts)

    class Plugin:
        @hookimpl
        def koog_clients(self):
            return {"fake": lambda host: Client(provider="fake")}

    host = PluginHost()
    host.register(Plugin())
    return host


async def test_the_tool_s_options_keep_tenants_and_collections_apart(host, tmp_path):
    url = f"sqlite:///{tmp_path}/index.db"
    for collection in "hr", "sales":
        async with EmbeddingStorage("fake:m", store=url, collection=collection, host=host) as index:
            await index.add(
                Document(f"{collection} {tenant} PAY-{number}", {"tenant": tenant, "open": is_open})
                for number, tenant, is_open in [(1, "a", True), (2, "b", True), (3, "a", False)]
            )
    options = {"store": url, "model": "fake:m", "collection": "hr", "where": {"open": True}}
    options["reranker"] = "plugins.rag.test_ranking:longest_first"

    async def search(deps):
        tool = host.create("tools", "rag", **options, where_deps={"tenant": "company"})
        client = MockClient([call("search_documents", query="tenant b PAY-2"), "done"])
        async with AIAgent(client, model="mock:m", tools=[tool]) as agent:
            return (await agent.run_turn("Search", deps=deps)).tool_results[0]

    for deps in {"company": "a"}, SimpleNamespace(company="a"):
        assert [each["text"] for each in json.loads((await search(deps)).output)] == ["hr a PAY-1"]
    for deps in None, {}, {"company": None}:
        result = await search(deps)
        assert result.is_error and "PAY" not in result.output
    with pytest.raises(ConfigError, match="both where and where_deps"):
        host.create("tools", "rag", **options, where_deps={"open": "open"})
    with pytest.raises(ConfigError, match="Cannot load the reranker"):
        host.create("tools", "rag", **options | {"reranker": "json:rerank"})
