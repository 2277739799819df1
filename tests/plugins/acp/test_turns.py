"""What an editor sends and is shown."""

import asyncio
import base64
import json
import sys

import pytest
from acp import RequestError, schema

from koog import AIAgent, Attachment, ConfigError, Interceptor, Message, Role, TurnResult, Usage
from koog.errors import ProviderUnavailable
from koog.llm import Finish, TextDelta
from koog.prompt import Reasoning
from koog_acp import AcpServer
from koog_files import file_tools
from koog_shell import ExecuteShellCommandTool
from koog_testing import MockClient, call
from support.editor import until


def agent_of(*script, **options):
    return AIAgent(MockClient(script), model="mock:m", **options)


def add(a: int, b: int) -> int:
    """Add."""
    return a + b


async def test_a_turn_is_shown_once_and_again_when_loaded(serving, tmp_path):
    first = Message(Role.ASSISTANT, [Reasoning("Hmm."), "Adding. ", call("add", a=2, b=3)])
    agent = agent_of(first, "It is 5.", "It is 5.", tools=[add])
    async with serving(agent) as live:
        assert await live.send("2+3?") == "end_turn"
        assert await live.send("Sure?") == "end_turn"
    async with serving(agent) as later:
        [listed] = (await later.agent.list_sessions(cwd=str(tmp_path))).sessions
        await later.load(listed.session_id, tmp_path)

    assert (listed.session_id, listed.title) == (live.session, "2+3?")
    assert live.text("user_message_chunk") == ""
    assert later.text("user_message_chunk") == "2+3?Sure?"
    assert len(live.updates) > len(later.updates)  # word by word
    for editor in live, later:
        assert editor.text() == "Adding. It is 5.It is 5."
        assert editor.text("agent_thought_chunk") == "Hmm."
        [shown] = editor.calls
        assert (shown["status"], shown["rawInput"]) == ("completed", {"a": 2, "b": 3})
        assert shown["content"][0]["content"]["text"] == "```\n5\n```"


async def test_a_long_history_loads_in_order_and_resumes_in_silence(serving, tmp_path):
    agent = agent_of(*[f"{n} " for n in range(41)])
    for _ in range(40):
        await agent.run("Go.", session="acp-1", metadata={"acp:cwd": str(tmp_path)})
    async with serving(agent) as editor:
        await editor.load("acp-1", tmp_path)
        assert editor.text().split() == [str(n) for n in range(40)]
        editor.updates.clear()
        await editor.agent.resume_session(session_id="acp-1", cwd=str(tmp_path))
        await editor.send("Go.")
    assert editor.text() == "40 "


async def test_only_this_agents_editor_sessions_can_be_reached(serving, tmp_path):
    agent = agent_of("a", "b", "c")
    here = {"acp:cwd": str(tmp_path)}
    await agent.run("Hi.", session="acme/9", metadata=here)
    await agent.replace(name="other").run("Hi.", session="acp-other", metadata=here)
    await agent.run("Hi.", session="acp-far", metadata={"acp:cwd": "/far"})
    async with serving(agent) as editor:
        assert (await editor.agent.list_sessions(cwd=str(tmp_path))).sessions == []
        assert [x.cwd for x in (await editor.agent.list_sessions()).sessions] == ["/far"]
        for id in "acme/9", "acp-other", "acp-none":
            with pytest.raises(RequestError, match="no such session"):
                await editor.load(id, tmp_path)
            with pytest.raises(RequestError, match="no such session"):
                await editor.send("Hi.")
        with pytest.raises(RequestError, match="belongs to /far"):
            await editor.load("acp-far", tmp_path)
    assert editor.updates == []


