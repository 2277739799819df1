import sqlite3
from contextlib import closing

import pytest

from koog import default_host
from koog.errors import FormatError
from koog_rag import EmbeddingStorage, MockEmbedder, index_folder

pytest.register_assert_rewrite("support.vector_suite")
from support.vector_suite import SharedVectorSuite, VectorSuite  # noqa: E402


class TestMemory(VectorSuite):
    @pytest.fixture
    def url(self):
        return "memory:"


class TestSqlite(SharedVectorSuite):
    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/index.db?synchronous=normal"

    @pytest.mark.parametrize("damage", ["vector = x'00'", "metadata = '{'"])
    async def test_damage_is_named(self, store, url, tmp_path, damage):
        await store.store("a", [1])
        with closing(sqlite3.connect(tmp_path / "index.db")) as connection, connection:
            connection.execute(f"UPDATE koog_vectors SET {damage}")
        async with default_host().open_store(url, "vectors") as other:
            with pytest.raises(FormatError, match=r"damaged\. Build the index again"):
                await other.search([1])

    async def test_rebuilding_mends_damaged_metadata(self, store, tmp_path):
        (tmp_path / "a.md").write_text("Words")
        storage = EmbeddingStorage(MockEmbedder(), store=store)
        await index_folder(storage, tmp_path)
        with closing(sqlite3.connect(tmp_path / "index.db")) as connection, connection:
            connection.execute("UPDATE koog_vectors SET metadata = '{'")
        with pytest.raises(FormatError):
            await index_folder(storage, tmp_path)
        assert (await index_folder(storage, tmp_path, rebuild=True)).passages == 1
