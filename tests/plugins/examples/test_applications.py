import asyncio
import runpy
from pathlib import Path

import pytest

from koog import AIAgent
from koog_testing import MockClient

EXAMPLES = Path(__file__).parents[3] / "docs/examples"


async def test_an_interrupted_batch_pays_only_for_the_rest(tmp_path):
    batch = runpy.run_path(str(EXAMPLES / "batch_extraction/extract.py"))
    replies = [f'{{"customer": "{name}", "total": 5}}' for name in "abc"]

    def start(client):
        agent = AIAgent(client, model="mock:model", store=f"sqlite:///{tmp_path}/batch.db")
        return asyncio.create_task(batch["extract"](agent, list("abca"), at_once=1))

    def interrupt(_):
        first.cancel()
        raise asyncio.CancelledError

    first = start(MockClient([replies[0], interrupt]))
    with pytest.raises(asyncio.CancelledError):
        await first
    client = MockClient(replies[1:])
    assert await start(client) == {name: batch["Invoice"](name, 5) for name in "abc"}
    assert len(client.requests) == 2
