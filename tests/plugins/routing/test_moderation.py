import pytest

from koog import FINISH_NODE, START_NODE, AIAgent, AIAgentStrategy, Interceptor, RunPaused, tool
from koog.errors import UnsupportedError
from koog.llm import ModerationCategoryResult, ModerationResult
from koog_routing import ContentFlagged, Moderation
from koog_testing import MockClient, call


def moderated(script, seen):
    def judge(prompt):
        seen.append(prompt.messages[0].text)
        is_bad = "bad" in seen[-1]
        return ModerationResult(is_bad, {"hate": ModerationCategoryResult(is_bad, 0.5)})

    return MockClient(script, moderation=judge)


@pytest.mark.parametrize(("asked", "what"), [("bad words", "input"), ("hello", "reply")])
async def test_harm_is_refused_and_never_stored(asked, what):
    client = moderated(["fine", "a bad reply"], [])
    agent = AIAgent(client, model="mock:m", interceptors=[Moderation("mock:judge")])
    await agent.run("hi", session="s")
    with pytest.raises(ContentFlagged, match=rf"{what} \(hate\)"):
        await agent.run(asked, session="s")
    assert not any("bad" in message.text for message in (await agent.session("s")).messages)


async def test_a_resume_asks_for_no_verdict_twice():
    @tool(needs_approval=True)
    def pay() -> str:
        """Pay."""
        return "paid"

    client = moderated([["Paying.", call("pay")], "Paid."], seen := [])
    agent = AIAgent(client, model="mock:m", tools=[pay], interceptors=[Moderation("mock:judge")])
    with pytest.raises(RunPaused) as paused:
        await agent.run("go", session="s")
    await agent.resume("s", decisions={paused.value.pending[0].id: True})
    assert seen == ["go", "Paying.", "Paid."]


async def test_a_stored_verdict_never_covers_another_reply():
    class LosesTheFirstReply(Interceptor):
        async def model_call(self, request, proceed):
            if (reply := await proceed(request)).text == "fine":
                raise OSError("crash")
            return reply

    interceptors = [LosesTheFirstReply(), Moderation("mock:judge")]
    agent = AIAgent(moderated(["fine", "bad"], []), model="mock:m", interceptors=interceptors)
    with pytest.raises(OSError, match="crash"):
        await agent.run("go", session="s")
    with pytest.raises(ContentFlagged):
        await agent.resume("s")


async def test_no_verdict_is_not_a_safe_verdict():
    agent = AIAgent(MockClient(["ok"]), model="mock:m", interceptors=[Moderation("mock:judge")])
    with pytest.raises(UnsupportedError):
        await agent.run("go")


async def test_the_node_gives_a_verdict_or_blocks():
    def agent(**options):
        graph = AIAgentStrategy("check").node("check", "moderate", model="mock:judge", **options)
        graph.edge(START_NODE, "check").edge("check", FINISH_NODE)
        return AIAgent(moderated([], []), model="mock:m", strategy=graph)

    assert [await agent().run(text) for text in ("good", "bad")] == ["safe", "harmful"]
    assert await agent(block=True).run("good") == "good"
    with pytest.raises(ContentFlagged):
        await agent(block=True).run("bad")
