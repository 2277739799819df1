"""The real embedding model, over this project's own manual."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from koog import AIAgent, default_host
from koog_rag import EmbeddingStorage, MockEmbedder, index_folder
from koog_testing import MockClient, call
from support import office

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """The agent's tool fills this on its first run, and finds it unchanged after that."""
    return f"sqlite:///{tmp_path_factory.mktemp('index')}/index.db"


async def sources_for(question, index):
    tool = default_host().create("tools", "rag", folder=str(DOCS), store=index)
    client = MockClient([call("search_documents", query=question), "done"])
    async with AIAgent(client, model="mock:m", tools=[tool]) as agent:
        (result,) = (await agent.run_turn(question)).tool_results
    return json.loads(result.output)


# A page has only to be among the five passages that the model gets, so the manual is free to grow.
@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("Will my customer be billed again if the machine dies halfway?", "durability.md"),
        ("A customer wants the bot to forget every personal detail it has learnt.", "memory.md"),
        ("How do I make my wiki searchable by meaning?", "retrieval.md"),
        ("The dialogue has grown too lengthy for the LLM. Can it be condensed?", "compaction.md"),
    ],
)
async def test_a_paraphrase_finds_its_page(index, question, page):
    passages = await sources_for(question, index)
    assert f"docs/{page}" in [each["source"] for each in passages]
    for each in passages:
        first, last = map(int, each["lines"].split("-"))
        lines = (DOCS.parent / each["source"]).read_text().split("\n")
        own = each["text"].split("\n")[first - last - 1 :]  # without a table's repeated header
        assert "\n".join(own) in "\n".join(lines[first - 1 : last])


def test_the_command_finds_the_tool_s_index_up_to_date(index):
    command = [sys.executable, "-m", "koog_cli", "index", DOCS, "--store", index]
    subprocess.run(command, check=True, capture_output=True)
    assert "Files: 0 indexed" in subprocess.check_output(command, text=True)


async def test_one_command_indexes_a_company_s_folder_and_questions_find_their_place(tmp_path):
    url = f"sqlite:///{tmp_path}/index.db"
    command = [sys.executable, "-m", "koog_cli", "index", office.company(tmp_path / "co")]
    output = subprocess.check_output([*command, "--store", url], text=True)
    assert "Check co/Pump manual.PDF: no text on page 3" in output
    assert "8 indexed, 0 unchanged, 0 removed, 0 skipped" in output
    async with EmbeddingStorage("local:all-minilm-l6-v2", store=url) as storage:
        for question, place in [
            ("Is frost damage covered by the guarantee?", {"page": 2}),
            ("What does the spare SP-741 cost?", {"page": 5}),
            ("Who looks after the depot in Tromsø?", {"sheet": "Depots"}),
            ("Is there a risk of flooding?", {"slide": 3}),
            ("How many days off do I get?", {"heading": "Staff > Leave"}),
            ("How much is invoice K-77?", {"source": "co/invoices.csv"}),
            ("Where do I leave my bike?", {"source": "co/parking.txt"}),
        ]:
            [best] = await storage.search(question, 1, mode="hybrid")
            assert place.items() <= best.document.metadata.items(), question


INDEX = """
import asyncio, sys
from koog_rag import *
def progress(at):
    if at.done == 40: print(flush=True)
storage = EmbeddingStorage(MockEmbedder(), store=sys.argv[1])
asyncio.run(index_folder(storage, sys.argv[2], progress=progress))
"""


async def test_killed_indexing_leaves_a_usable_index(tmp_path):
    url, folder = f"sqlite:///{tmp_path}/index.db", tmp_path / "notes"
    folder.mkdir()
    for number in range(600):
        (folder / f"{number}.md").write_text("# Title\nSome words.\n" * 25)
    with subprocess.Popen(
        [sys.executable, "-c", INDEX, url, folder], stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        time.sleep(0.01)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    async with EmbeddingStorage(MockEmbedder(), store=url) as storage:
        files, torn = divmod(await storage.size(), 25)
        assert 0 < files < 600 and not torn
        assert len(await storage.search("words", mode="hybrid")) == 10
        report = await index_folder(storage, folder)
        assert (len(report.unchanged), await storage.size()) == (files, 600 * 25)
