import re

import attrs
import pytest

from koog import (
    AIAgent,
    ConfigError,
    Interceptor,
    Limits,
    LLModel,
    Message,
    RunPaused,
    ToolResult,
    tool,
)
from koog.journal import MemoryStore
from koog_compaction import Compaction, Paging, compact
from koog_testing import MockClient, call, crash_at_every_write

LOG = "".join(f"line {number:05}: née 🙂 all is well\n" for number in range(5000))


def logs() -> str:
    return LOG


def agent_with(script, *interceptors, tools=(logs,), model="mock:m", **settings):
    client = MockClient(script)
    interceptors = interceptors or [Paging()]
    return AIAgent(client, model=model, tools=tools, interceptors=interceptors, **settings), client


def last_result(request):
    return request.messages[-1].tool_results[0]


def read(**arguments):
    """Call `read_result` on the first result of the conversation."""

    def reply(request):
        first = next(m for m in request.messages if m.tool_results).tool_results[0]
        return call("read_result", **{"id": first.id, **arguments})

    return reply


def follow_the_notes(request):
    if not request.messages[-1].tool_results:
        return call("logs")
    note = re.search(r'id="(.+)" and start=(\d+)\. It can', last_result(request).output)
    return call("read_result", id=note[1], start=int(note[2])) if note else "done"


def text_read(request):
    """What the model was shown of the log, without the notes."""
    pages = [result.output for message in request.messages for result in message.tool_results]
    return "".join(re.sub(r"\A\[Characters .*\n|\n\[.*\]\Z", "", page) for page in pages)


async def test_the_model_can_read_a_result_to_its_end_which_is_stored_once():
    agent, client = agent_with(follow_the_notes)
    await agent.run("Read it all.", session="s")
    assert len(LOG) > Limits().tool_output
    assert text_read(client.requests[1]) == LOG[:20_000]
    assert text_read(client.requests[-1]) == LOG
    stored = await agent.sessions.export("s")
    assert stored.count("line 00001:") == stored.count("line 04999:") == 1


async def test_the_rest_can_be_read_after_a_pause_and_in_a_later_turn():
    tools = [logs, tool(lambda: "ok", name="ask", needs_approval=True)]
    store = MemoryStore()
    agent, _ = agent_with([call("logs"), call("ask")], tools=tools, store=store)
    with pytest.raises(RunPaused) as paused:
        await agent.run("Look.", session="s")
    script = [read(search="LINE 04321"), "done", read(start=len(LOG) - 12), "done"]
    other, client = agent_with(script, tools=tools, store=store)
    await other.resume("s", decisions={paused.value.pending[0].id: True})
    assert "line 04321: née 🙂 all is well" in last_result(client.requests[1]).output
    await other.run("And the end?", session="s")
    assert last_result(client.requests[3]).output.endswith("]\nall is well\n\n[That is the end.]")


async def test_a_crash_at_any_point_loses_no_page():
    def reply(request):
        answer = follow_the_notes(request)
        assert answer != "done" or text_read(request) == LOG
        return answer

    tools = [tool(logs, idempotent=True)]
    await crash_at_every_write(lambda _: agent_with(reply, Paging(70_000), tools=tools)[0], "Go.")


async def test_a_search_finds_every_match_a_page_at_a_time():
    def reply(request):
        if len(request.messages) == 3:
            return read(search="00: NÉE")(request)
        more = re.search(r"again with start=(\d+)", last_result(request).output)
        return read(search="00: NÉE", start=int(more[1]))(request) if more else "done"

    agent, client = agent_with([call("logs"), *[reply] * 20], Paging(4000))
    await agent.run("Find them.")
    pages = [last_result(request).output for request in client.requests[2:]]
    assert len(pages) > 2
    assert max(map(len, pages)) < 4500
    assert re.findall(r"(\d+)00: née", "".join(pages)) == [f"{n:03}" for n in range(50)]


