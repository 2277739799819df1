"""`--deps` names a function, in every command that runs an agent."""

import asyncio
import json
import sys

import pytest

from koog.journal import Sessions
from koog_sqlite import SQLiteStore

CODE = """
from dataclasses import dataclass

from koog import AIAgent, ToolContext, tool
from koog_testing import MockClient, call

@dataclass
class Deps:
    tenant: str

undone = []

@tool(needs_approval=True, undo=lambda arguments, result, context: undone.append(context.deps))
def pay(context: ToolContext[Deps]) -> str:
    return f"paid for {context.deps.tenant}"

def model(request):
    results = request.messages[-1].tool_results
    return results[0].output if results else call("pay")

def agent(host):
    return AIAgent(
        MockClient(model), model="mock:m", tools=[pay], deps_type=Deps, store="sqlite:///a.db"
    )

def greeter(host):
    client = MockClient(lambda request: request.messages[0].text)
    return AIAgent(client, model="mock:m", system_prompt=lambda deps: deps.tenant, deps_type=Deps)

async def deps(metadata):
    return Deps(metadata.get("tenant", "nobody"))

def strict(metadata):
    return Deps(metadata["tenant"])
"""
AGENT = "--agent tenants:agent --deps tenants:deps"


@pytest.fixture(autouse=True)
def module(tmp_path):
    (tmp_path / "tenants.py").write_text(CODE)
    yield
    sys.modules.pop("tenants", None)


def test_a_resume_and_an_undo_get_deps_from_the_sessions_metadata(koog):
    assert "--deps tenants:deps" in koog(f"run -s s {AGENT} Pay", status=3).output
    koog("sessions update s tenant=acme --store sqlite:///a.db")
    [pending] = json.loads(koog(f"resume s {AGENT} --json", status=3).stdout)["pending"]
    assert koog(f"resume s {AGENT} --approve {pending['id']}").stdout == "paid for acme\n"

    async def first_message():
        async with SQLiteStore("sqlite:///a.db") as store:
            return (await Sessions(store).history("s"))[0]

    koog(f"sessions rewind s {AGENT} --undo --before {asyncio.run(first_message()).id}")
    assert [each.tenant for each in sys.modules["tenants"].undone] == ["acme"]


def test_a_function_that_fails_is_named(koog):
    failed = koog("run --agent tenants:agent --deps tenants:strict Pay", status=1)
    assert "--deps raised KeyError: 'tenant'" in failed.output


@pytest.mark.parametrize(
    "command",
    [
        "run Pay",
        "supervise --once",
        "inspect --no-open",
        *[f"serve --protocol {name}" for name in ("http", "vercel", "a2a", "mcp", "acp")],
    ],
)
def test_a_command_that_lacks_deps_does_not_start(koog, command):
    assert "--deps module:function" in koog(f"{command} --agent tenants:agent", status=1).output


def test_each_case_of_an_evaluation_gets_its_own_deps(koog, tmp_path):
    cases = [{"input": "Hi", "metadata": {"tenant": name}, "equals": name} for name in "ab"]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    koog("eval cases.jsonl --agent tenants:greeter --deps tenants:strict")

    (tmp_path / "cases.jsonl").write_text('{"input": "Hi", "equals": "a"}')
    failed = koog("eval cases.jsonl --agent tenants:greeter --deps tenants:strict", status=2)
    assert "deps function failed" in failed.output