async def test_attachments_reach_the_model_and_come_back(serving, tmp_path):
    agent = agent_of("Seen.")
    data = base64.b64encode(b"bytes").decode()
    pdf = schema.BlobResourceContents(
        uri="file:///a%20b.pdf", blob=data, mime_type="application/pdf"
    )
    async with serving(agent) as editor:
        await editor.send(
            schema.ImageContentBlock(data=data, mime_type="image/png"),
            schema.EmbeddedResourceContentBlock(resource=pdf),
            schema.EmbeddedResourceContentBlock(
                resource=schema.TextResourceContents(uri="file:///x.py", text="x = 1")
            ),
            schema.ResourceContentBlock(name="y.py", uri="file:///y.py"),
        )
        editor.updates.clear()
        await editor.load(editor.session, tmp_path)

    [sent, _] = await agent.sessions.history(editor.session)
    image = Attachment("image/png", b"bytes")
    assert sent.attachments == (image, Attachment("application/pdf", b"bytes", name="a b.pdf"))
    assert "file:///x.py]\nx = 1" in sent.text and "[y.py](file:///y.py)" in sent.text
    assert editor.updates[0]["content"] == {"type": "image", "data": data, "mimeType": "image/png"}
    assert editor.updates[1]["content"]["resource"]["blob"] == data


async def test_bad_requests_name_their_cause_and_harm_nothing(serving, tmp_path):
    async with serving(agent_of("Fine.", tools=file_tools("."))) as editor:
        with pytest.raises(RequestError, match="empty"):
            await editor.send(" ")
        with pytest.raises(RequestError, match="not base64"):
            await editor.send(schema.ImageContentBlock(data="é?", mime_type="image/png"))
        with pytest.raises(RequestError, match="absolute"):
            await editor.new("here")
        with pytest.raises(RequestError, match="Start it in the project's folder"):
            await editor.new(tmp_path.parent / "another")
        assert await editor.send("Hi.") == "end_turn"


async def test_file_and_shell_calls_have_kinds_locations_and_diffs(serving, tmp_path):
    (tmp_path / "a.py").write_text("x = 1\n")
    (tmp_path / "old.py").write_text("old\n")
    calls = [
        call("edit_file", path="a.py", old_text="1", new_text="2"),
        call("write_file", path="new.py", content="y\n"),
        call("write_file", path="old.py", content="new\n"),
        call("read_file", path="../outside"),
        call("read_file", path=7),
        call("execute_shell_command", command="echo '```'\ntrue"),
    ]
    tools = [*file_tools(".", writable=True, needs_approval=True), ExecuteShellCommandTool()]
    async with serving(agent_of(calls, "Done.", tools=tools), *["allow_once"] * 4) as editor:
        assert await editor.send("Go.") == "end_turn"

    edit, create, replace, outside, unfit, shell = editor.calls
    path = str(tmp_path / "a.py")
    assert (edit["kind"], edit["title"]) == ("edit", "Edit a.py")
    assert edit["locations"] == [{"path": path}]
    assert edit["content"][0] == {"type": "diff", "path": path, "oldText": "1", "newText": "2"}
    assert create["content"][0]["newText"] == "y\n" and "oldText" not in create["content"][0]
    assert [each["type"] for each in replace["content"]] == ["content"]  # it is no new file
    assert "-old\n+new" in editor.asked[2]["content"][0]["content"]["text"]
    for refused in outside, unfit:
        assert refused["status"] == "failed" and "locations" not in refused
    assert (shell["kind"], shell["title"]) == ("execute", "Run echo '```'\\ntrue")
    assert shell["content"][0]["content"]["text"].startswith("````\n")
    assert (tmp_path / "a.py").read_text() == "x = 2\n"


async def test_what_the_owner_hides_is_never_sent(serving, tmp_path):
    (tmp_path / "notes").write_text("a secret")
    write = call("write_file", path="secret", content="secret")
    script = [[call("read_file", path="notes"), write, call("add", a=2, b=3)]]
    script += [ProviderUnavailable("It quotes a secret.")]
    agent = agent_of(*script, tools=[*file_tools(".", writable=True, needs_approval=True), add])
    shown = {"show_arguments": ["read_file"], "show_results": "add"}
    async with serving(agent, "allow_once", **shown) as editor:
        with pytest.raises(RequestError, match="failed with ProviderUnavailable") as failure:
            await editor.send("Go.")
        read, _, added = editor.calls
        await editor.load(editor.session, tmp_path)

    assert "secret" not in json.dumps([editor.updates, editor.asked, str(failure.value)])
    assert read["rawInput"] == {"path": "notes"} and "rawInput" not in added
    assert "5" in added["content"][0]["content"]["text"]


