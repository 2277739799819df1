"""The recording beside this file is the embedded model's. `pytest --koog-record` makes it again."""

import pytest

from koog import AIAgent, default_host
from koog_testing import Divergence, Recording

QUESTION = "What is the door code in notes.txt?"


def reader(folder, code):
    (folder / "notes.txt").write_text(f"The door code is {code}.")
    files = default_host().create("tools", "files", root=str(folder))
    return AIAgent(model="local:smollm2-1.7b", tools=files)


@pytest.mark.usefixtures("no_real_models")
async def test_door_code(recording, tmp_path):
    async with reader(tmp_path, 58213) as agent:
        assert "58213" in (await recording.run(agent, QUESTION)).text
    with pytest.raises(Divergence, match=r"\n-.*58213.*\n\+.*11111"):
        await Recording(recording.path).run(reader(tmp_path, 11111), QUESTION)
