"""A fact told in one process is recalled in another, for its owner alone."""

import json
import subprocess
import sys

import pytest

from support.postgres import PostgresServer

RUN = """
import sys
from koog import AIAgent
agent = AIAgent.from_file(sys.argv[1])
print(agent.run_sync(sys.argv[3], deps={"user": sys.argv[2]}))
"""


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/agent.db"
    else:
        with PostgresServer(fsync="off") as server:
            yield server.database()


def respond(request):
    """Note the town that a message names, and answer anything else with what was sent."""
    reply = sent = json.dumps(request.json["messages"])
    if "JSON Schema" in sent:
        town = sent.partition("I live in ")[2].partition(".")[0]
        reply = json.dumps({"facts": [{"concept": "location", "value": town}], "outdated": []})
    message = {"role": "assistant", "content": reply}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


def test_a_fact_outlives_its_process(url, wire, tmp_path):
    wire.responder = respond
    (tmp_path / "agent.toml").write_text(f"""
        model = "openai:some-model"
        client = {{ base_url = "{wire.url}", api_key = "key" }}
        store = "{url}"
        [[interceptors]]
        use = "memory"
        store = "{url}"
        owner_from = "user"
    """)

    def run(user, text):
        command = [sys.executable, "-c", RUN, tmp_path / "agent.toml", user, text]
        return subprocess.check_output(command, text=True)

    run("ada", "I live in Lyon.")
    assert "Lyon" not in run("bob", "I live in Quito.")
    assert "Lyon" in run("ada", "I live in Oslo.")
    seen = run("ada", "Where do I live?")
    assert [town in seen for town in ("Oslo", "Lyon", "Quito")] == [True, False, False]
