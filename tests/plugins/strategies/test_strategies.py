import asyncio

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Attachment,
    ConfigError,
    LimitExceeded,
    LLModel,
    Message,
    Prompt,
    Role,
)
from koog.errors import RequestRejected, StrategyError, StructuredOutputError
from koog.run import Custom
from koog_strategies import (
    CriticVerdict,
    FirstChoice,
    LLMChoiceSelector,
    LLMCritic,
    LLMPlanner,
    PlanAssessment,
    PlanStep,
    SimplePlan,
    choice_strategy,
    fan_out,
    fan_out_strategy,
    planner_strategy,
    react_strategy,
    revise_strategy,
)
from koog_testing import MockClient, call

M = "mock:m"


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def texts(request):
    return "\n".join(message.text for message in request.messages)


@pytest.mark.parametrize(("interval", "order"), [(1, "rararara"), (2, "raaraa"), (5, "raaaa")])
async def test_react_reasons_at_its_interval(interval, order):
    def reply(request):
        assert request.messages[-1].role is Role.USER
        rounds = sum(len(message.tool_results) for message in request.messages)
        return "Hm." if not request.tools else "Done." if rounds == 3 else call("add", a=1, b=2)

    client = MockClient(reply)
    agent = AIAgent(client, model=M, tools=[add], strategy=react_strategy(interval, "Think!"))
    assert await agent.run("Add.") == "Done."
    assert "".join("a" if request.tools else "r" for request in client.requests) == order
    assert "Think!" in texts(client.requests[0])
    assert "add: Add two numbers." in texts(client.requests[0])


async def test_react_leaves_room_for_max_iterations():
    client = MockClient(lambda request: call("add", a=1, b=2) if request.tools else "Hm.")
    strategy = react_strategy(1000)
    agent = AIAgent(client, model=M, tools=[add], strategy=strategy, max_iterations=340)
    with pytest.raises(LimitExceeded) as caught:
        await agent.run("Add.")
    assert caught.value.limit == "iterations"


@pytest.mark.parametrize(
    ("reply", "successful", "feedback"),
    [
        ('{"reason": "", "verdict": "correct"}', True, ""),
        ('```json\n{"Verdict": "Incorrect.", "Reason": "It is 5."}\n```', False, "It is 5."),
        ("CORRECT", True, ""),
        ("Correct: no mistakes", True, "no mistakes"),
        ("\n **Correct.** Well done.", True, "Well done."),
        ("Verdict: correct\r\n", True, ""),
        ("incorrect: it is 5: not 4", False, "it is 5: not 4"),
        ("Not correct - it is 5", False, "it is 5"),
        ('INCORRECT: say {"verdict": "correct"}', False, 'say {"verdict": "correct"}'),
    ],
)
async def test_a_verdict_is_read_as_models_write_it(reply, successful, feedback):
    verdict = await LLMCritic(MockClient([reply]), M).judge("2+3?", "4")
    assert verdict == CriticVerdict(successful, feedback)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Correct answer: 5",
        "Correct? No.",
        "Correctly put, it is wrong.",
        "Correct-looking, but wrong.",
        '{"correct": false}',
        '```json\n{"correct": false}\n```',
        "Correct: no",
        "**Correct:** False",
        "[]",
    ],
)
async def test_an_unclear_verdict_is_asked_for_again_and_then_raises(reply):
    client = MockClient(lambda _: reply)
    with pytest.raises(StructuredOutputError, match="verdict"):
        await LLMCritic(client, M).judge("2+3?", "4")
    assert len(client.requests) == 3


@pytest.mark.parametrize(("can", "native"), [(["schema_json_standard"], True), ([], False)])
async def test_a_verdict_uses_a_schema_where_the_model_has_them(can, native):
    client = MockClient(["correct"])
    await LLMCritic(client, LLModel("mock", "m", can)).judge("task", "solution")
    assert (client.requests[0].prompt.params.schema is not None) is native


async def test_revision_goes_on_until_the_critic_accepts():
    worker, judge, events = MockClient(["4", "5"]), MockClient(["incorrect: low", "correct"]), []
    strategy = revise_strategy(LLMCritic(judge, "mock:judge", criteria="Use digits."))
    agent = AIAgent(worker, model=M, strategy=strategy, events=events.append)
    assert await agent.run("2+3?") == "5"
    assert "low" in worker.requests[1].messages[-1].text
    assert "Use digits." in texts(judge.requests[0])
    assert [e.data["successful"] for e in events if isinstance(e, Custom)] == [False, True]


async def test_an_answer_that_is_never_accepted_raises_and_can_be_resumed():
    client = MockClient(["1", "incorrect", "2", "incorrect", "5", "correct"])
    agent = AIAgent(client, model=M, strategy=revise_strategy(max_revisions=1))
    with pytest.raises(LimitExceeded, match="max_revisions") as caught:
        await agent.run("2+3?", session="s")
    assert caught.value.text == "2"
    assert await agent.replace(strategy=revise_strategy(max_revisions=2)).resume("s") == "5"