@pytest.mark.parametrize(
    ("arguments", "is_error", "told"),
    [
        ({"id": "call_0"}, True, "no result with that id"),
        ({"start": 10**9}, True, f"only {len(LOG)} characters"),
        ({"start": -1}, True, "start"),
        ({"page": 2}, True, "page"),
        ({"search": "(a+)+$"}, False, "not in the result"),
    ],
)
async def test_a_read_that_gives_nothing_says_why(arguments, is_error, told):
    agent, client = agent_with([call("logs"), read(**arguments), "done"])
    await agent.run("Look.")
    result = last_result(client.requests[-1])
    assert result.is_error == is_error
    assert told in result.output


async def test_a_result_that_fits_a_page_is_sent_whole_whatever_it_holds():
    text = "[Characters 0 to 9 of x]\n" + "a" * 900
    tools = [tool(lambda: text, name="logs")]
    agent, client = agent_with([call("logs"), "done"], tools=tools, limits=Limits(tool_output=50))
    await agent.run("Look.")
    assert last_result(client.requests[-1]).output == text


async def test_a_small_window_has_smaller_pages():
    model = LLModel("mock", "small", context_length=4096)
    agent, client = agent_with([call("logs"), "done"], model=model)
    await agent.run("Look.")
    assert text_read(client.requests[-1]) == LOG[:4096]


async def test_the_tool_is_offered_once_and_only_beside_others():
    agent, client = agent_with(["done"], Paging(), Paging())
    await agent.run("Look.")
    assert [each.name for each in client.requests[0].tools] == ["logs", "read_result"]
    agent, client = agent_with(["done"], tools=[])
    await agent.run("Look.")
    assert client.requests[0].tools == ()


class Redact(Interceptor):
    async def model_call(self, request, proceed):
        def clean(message):
            parts = [
                attrs.evolve(part, output=part.output.replace("née", "…"))
                if isinstance(part, ToolResult)
                else part
                for part in message.parts
            ]
            return Message(message.role, parts)

        prompt = attrs.evolve(request.prompt, messages=map(clean, request.prompt.messages))
        return await proceed(request.replace(prompt=prompt))


async def test_what_another_interceptor_redacts_stays_redacted():
    agent, client = agent_with(follow_the_notes, Paging(), Redact())
    await agent.run("Look.")
    assert text_read(client.requests[-1]) == LOG.replace("née", "…")
    agent, client = agent_with(follow_the_notes, Redact(), Paging())
    await agent.run("Look.")
    assert "née" not in text_read(client.requests[-1])


async def test_compaction_counts_the_page_and_not_the_whole():
    agent, client = agent_with([call("logs"), "done"], Paging(4000), Compaction(window=5000))
    assert await agent.run("Look.") == "done"
    assert text_read(client.requests[-1]) == LOG[:4000]


async def test_a_result_that_was_summarised_is_said_to_be_gone():
    first = attrs.evolve(call("logs"), id="old")
    script = [first, "done", "A summary.", call("read_result", id="old"), "done"]
    agent, client = agent_with(script)
    await agent.run("Look.", session="s")
    await compact(agent, "s")
    await agent.run("Again.", session="s")
    assert "call its tool again" in last_result(client.requests[-1]).output


async def test_an_agent_file_names_it(tmp_path):
    path = tmp_path / "agent.toml"
    path.write_text('model = "mock:m"\n[[interceptors]]\nuse = "paging"\npage_size = 1500\n')
    client = MockClient([call("logs"), "done"])
    await AIAgent.from_file(path, client=client, tools=[logs]).run("Look.")
    assert text_read(client.requests[-1]) == LOG[:1500]


async def test_bad_settings_are_refused():
    with pytest.raises(ConfigError, match="page_size"):
        Paging(page_size=5)
    agent, _ = agent_with(["done"], tools=[tool(logs, name="read_result")])
    with pytest.raises(ConfigError, match="Rename it"):
        await agent.run("Look.")
