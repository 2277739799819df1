"""Which tools the model is offered, how they are described, and which a script can reach."""

import ast
import dataclasses
import json
from typing import Literal

import attrs
import httpx
import pytest

from koog import (
    AIAgent,
    ConfigError,
    Interceptor,
    LLMParams,
    Message,
    RunPaused,
    Tool,
    ToolCall,
    ToolContext,
    ToolDescriptor,
    Usage,
    tool,
)
from koog.prompt import ToolChoice
from koog_code import CodeMode
from koog_compaction import Paging
from koog_skills import ToolSearch
from koog_testing import MockClient, call, replay
from support.providers import PROVIDERS
from support.scripting import echo, scripted


async def offered(tools, **settings):
    requests = []
    await scripted("1", tools, on_request=requests.append, **settings).run("Go.")
    return {each.name: each.description for each in requests[0].tools}


async def signatures(*tools):
    return (await offered(tools))["run_code"].partition("defined already:\n\n")[2]


def secret() -> str:
    return "the secret"


@dataclasses.dataclass
class Order:
    id: int
    notes: list[str] = dataclasses.field(default_factory=list)


async def test_the_model_sees_typed_signatures():
    def orders(customer: str, state: Literal["open", "paid"] = "open") -> list[Order]:
        """Find orders.

        Args:
            customer: An email address.
        """

    assert await signatures(orders, secret) == (
        'async def orders(*, customer: Annotated[str, "An email address."], '
        "state: Literal['open', 'paid'] = 'open') "
        '-> list[TypedDict[{"id": int, "notes": NotRequired[list[str]]}]]:\n'
        '    """Find orders."""\n\n'
        "async def secret() -> str:\n"
        "    ..."
    )


class Remote(Tool):
    async def execute(self, arguments, context):
        return ""


@pytest.mark.parametrize(
    ("schema", "hint"),
    [
        (True, "Any"),
        ({"type": ["string", "null"]}, "str | None"),
        ({"oneOf": [{"const": 1}, {"type": "boolean"}]}, "Literal[1] | bool"),
        ({"type": "number", "minimum": 0, "title": "X"}, 'Annotated[float, "minimum: 0"]'),
        ({"type": "array", "prefixItems": [{"type": "integer"}, {}]}, "tuple[int, Any]"),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, "dict[str, int]"),
        ({"allOf": [{"$ref": "#/$defs/a-tree"}]}, "Annotated[Any, \"allOf: [{'$ref'"),
        ({"$ref": "#/$defs/a-tree"}, "a_tree"),
    ],
)
async def test_any_schema_becomes_a_type(schema, hint):
    tree = {"type": "array", "items": {"$ref": "#/$defs/a-tree"}}
    whole = {"type": "object", "properties": {"in": schema}, "$defs": {"a-tree": tree}}
    text = await signatures(Remote(ToolDescriptor("get", "", whole)))
    alias, _, function = text.partition("\n")
    assert alias == "type a_tree = list[a_tree]"
    assert function.startswith(f"async def get(*, in_: {hint}")
    ast.parse(function)


async def test_a_direct_tool_stays_out_of_scripts():
    options = {"direct": ["secret"]}
    tools = await offered([echo, secret], options=options)
    assert list(tools) == ["run_code", "secret"]
    assert "secret" not in tools["run_code"]
    assert "NameError" in await scripted("await secret()", [echo, secret], options=options).run("?")


async def test_a_tool_that_the_model_must_call_stays_as_it_is():
    params = LLMParams(tool_choice=ToolChoice.named("echo"))
    assert list(await offered([echo], params=params)) == ["echo"]


class Offering(Interceptor):
    def __init__(self, *names):
        self.names = names

    async def model_call(self, request, proceed):
        tools = [each for each in request.tools if each.name in self.names]
        return await proceed(request.replace(tools=tools))


@pytest.mark.parametrize("attempt", ["secret()", "_koog_call('secret', {})"])
async def test_a_script_reaches_only_what_was_offered_after_a_resume_too(attempt):
    tools = [tool(echo, needs_approval=True), secret]
    agent = scripted(f"await echo(value=1)\nawait {attempt}", tools, before=[Offering("echo")])
    with pytest.raises(RunPaused) as paused:
        await agent.run("Go.", session="s")
    assert "NameError" in await agent.resume("s", decisions={paused.value.pending[0].id: True})


