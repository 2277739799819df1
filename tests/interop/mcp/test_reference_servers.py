"""Our client uses the reference servers."""

import os
import secrets
import subprocess
from contextlib import contextmanager

import pytest

from koog import AIAgent
from koog_mcp import McpClient, McpError
from koog_testing import MockClient, call
from support.programs import free_port


async def results(source, *calls):
    agent = AIAgent(MockClient([list(calls), "done"]), model="mock:m", tools=source)
    await agent.run("go", session="s")
    return [r for message in (await agent.session("s")).messages for r in message.tool_results]


async def test_everything_on_stdio(npm):
    async with McpClient(command=npm("server-everything", "stdio")) as client:
        listed = {each["name"] for each in await client.list_tools()}
        offered = {each.name for each in await client.tools()}
        assert (len(listed), listed - offered) == (13, {"simulate-research-query"})  # a task
        total, wrong, image, weather, links = await results(
            client,
            call("get-sum", a=2, b=40),
            call("get-sum", a="two"),
            call("get-tiny-image"),
            call("get-structured-content", location="Chicago"),
            call("get-resource-links", count=2),
        )
        assert "42" in total.output and not total.is_error
        assert wrong.is_error and "number" in wrong.output
        assert image.attachments[0].data.startswith(b"\x89PNG")
        assert weather.output.count("temperature") == 1
        assert links.output.count("Resource demo://") == 2

        first = (await client.list_resources())[0]
        assert (await client.read_resource(first["uri"]))[0].startswith("#")
        (blob,) = [t for t in await client.list_resource_templates() if "blob" in t["uriTemplate"]]
        (file,) = await client.read_resource(blob["uriTemplate"].format(resourceId=1))
        assert file.data.startswith(b"Resource 1")
        assert "args-prompt" in [each["name"] for each in await client.list_prompts()]
        (message,) = await client.get_prompt("args-prompt", {"city": "Oslo"})
        assert message.role == "user" and "Oslo" in message.text
        with pytest.raises(McpError, match="not found") as caught:
            await client.get_prompt("absent")
        assert caught.value.code == -32602


@contextmanager
def everything(npm, transport, port):
    command, env = npm("server-everything", transport), {**os.environ, "PORT": str(port)}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        try:
            assert any(str(port) in line for line in process.stderr)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_everything_over_http_and_after_a_restart(npm, transport, path):
    port = free_port()
    async with McpClient(url=f"http://127.0.0.1:{port}/{path}", sse=path == "sse") as client:
        for word in "before", "after":
            with everything(npm, transport, port):
                (echo,) = await results(client, call("echo", message=word))
                assert echo.output == f"Echo: {word}"


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_everything_killed_inside_a_call_leaves_the_outcome_unknown(npm, transport, path):
    port = free_port()

    def kill_on_progress(event):
        if getattr(event, "label", None) == "progress":
            process.kill()

    model = MockClient([call("trigger-long-running-operation", duration=60, steps=600), "done"])
    client = McpClient(url=f"http://127.0.0.1:{port}/{path}", sse=path == "sse", timeout=60)
    with everything(npm, transport, port) as process:
        async with AIAgent(model, model="mock:m", tools=client, events=kill_on_progress) as agent:
            await agent.run("go")
    (result,) = model.requests[-1].messages[-1].tool_results
    assert result.outcome == "unknown" and "cut off" in result.output


async def test_filesystem(npm, tmp_path):
    (root := tmp_path / "root").mkdir()
    (tmp_path / "outside.txt").write_text("private")
    text = f"Grüße {secrets.token_hex()}\n" * 50_000
    async with McpClient(command=npm("server-filesystem", root)) as client:
        assert len(await client.tools()) == 14
        await results(client, call("write_file", path=str(root / "a.txt"), content=text))
        read, refused = await results(
            client,
            call("read_text_file", path=str(root / "a.txt")),
            call("read_text_file", path=str(tmp_path / "outside.txt")),
        )
    assert read.output == text == (root / "a.txt").read_text("utf-8")
    assert refused.is_error and "denied" in refused.output


async def test_a_server_that_exits_says_why(npm, tmp_path):
    async with McpClient(command=npm("server-filesystem", tmp_path / "absent")) as client:
        with pytest.raises(McpError, match=r"(?s)stderr ends:.*absent"):
            await client.tools()


async def test_everything_asks_for_a_form(npm):
    def fill(question, schema):
        return dict.fromkeys(schema["required"], "Ann")

    async with McpClient(command=npm("server-everything", "stdio"), elicit=fill) as client:
        (result,) = await results(client, call("trigger-elicitation-request"))
    assert "Ann" in result.output and not result.is_error