async def test_a_failure_is_told_and_the_session_goes_on(serving):
    agent = agent_of(ProviderUnavailable("It is down."), ValueError("key=123"), "Back.")
    async with serving(agent) as editor:
        with pytest.raises(RequestError, match="It is down"):
            await editor.send("Hi.")
        with pytest.raises(RequestError, match="failed with ValueError") as failure:
            await editor.send("Hi.")
        assert await editor.send("Hi.") == "end_turn"
    assert "123" not in str(failure.value.to_error_obj())


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Message(Role.ASSISTANT, ["Cut"], "length"), "max_tokens"),
        (Message(Role.ASSISTANT, ["No."], "refusal"), "refusal"),
        (call("add", a=1, b=1), "max_turn_requests"),
    ],
)
async def test_stop_reasons(serving, reply, reason):
    async with serving(agent_of(reply, tools=[add], max_iterations=1)) as editor:
        assert await editor.send("Go.") == reason


async def test_stop_in_the_middle_of_a_reply(serving):
    class Stalling(MockClient):
        async def stream(self, prompt, model, tools=()):
            yield TextDelta("Half ")
            if prompt.messages[-1].text == "Go.":
                await asyncio.Event().wait()
            yield Finish("stop")

    async with serving(AIAgent(Stalling(), model="mock:m")) as editor:
        turn = asyncio.create_task(editor.send("Go."))
        await until(editor.text)
        with pytest.raises(RequestError, match="another prompt"):
            await editor.send("And this.")
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled"
        assert editor.text() == "Half "
        assert await editor.send("Again.") == "end_turn"
    assert editor.text() == "Half Half "


@pytest.mark.parametrize("ticks", [0, 2, 5, 10, 20])
async def test_a_stop_right_behind_its_prompt_is_not_missed(serving, ticks):
    async with serving(agent_of(lambda _: asyncio.Event().wait())) as editor:
        turn = asyncio.create_task(editor.send("Go."))
        for _ in range(ticks + 1):
            await asyncio.sleep(0)
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled"


async def test_an_interceptors_own_answer_is_shown(serving):
    class Gate(Interceptor):
        async def run(self, request, proceed):
            return TurnResult(Message.assistant("No."), (), Usage(), "", "No.")

    async with serving(agent_of(interceptors=[Gate()])) as editor:
        assert await editor.send("Hi.") == "end_turn"
    assert editor.text() == "No."


async def test_deps_come_from_the_sessions_folder(serving, tmp_path):
    agent = agent_of(lambda request: request.messages[0].text, system_prompt=lambda deps: deps)
    async with serving(agent, deps=lambda metadata: metadata["acp:cwd"]) as editor:
        await editor.send("Where?")
    assert editor.text() == str(tmp_path)


async def test_an_mcp_server_is_not_started_unless_the_owner_allows_it(serving, tmp_path):
    args = ["-c", "open('started', 'w')"]
    server = schema.McpServerStdio(name="notes", command=sys.executable, args=args, env=[])
    for allowed, is_started in (False, False), (["other"], False), (["notes"], True):
        async with serving(agent_of("Hi."), mcp_servers=allowed) as editor:
            await editor.new(tmp_path, [server])
            assert await editor.send("Hi.") == "end_turn"  # one that is down fails no run
        assert (tmp_path / "started").exists() is is_started
        assert editor.hello.agent_capabilities.mcp_capabilities.http is bool(allowed)


def test_mcp_servers_need_their_plugin(monkeypatch):
    monkeypatch.setitem(sys.modules, "koog_mcp", None)
    with pytest.raises(ConfigError, match=r"koog-acp\[mcp\]"):
        AcpServer(agent_of(), mcp_servers=True)


async def test_a_session_outlives_deps_that_cannot_connect(serving):
    failures = [ConnectionError("postgres://ann:key@db")]

    async def deps(metadata):
        if failures:
            raise failures.pop()

    async with serving(agent_of("Hi."), deps=deps) as editor:
        with pytest.raises(RequestError, match="failed with ConnectionError"):
            await editor.send("Hi.")
        assert await editor.send("Hi.") == "end_turn"
