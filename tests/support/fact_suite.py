"""What every store of facts does. Subclass `FactSuite`, and give it the fixture `url`."""

import asyncio
import random
import uuid

import pytest

from koog import PluginHost
from koog.errors import ConfigError
from koog_memory import Concept, MemoryScope, MemorySubject, MultipleFacts, SingleFact, StoredFact

CITY = Concept("city", "Where the user lives")
LIKES = Concept("likes", "What the user likes", "multiple")
USER, EVERYWHERE = MemorySubject.USER, MemoryScope.CROSS_PRODUCT


async def values(provider, owner):
    return [fact.value for fact in await provider.list_facts(owner)]


class FactSuite:
    @pytest.fixture
    async def provider(self, url):
        async with PluginHost().open_store(url, "facts") as provider:
            yield provider

    async def test_facts_come_back_as_they_went_in(self, provider):
        city, likes = SingleFact(CITY, "Zürich '\0\ud800"), MultipleFacts(LIKES, ["a", "b"], 1)
        for fact in city, likes, MultipleFacts(LIKES, []):
            await provider.save(fact, USER, EVERYWHERE, owner="ada")
        assert await provider.load_all(USER, EVERYWHERE, owner="ada") == [city, likes]
        assert await provider.load(LIKES, USER, EVERYWHERE, owner="ada") == [likes]
        newest = (await provider.list_facts("ada"))[0]
        assert newest == StoredFact(CITY, city.value, city.timestamp, USER, EVERYWHERE)

    async def test_the_newest_value_wins_in_whatever_order_they_arrive(self, provider):
        facts = [SingleFact(CITY, f"city {n}", n) for n in range(20)]
        random.Random(0).shuffle(facts)
        await asyncio.gather(*[provider.save(fact, owner="ada") for fact in facts])
        assert await provider.load(CITY, owner="ada") == [SingleFact(CITY, "city 19", 19)]
        await provider.save(SingleFact(Concept("city", "Reworded"), "same time", 19), owner="ada")
        assert await values(provider, "ada") == ["same time"]

    async def test_multiple_values_gather_without_repeats(self, provider):
        await provider.save(MultipleFacts(LIKES, ["green tea", "jazz", "jazz"], 1), owner="ada")
        await provider.save(MultipleFacts(LIKES, ["Green  tea.", "rain"], 2), owner="ada")
        assert await values(provider, "ada") == ["Green  tea.", "rain", "jazz"]

    async def test_owners_are_kept_apart(self, provider):
        owners = ["ada", "Ada", "ada ", "ad%", "ad_", "ada' OR '1'='1", "åda", 7, "007"]
        owners += [uuid.UUID(int=1), "🙂" * 500]
        for number, owner in enumerate(owners):
            await provider.save(SingleFact(CITY, str(number)), owner=owner)
        assert await provider.erase("ad%") == 1
        for number, owner in enumerate(owners):
            assert await values(provider, owner) == [str(number)] * (owner != "ad%")
        assert await values(provider, "7") == await values(provider, 7)

    async def test_what_is_not_an_owner_is_refused(self, provider):
        for owner in None, "", " ", True, object(), "a\0", "x" * 501:
            with pytest.raises(ConfigError, match="need an owner"):
                await provider.save(SingleFact(CITY, "Lyon"), owner=owner)
            with pytest.raises(ConfigError, match="need an owner"):
                await provider.erase(owner)

    async def test_subjects_and_scopes_are_kept_apart(self, provider):
        scopes = [EVERYWHERE, MemoryScope.agent("x"), MemoryScope.product("x")]
        places = [(who, scope) for who in (USER, MemorySubject.ORGANIZATION) for scope in scopes]
        for number, place in enumerate(places):
            await provider.save(SingleFact(CITY, str(number)), *place, owner="ada")
        for number, place in enumerate(places):
            assert [f.value for f in await provider.load_all(*place, owner="ada")] == [str(number)]
        assert await provider.erase("ada") == len(places)
        assert (await provider.list_facts("ada"), await provider.erase("ada")) == ([], 0)

    async def test_erasing_some(self, provider):
        for owner in "ada", "bob":
            await provider.save(MultipleFacts(LIKES, ["tea", "jazz"], 1), owner=owner)
        assert await provider.erase("ada", lambda fact: fact.value == "tea") == 1
        assert await provider.erase("ada", lambda fact: False) == 0
        assert await values(provider, "ada") == ["jazz"]
        assert await values(provider, "bob") == ["jazz", "tea"]

    async def test_erasing_an_old_value_spares_the_one_that_replaced_it(self, provider):
        await provider.save(SingleFact(CITY, "Lyon", 1), owner="ada")
        rows = await provider.read_rows("ada")
        await provider.save(SingleFact(CITY, "Oslo", 2), owner="ada")
        assert await provider.remove_rows("ada", rows) == 0
        assert await values(provider, "ada") == ["Oslo"]
