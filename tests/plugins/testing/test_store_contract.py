"""The contract suite passes a good store and catches faulty ones."""

import pytest

from koog.journal import MemoryStore
from koog_testing.stores import StoreContract


class TestMemoryStore(StoreContract):
    @pytest.fixture
    def open_store(self):
        store = MemoryStore()
        return lambda: store


class FoldsCase(MemoryStore):
    async def read(self, session, after=0):
        return await super().read(session.lower(), after)


class NeverBusy(MemoryStore):
    async def claim(self, session):
        self._owners.pop(session, None)
        return await super().claim(session)


class AppendsOneByOne(MemoryStore):
    async def claim(self, session):
        claim = await super().claim(session)
        append = claim.append

        async def one_by_one(entries):
            for entry in entries:
                await append([entry])

        claim.append = one_by_one
        return claim


@pytest.mark.parametrize(
    ("store", "test"),
    [
        (FoldsCase, StoreContract.test_any_id_names_a_session_of_its_own),
        (NeverBusy, lambda self, store: self.test_a_session_has_one_owner(store, store)),
        (AppendsOneByOne, StoreContract.test_an_append_out_of_sequence_stores_nothing),
    ],
)
def test_a_faulty_store_fails(store, test):
    test(StoreContract(), MemoryStore())
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        test(StoreContract(), store())