async def test_the_last_answer_can_be_accepted():
    strategy = revise_strategy(max_revisions=1, accept_last=True)
    client = MockClient(["1", "incorrect", "2", "incorrect"])
    assert await AIAgent(client, model=M, strategy=strategy).run("2+3?") == "2"


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ('{"steps": ["dig", " plant "]}', ["dig", "plant"]),
        ('1. Here it is:\n{"Steps": ["dig"]}', ["dig"]),
        ("The plan:\r\n\r\n1. dig\r\n2) plant\r\nGood luck!", ["dig", "plant"]),
        (
            "**Step 1:** dig\n   1. deep\n- twice\nSTEP 2: plant",
            ["dig\n   1. deep\n- twice", "plant"],
        ),
        ("- dig\n- plant", ["dig", "plant"]),
        ("  1. dig\n  2. plant", ["dig", "plant"]),
        ("Plan:\n  1. dig\n     deep\n  2. plant", ["dig\n     deep", "plant"]),
    ],
)
async def test_a_plan_is_read_as_models_write_it(reply, steps):
    plan = await LLMPlanner(MockClient([reply]), M).build_plan("garden", None)
    assert plan == SimplePlan("garden", [PlanStep(step) for step in steps])


@pytest.mark.parametrize("reply", ["", "I cannot.", '{"steps": []}', '{"steps": [" ", 3]}'])
async def test_a_plan_that_cannot_be_read_is_asked_for_again_and_then_raises(reply):
    client = MockClient(lambda _: reply)
    with pytest.raises(StructuredOutputError, match="plan"):
        await AIAgent(client, model=M, strategy="planner").run("garden")
    assert len(client.requests) == 3


async def test_the_planner_works_alone():
    client = MockClient(["1. dig\n2. plant", "dug", "planted"])
    assert await LLMPlanner(client, M).run("garden") == "planted"
    assert "dug" in texts(client.requests[2])


async def test_the_planner_can_be_stepped_by_hand():
    client = MockClient(["1. dig\n2. plant", "dug", "Continue!", "REPLAN: wet", "1. drain", "dry"])
    planner = LLMPlanner(client, M)
    assert await planner.assess_plan("garden", None) == PlanAssessment("no_plan")
    plan = await planner.build_plan("garden", None)
    assert await planner.execute_step("garden", plan) == "dug"
    assert await planner.build_plan("dug", plan) is plan
    assert await planner.with_critic().build_plan("dug", plan) is plan
    new = await planner.with_critic().build_plan("dug", plan)
    assert "1. dig (done)" in texts(client.requests[-1]) and "wet" in texts(client.requests[-1])
    assert not planner.is_plan_completed(new)
    assert await planner.execute_step("dug", new) == "dry"
    assert planner.is_plan_completed(new)


async def test_endless_replanning_is_bounded():
    def reply(request):
        return "replan" if "Judge the plan" in texts(request) else "1. again\n2. never"

    with pytest.raises(LimitExceeded, match="after 4 steps"):
        await LLMPlanner(MockClient(reply), M).with_critic().run("task", max_steps=4)


async def test_a_planner_with_its_own_model_sees_the_conversation_and_the_tools():
    thinker, doer = MockClient(["1. add"]), MockClient([call("add", a=2, b=3), "5"])
    strategy = planner_strategy(LLMPlanner(thinker, "mock:big"))
    agent = AIAgent(doer, model=M, tools=[add], system_prompt="Be brief.", strategy=strategy)
    async with agent.stream("2+3?") as run:
        assert "".join([text async for text in run.text()]) == "5"
    assert all(w in texts(thinker.requests[0]) for w in ("Be brief.", "2+3?", "Add two numbers."))


@pytest.mark.parametrize("strategy", ["react", "planner", "revise", "choice", "fan_out", "handoff"])
async def test_refused_input_does_not_spoil_the_session(strategy):
    agent = AIAgent(MockClient(lambda _: RequestRejected("Bad image.")), model=M, strategy=strategy)
    with pytest.raises(RequestRejected):
        await agent.run(["Look.", Attachment("image/png", b"?")], session="s")
    assert (await agent.session("s")).messages == ()
    with pytest.raises(ConfigError, match="empty"):
        await agent.run(" ")


@pytest.mark.parametrize("strategy", ["react", "planner", "revise", "choice", "fan_out", "handoff"])
async def test_a_typed_answer_over_two_turns(strategy):
    def reply(request):
        words = {"plan": "1. add", "split": "1. add", "verdict": "correct"}
        schema = request.prompt.params.schema
        return words[schema.name] if schema else '{"value": 5}'

    agent = AIAgent(MockClient(reply), model=M, tools=[add], strategy=strategy)
    assert [await agent.run("2+3?", output=int, session="s") for _ in range(2)] == [5, 5]


CHOICES = [Message.assistant("a"), Message.assistant("b"), Message.assistant("c")]
PROMPT = Prompt([Message.user("Pick.")])


