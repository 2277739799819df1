import pytest

from koog.errors import FormatError
from koog_memory import FactRow, SingleFact

pytest.register_assert_rewrite("support.fact_suite")
from support.fact_suite import CITY, FactSuite  # noqa: E402


class TestMemory(FactSuite):
    @pytest.fixture
    def url(self):
        return "memory:"


class TestSqlite(FactSuite):
    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/facts.db?synchronous=normal"

    async def test_an_erased_value_is_not_left_in_the_file(self, provider, tmp_path):
        async def on_disk():
            await provider.aclose()
            return b"".join(path.read_bytes() for path in tmp_path.iterdir())

        await provider.save(SingleFact(CITY, "Ouagadougou"), owner="ada")
        assert b"Ouagadougou" in await on_disk()
        await provider.erase("ada")
        assert b"Ouagadougou" not in await on_disk()

    async def test_a_damaged_fact_is_named_and_can_be_erased(self, provider):
        await provider.write_rows("ada", [FactRow("0", 1.0, "{}")])
        with pytest.raises(FormatError, match="damaged"):
            await provider.list_facts("ada")
        assert await provider.erase("ada") == 1
