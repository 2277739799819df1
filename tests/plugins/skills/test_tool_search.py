import itertools

import pytest

from koog import AIAgent, ConfigError, Interceptor, LLMParams, RunPaused, default_host, tool
from koog.journal import MemoryStore
from koog_compaction import compact
from koog_skills import Skills, ToolSearch
from koog_strategies import AgentTool
from koog_testing import MockClient, call, crash_at_every_write
from support import stand_in

SERVICES = [
    "github",
    "jira",
    "slack",
    "stripe",
    "zendesk",
    "shopify",
    "notion",
    "asana",
    "linear",
    "hubspot",
]
THINGS = [
    "issue",
    "invoice",
    "message",
    "customer",
    "order",
    "page",
    "task",
    "comment",
    "label",
    "report",
]
VERBS = ["create", "delete", "update", "list", "archive"]


def act(id: str) -> str:
    return "done"


ACT = tool(act)
TOOLS = [
    ACT.replace(name=f"{service}_{verb}_{thing}", description=f"{verb} a {thing} in {service}.")
    for service, verb, thing in itertools.product(SERVICES, VERBS, THINGS)
]


def search(query):
    return call("search_tools", query=query)


def agent_with(client, *, tools=TOOLS, store=None, first=(), params=None, **options):
    interceptors = [*first, ToolSearch(**options)]
    return AIAgent(
        client, model="mock:m", tools=tools, store=store, params=params, interceptors=interceptors
    )


def offered(client, request=-1):
    return {each.name for each in client.requests[request].tools} - {"search_tools"}


async def test_with_500_tools_the_first_request_is_at_most_a_tenth_of_its_size(wire):
    wire.responder = stand_in.respond
    client = default_host().create("clients", "openai", base_url=f"{wire.url}/v1", api_key="none")
    sizes = []
    for interceptors in [], [ToolSearch()]:
        wire.requests.clear()
        agent = AIAgent(client, model="openai:gpt-5.4-mini", tools=TOOLS, interceptors=interceptors)
        async with client:
            await agent.run("Hello.")
        sizes.append(len(wire.requests[0].content))
    assert len(TOOLS) == 500
    assert sizes[1] <= sizes[0] / 10


async def test_a_search_makes_its_tools_callable():
    client = MockClient([search("creating Jira issues"), call("jira_create_issue", id="1"), "Ok."])
    found, done = (await agent_with(client).run_turn("Go.")).tool_results
    lines = found.output.splitlines()[1:]
    assert lines[0] == "- jira_create_issue: create a issue in jira."
    assert offered(client, 0) == set()
    assert offered(client, 1) == {line[2:].partition(":")[0] for line in lines}
    assert (len(lines), done.output) == (5, "done")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("weather forecast", "- getWeatherForecast"),
        ("天气", "- getWeatherForecast"),
        ("issue", "- issue:"),
        ('weather" OR (NEAR * -', "- getWeatherForecast"),
        ("xyzzy", "No tool matches"),
        ("?!", "No tool matches"),
        (" ", "Give a query"),
        (7, "Give a query"),
    ],
)
async def test_what_a_query_finds(query, first):
    more = [
        ACT.replace(name="getWeatherForecast", description="查询天气预报"),
        ACT.replace(name="issue", description="Hands out " + "many words " * 50),
    ]
    agent = agent_with(MockClient([search(query), "Ok."]), tools=[*TOOLS, *more])
    [result] = (await agent.run_turn("Go.")).tool_results
    assert result.output.removeprefix("You can call these tools now:\n").startswith(first)


async def test_what_was_found_outlasts_a_pause_a_restart_and_a_compaction_but_not_a_rewind():
    pay = ACT.replace(name="pay", description="Pay a bill.", needs_approval=True)
    client = MockClient([search("pay"), call("pay", id="1"), "Paid.", "Summary.", "Yes.", "No."])
    store = MemoryStore()

    def restarted():
        return agent_with(client, tools=[*TOOLS, pay], store=store)

    with pytest.raises(RunPaused) as paused:
        await restarted().run("Pay.", session="s")
    await restarted().resume("s", decisions={paused.value.pending[0].id: True})
    assert offered(client) == {"pay"}

    await compact(restarted(), "s")
    await restarted().run("Again?", session="s")
    assert not any(message.tool_calls for message in client.requests[-1].messages)
    assert offered(client) == {"pay"}

    await restarted().rewind("s", before=(await restarted().sessions.history("s"))[0].id)
    await restarted().run("Hello.", session="s")
    assert offered(client) == set()


async def test_a_crash_at_any_write_loses_nothing_that_was_found():
    def build(effects):
        def pay() -> str:
            effects("pay")
            return "paid"

        def model(request):
            results = request.messages[-1].tool_results
            if not results:
                return [search("pay"), search("github_create_task")]
            assert {"pay", "github_create_task"} <= {each.name for each in request.tools}
            return call("pay") if results[0].tool == "search_tools" else "Paid."

        return agent_with(MockClient(model), tools=[*TOOLS[:10], pay], limit=1, max_tools=5)

    assert await crash_at_every_write(build, "Pay.") > 4


async def test_a_call_to_a_tool_that_was_not_found_loads_it_and_does_not_run():
    guess = call("slack_list_message", id="1")
    turn = await agent_with(MockClient([guess, guess, "Ok."])).run_turn("Go.")
    assert "It is loaded now" in turn.tool_results[0].output
    assert turn.tool_results[1].output == "done"


async def test_the_tools_unused_for_longest_make_room():
    a, b, c = (each.name for each in TOOLS[:3])
    client = MockClient([search(a), search(b), call(a, id="1"), search(c), "Ok."])
    await agent_with(client, limit=1, max_tools=2).run("Go.")
    assert offered(client) == {a, c}


async def test_a_search_never_reveals_what_the_request_may_not_use():
    class NoStripe(Interceptor):
        async def model_call(self, request, proceed):
            tools = [each for each in request.tools if "stripe" not in each.name]
            return await proceed(request.replace(tools=tools))

    guess = call("stripe_create_invoice", id="1")
    client = MockClient([search("stripe create invoice"), guess, guess, "Ok."])
    found, *tries = (await agent_with(client, first=[NoStripe()]).run_turn("Go.")).tool_results
    assert "create_invoice" in found.output and "stripe" not in found.output
    assert all("not available" in each.output for each in tries)


async def test_some_tools_need_no_search(tmp_path):
    (tmp_path / "pdf").mkdir()
    (tmp_path / "pdf/SKILL.md").write_text("---\nname: pdf\ndescription: PDFs.\n---\n")
    client = MockClient(["Ok."])
    params = LLMParams(tool_choice="jira_list_task")
    tools = [TOOLS, Skills(tmp_path)]
    await agent_with(client, tools=tools, params=params, always="slack_*_page").run("Go.")
    pages = {f"slack_{verb}_page" for verb in VERBS}
    assert offered(client) == {"activate_skill", "read_skill_file", "jira_list_task", *pages}
    with pytest.raises(ConfigError, match="'slak_.*no such tool"):
        await agent_with(client, always=["slak_*"]).run("Go.")


async def test_a_sub_agent_with_few_tools_sees_them_all():
    inner = MockClient(["Ok."])
    child = AgentTool(AIAgent(inner, model="mock:m", tools=[act], name="child"))
    outer = MockClient([call("child", task="Go."), "Ok."])
    await agent_with(outer, tools=[*TOOLS, child], always="child").run("Go.")
    assert [each.name for each in inner.requests[0].tools] == ["act"]