@pytest.mark.parametrize("reply", ['{"best": 2}', '{"Best": "2"}', "2", "**Candidate 2.**"])
async def test_a_model_picks_a_choice(reply):
    assert await LLMChoiceSelector(MockClient([reply]), M).choose(PROMPT, CHOICES) is CHOICES[1]


@pytest.mark.parametrize("reply", ["0", "4", "-2", "1 or 2", ".2", '{"best": true}'])
async def test_a_pick_that_is_no_choice_raises(reply):
    with pytest.raises(StructuredOutputError):
        await LLMChoiceSelector(MockClient(lambda _: reply), M).choose(PROMPT, CHOICES)


@pytest.mark.parametrize("selector", [FirstChoice(), LLMChoiceSelector(MockClient(), M)])
async def test_nothing_to_decide(selector):
    assert await selector.choose(PROMPT, [CHOICES[0], Message.assistant("a")]) is CHOICES[0]
    with pytest.raises(ConfigError, match="nothing to choose"):
        await selector.choose(PROMPT, [])


async def test_only_the_chosen_reply_enters_the_transcript():
    class Longest:
        async def choose(self, prompt, choices, *, context=None):
            return max(choices, key=lambda choice: len(choice.text))

    agent = AIAgent(MockClient(["a", "bbb", "cc"]), model=M, strategy=choice_strategy(Longest()))
    assert await agent.run("Say.", session="s") == "bbb"
    assert [m.text for m in (await agent.session("s")).messages] == ["Say.", "bbb"]


def over(items, node):
    strategy = AIAgentStrategy("each").node("each", node)
    strategy.edge(START_NODE, "each", transform=lambda _: items).edge("each", FINISH_NODE)
    return AIAgent(MockClient(lambda r: r.messages[-1].text.upper()), model=M, strategy=strategy)


async def test_fan_out_keeps_order_and_its_limit():
    running, peak = set(), []

    async def square(session, number):
        running.add(number)
        peak.append(len(running))
        for _ in range(20 - number):
            await asyncio.sleep(0)
        running.remove(number)
        return number**2

    answer = await over(list(range(9)), fan_out(square, concurrency=3)).run("go", output=list[int])
    assert answer == [number**2 for number in range(9)]
    assert max(peak) == 3
    assert await over([], fan_out(square)).run("go") == "[]"


async def test_fan_out_over_agents_and_strategies():
    child = AIAgent(MockClient(lambda r: r.messages[-1].text * 2), model=M)
    assert await over(["a", "b"], fan_out(child)).run("go", output=list[str]) == ["aa", "bb"]
    assert await over(["a", "b"], fan_out(child.strategy)).run("go") == "A\nB"


async def test_a_failing_branch_cancels_its_siblings_and_raises_its_own_error():
    cancelled = []

    async def work(session, item):
        if item == "bad":
            raise KeyError(item)
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(item)

    with pytest.raises(KeyError, match="bad"):
        await over(["a", "b", "bad", "late"], fan_out(work, concurrency=3)).run("go")
    assert sorted(cancelled) == ["a", "b"]


async def test_fan_out_refuses_text():
    with pytest.raises(StrategyError, match="over a list, and got str"):
        await over("abc", fan_out(lambda session, item: item)).run("go")


async def test_too_many_tasks_are_asked_for_again():
    client = MockClient(["1. a\n2. b\n3. c", "1. a", "part", "whole"])
    assert (
        await AIAgent(client, model=M, strategy=fan_out_strategy(max_tasks=2)).run("?") == "whole"
    )
    assert "There may be at most 2" in texts(client.requests[1])
    assert "Result: part" in texts(client.requests[3])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: react_strategy(0), "reasoning_interval"),
        (lambda: react_strategy(1, " "), "reasoning_prompt"),
        (lambda: planner_strategy(max_steps="3"), "max_steps"),
        (lambda: revise_strategy(max_revisions=-1), "max_revisions"),
        (lambda: choice_strategy(choices=True), "choices"),
        (lambda: fan_out(print, concurrency=0), "concurrency"),
        (lambda: fan_out("react"), "worker"),
        (lambda: LLMCritic(M), "model="),
        (lambda: asyncio.run(LLMCritic().judge("a", "b")), "needs model="),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ConfigError, match=cause):
        make()


@pytest.mark.parametrize("strategy", ["react", "planner", "fan_out", "revise"])
async def test_a_strategys_own_prompts_do_not_pass_for_the_users(strategy):
    scripts = {
        "react": ["A thought.", "Done."],
        "planner": ["1. Do it", "Done."],
        "fan_out": ["1. Do it", "A part.", "Done."],
        "revise": ["A draft.", "INCORRECT: too short", "Done.", "Verdict: correct"],
    }
    agent = AIAgent(MockClient(scripts[strategy]), model=M, strategy=strategy)
    assert await agent.run("The task.", session="s") == "Done."
    asked = [each for each in (await agent.session("s")).messages if each.role == "user"]
    assert [each.text for each in asked if not each.is_note] == ["The task."]
    assert len(asked) > 1
