"""A store that dies at a chosen write, and the checks that a journal must pass afterwards."""

from koog import Role
from koog.errors import StoreError
from koog.journal import MemoryStore


class DyingStore(MemoryStore):
    """Fails from write number `dies_at` until it is revived. That write may still land."""

    def __init__(self, dies_at=None, *, lands=False):
        super().__init__()
        self.dies_at, self.lands, self.writes = dies_at, lands, 0

    def revive(self):
        self.dies_at = None

    async def claim(self, session):
        claim = await super().claim(session)
        append = claim.append

        async def dying_append(entries):
            self.writes += 1
            if self.dies_at is None or self.writes < self.dies_at:
                return await append(entries)
            if self.lands and self.writes == self.dies_at:
                await append(entries)
            raise StoreError("the disk is full")

        claim.append = dying_append
        return claim


def assert_paired(messages):
    """Each call is followed at once by its result, in order, and no result stands alone."""
    waiting = []
    for message in messages:
        if message.tool_results:
            assert [result.id for result in message.tool_results] == [waiting.pop(0)]
        else:
            assert not waiting
            assert message.parts
            waiting = [call.id for call in message.tool_calls]
            assert not waiting or message.role is Role.ASSISTANT
    assert not waiting