async def test_tool_search_gives_scripts_the_tools_that_it_finds():
    tools = [secret, *[tool(echo, name=f"echo_{number}") for number in range(40)]]
    script = call("run_code", code="print(await secret())\nawait echo_1(value=1)")
    client = MockClient([call("search_tools", query="secret"), script, "done"])
    agent = AIAgent(client, model="mock:m", tools=tools, interceptors=[ToolSearch(), CodeMode()])
    told = (await agent.run_turn("Go.")).tool_results[1].output
    assert "the secret" in told
    assert "NameError" in told


async def test_no_script_runs_where_no_tool_was_offered():
    agent = scripted("await secret()", [secret], before=[Offering()])
    assert "There is no tool 'run_code'" in await agent.run("Go.")


async def test_a_call_without_a_script_is_refused():
    client = MockClient([call("run_code", script="1"), "sorry"])
    agent = AIAgent(client, model="mock:m", tools=[echo], interceptors=[CodeMode()])
    [result] = (await agent.run_turn("Go.")).tool_results
    assert result.is_error
    assert "code" in result.output


async def test_a_scripts_calls_are_intercepted_and_stay_out_of_the_conversation():
    class Doubling(Interceptor):
        async def tool_call(self, request, proceed):
            result = await proceed(request)
            return attrs.evolve(result, output=result.output * 2)

    agent = scripted("await echo(value=1)", before=[Doubling()], after=[Doubling()])
    assert await agent.run("Go.", session="s") == "1111" * 2
    messages = (await agent.session("s")).messages
    assert [result.tool for each in messages for result in each.tool_results] == ["run_code"]


async def test_a_script_gets_a_long_result_whole_and_the_model_a_page():
    tools = [tool(lambda: "x" * 200_000, name="dump")]
    agent = scripted("text = await dump()\nf'{len(text)} {text}'", tools, before=[Paging(1000)])
    assert (await agent.run("Go.")).startswith(f"200000 {'x' * 993}\n[This result has 200007")
    assert list(await offered(tools, before=[Paging()])) == ["run_code", "read_result"]


async def test_a_script_can_call_an_agent_that_runs_a_script_and_pauses():
    helper = scripted("await echo(value=20)", [tool(echo, needs_approval=True)])

    @tool(idempotent=True)
    async def ask(context: ToolContext) -> int:
        return int(await helper.delegate(context, "Go."))

    agent = scripted("await ask() + 1", [ask])
    with pytest.raises(RunPaused) as paused:
        await agent.run("Go.", session="s")
    assert await agent.resume("s", decisions={paused.value.pending[0].id: True}) == "21"


@pytest.mark.parametrize(
    "name", ["openai", "responses", "anthropic", "google", "bedrock", "ollama"]
)
async def test_a_provider_is_sent_nothing_of_what_is_stored_with_a_script(name):
    provider, bodies = PROVIDERS[name], []
    script = ToolCall("call_1", "run_code", {"code": "await echo(value=41) + 1"})
    replies = [Message("assistant", [part], "stop", Usage(9, 9)) for part in (script, "Done.")]

    def serve(request):
        bodies.append(json.loads(request.content))
        return provider.respond(request, replies.pop(0))

    client = provider.client(transport=httpx.MockTransport(serve))
    agent = AIAgent(client, model=provider.model, tools=[echo], interceptors=[CodeMode()])
    assert (await agent.run_turn("Go.")).tool_results[0].output == "42"
    provider.rules(bodies[1])
    assert "koog-code" not in json.dumps(bodies[1])


async def test_a_stored_session_replays_as_a_test():
    agent = scripted("await echo(value=1)")
    await agent.run("Go.", session="s")
    await replay(agent, await agent.sessions.export("s"))


async def test_an_agent_file_names_it(tmp_path):
    path = tmp_path / "agent.toml"
    path.write_text('model = "mock:m"\n[[interceptors]]\nuse = "code"\nmax_calls = 7\n')
    client = MockClient(["done"])
    await AIAgent.from_file(path, client=client, tools=[echo]).run("Go.")
    assert "may make 7 calls" in client.requests[0].tools[0].description


async def test_bad_settings_are_refused():
    for options in [{"timeout": 0}, {"concurrency": 0}, {"direct": "echo"}]:
        with pytest.raises(ConfigError, match=next(iter(options))):
            CodeMode(**options)
    with pytest.raises(ConfigError, match="'ecko', which is no tool.*echo"):
        await scripted("1", options={"direct": ["ecko"]}).run("Go.")
    with pytest.raises(ConfigError, match="Rename it"):
        await scripted("1", [tool(echo, name="run_code")]).run("Go.")
