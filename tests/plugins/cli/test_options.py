"""Every plugin's options are checked from annotations, however they are given."""

import inspect
import json
import typing
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import httpx
import pytest

from koog import AIAgent, ConfigError, default_host
from koog_cli._agent import use
from koog_memory import InMemoryProvider, MemoryScope, MemorySubject
from koog_testing import MockClient

# the kind, the name, its other options, the option that is given as text, and what it must be
AS_TEXT = [
    ("node_kinds", "moderate", {}, "block", "false", "true or false"),
    ("node_kinds", "fan_out", {}, "concurrency", "2", "a whole number"),
    ("node_kinds", "recall_facts", {"store": "memory:"}, "limit", "5", "a whole number"),
    ("tools", "shell", {}, "needs_approval", "false", "true or false"),
    ("tools", "shell", {}, "timeout", "5", "a number above 0"),
    ("tools", "files", {}, "writable", "false", "true or false"),
    ("tools", "files", {}, "max_output", "500", "a whole number from 100"),
    ("tools", "mcp", {"url": "http://localhost/mcp"}, "sse", "false", "true or false"),
    ("tools", "a2a", {"url": "http://localhost/"}, "idempotent", "false", "true or false"),
    ("interceptors", "otel", {}, "content", "false", "true or false"),
    ("interceptors", "moderation", {}, "output", "false", "true or false"),
    ("interceptors", "compaction", {}, "threshold", "0.5", "a number"),
    ("strategies", "planner", {}, "critic", "false", "true or false"),
    ("strategies", "revise", {}, "max_revisions", "2", "a whole number from 0"),
]
PLACES = {
    "node_kinds": """[strategy]
name = "one"
edges = [{{ from = "start", to = "it" }}, {{ from = "it", to = "finish" }}]
[strategy.nodes.it]
kind = "{}"
""",
    "tools": '[[tools]]\nuse = "{}"\n',
    "interceptors": '[[interceptors]]\nuse = "{}"\n',
    "strategies": '[strategy]\nuse = "{}"\n',
}


def resolves(option, factory):
    holder = SimpleNamespace(__annotations__={option.name: option.annotation})
    try:
        typing.get_type_hints(holder, factory.__globals__)
    except NameError:
        return False
    return option.annotation is not option.empty


def test_every_installed_factorys_options_have_annotations_that_resolve():
    """The host lets anything through for an option whose annotation it cannot read."""
    host = default_host()
    registered = [each for each in host.registrations() if each.kind != "types"]
    assert {"moderate", "shell", "openai"} <= {each.name for each in registered}
    unreadable = []
    for each in registered:
        factory = inspect.unwrap(host.resolve(each.kind, each.name))
        _, *options = inspect.signature(factory).parameters.values()
        unreadable += [(each.name, it.name) for it in options if not resolves(it, factory)]
    assert unreadable == []


@pytest.mark.parametrize(("kind", "name", "others", "option", "text", "wanted"), AS_TEXT)
def test_text_for_a_flag_or_a_number_in_a_file_is_refused_by_name(
    koog, kind, name, others, option, text, wanted
):
    options = [f"{key} = {json.dumps(value)}" for key, value in {**others, option: text}.items()]
    table = PLACES[kind].format(name) + "\n".join(options)
    Path("agent.toml").write_text(f'model = "openai:gpt-5.4-mini"\n{table}')
    with pytest.raises(ConfigError, match=f"'{name}', {option} must be {wanted}.*not text"):
        AIAgent.from_file("agent.toml")


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--tool 'files writable=no'", "writable must be true or false"),
        ("--tool 'shell needs_approval=False'", "needs_approval must be true or false"),
        ("--tool 'shell timeout=5s'", "timeout must be a number above 0"),
        ("--tool 'files max_output=5'", "max_output must be a whole number from 100, not 5"),
    ],
)
def test_the_command_line_refuses_an_option_by_name(koog, flag, said):
    result = koog(f"run --model openai:gpt-5.4-mini {flag} hi", status=1)
    assert said in result.output


@pytest.mark.parametrize(("written", "can_write"), [("false", False), ("true", True)])
def test_the_command_line_converts_a_flag_and_a_number(koog, written, can_write):

    tools = use(default_host(), "tools", f"files writable={written} max_output=500")
    assert ("write_file" in [tool.name for tool in tools]) is can_write


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ('a=["ls"]', {"a": ["ls"]}),
        ("""a=["ls", 'git status', "x] y"] b=2""", {"a": ["ls", "git status", "x] y"], "b": 2}),
        ('a={ B = "1", C = ["2"] }  b="my docs"', {"a": {"B": "1", "C": ["2"]}, "b": "my docs"}),
        ("""a='["ls"]' 'b=["cat"]' c=[\\"pwd\\"]""", {"a": ["ls"], "b": ["cat"], "c": ["pwd"]}),
        ("a=[draft] b=my\\ docs c=#1", {"a": "[draft]", "b": "my docs", "c": "#1"}),
    ],
)
def test_a_list_or_a_table_keeps_its_quotes(written, options):
    host = SimpleNamespace(create=lambda kind, name, **given: given)
    assert use(host, "tools", f"name {written}") == options


def test_factories_take_objects_as_well_as_what_a_file_can_hold(tmp_path):
    create = default_host().create
    agent = AIAgent(MockClient([]), model="mock:m")
    model = agent.model

    def always(arguments):
        return True

    made = [
        create("tools", "shell", allow=iter(["ls"]), needs_approval=always, cwd=tmp_path),
        create("tools", "chat", sink=print, responder=input),
        create("tools", "mcp", command=["server"], allow={"a"}, needs_approval=always),
        create("tools", "a2a", url=httpx.URL("http://localhost/")),
        create("tools", "memory", store="memory:", owner=7, subject=MemorySubject.MACHINE),
        create("tools", "memory", store=InMemoryProvider(), owner=UUID(int=1), model=model),
        create("tools", "memory", store="memory:", owner=str, scope=MemoryScope.CROSS_PRODUCT),
        create("interceptors", "fallback", models=[model, (MockClient([]), "mock:m")]),
        *[create("interceptors", name, model=model) for name in ("moderation", "compaction")],
        *[create("strategies", name, model=model) for name in ("planner", "revise", "choice")],
    ]
    place = {"address": ip_address("127.0.0.1"), "allowed_hosts": "agent.example.com"}
    made += [create("protocols", name, agent=agent, **place) for name in ("http", "a2a", "mcp")]
    assert None not in made
