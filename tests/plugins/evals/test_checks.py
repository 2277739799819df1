"""Reading cases, and each kind of check."""

import json
from dataclasses import dataclass

import pytest

from koog import ConfigError, Interceptor, Message, TurnResult, Usage
from koog.errors import ProviderUnavailable
from koog.journal import MemoryStore
from koog_evals import EvaluationError, evaluate, load_cases
from koog_testing import MockClient, call
from support.evaluating import PRICES, paid, problems, refunder, saying, till

GOOD = '{"input": "Capital of Norway?", "contains": "Oslo"}'
ANY_REFUND = [{"tool": "refund", "result": "paid"}]


@dataclass
class City:
    name: str
    people: int


async def own_async(outcome):
    assert outcome.steps == 2, "two steps"


@pytest.mark.parametrize(
    ("good", "bad", "problem"),
    [
        ({"contains": ["till", "PAID"]}, {"contains": ["till", "x"]}, 'does not contain "x"'),
        ({"not_contains": "sorry"}, {"not_contains": "Paid"}, 'contains "Paid"'),
        ({"equals": "the till  says: paid\n"}, {"equals": "paid"}, 'is not "paid"'),
        ({"matches": "^The .*d$"}, {"matches": "^the"}, "does not match"),
        ({"calls": "refund"}, {"calls": []}, 'called refund {"order": 1}, which it must not'),
        (
            {"calls": [{"tool": "refund", "arguments": {"order": 1.0}}]},
            {"calls": [{"tool": "refund", "arguments": {"order": True}}]},
            'did not call refund {"order": true}',
        ),
        (
            {"not_calls": {"tool": "refund", "arguments": {"order": 2}}},
            {"not_calls": ["refund"]},
            "which it must not",
        ),
        ({"max_steps": 2.0}, {"max_steps": 1}, "took 2 steps"),
        ({"max_cost": 0.02}, {"max_cost": 0.019}, "cost $0.020000"),
        ({"check": lambda o: o.calls[0].tool == "refund"}, {"check": lambda o: False}, "failed"),
        ({"check": own_async}, {"check": "operator:not_"}, "The check not_ failed."),
    ],
)
async def test_each_check_passes_and_fails(good, bad, problem):
    cases = [{"input": "Refund 1", "tools": ANY_REFUND, **checks} for checks in (good, bad)]
    report = await evaluate(cases, saying(refunder, tools=[till()[0]]), prices=PRICES)
    assert [each.status for each in report.results] == ["passed", "failed"]
    assert problem in problems(report)[0]
    with pytest.raises(AssertionError, match="FAILED 2. Refund 1"):
        report.assert_passed()


async def test_typed_values():
    agent = saying(lambda request: '{"name": "Oslo", "people": 7}')
    cases = [
        {"output": City, "value": {"name": "Oslo"}, "check": lambda o: o.output.people == 7},
        {"value": {"people": 7}},
        {"output": {"type": "object"}, "value": {"people": 8}},
        {"output": {"type": "array"}, "value": []},
        {"value": None},
    ]
    report = await evaluate([{"input": "Which?", **each} for each in cases], agent)
    assert [each.status for each in report.results] == ["passed"] * 2 + ["failed"] * 3
    report = await evaluate([{"input": "Which?", "value": 1}], saying("No idea."))
    assert problems(report) == ["The answer holds no JSON value."]


async def test_turns_share_a_conversation_and_have_checks_of_their_own():
    agent = saying(lambda request: " ".join(each.text for each in request.messages[::2]))
    turns = ["a", {"input": "b", "equals": "a b", "max_steps": 1}, {"input": "c", "contains": "x"}]
    report = await evaluate([{"turns": turns, "equals": "a b c", "max_steps": 2}], agent)
    assert problems(report) == [
        'Turn 3: The answer does not contain "x".',
        "It took 3 steps, and may take 2.",
    ]


async def test_a_turn_that_an_interceptor_answers_has_no_calls_of_another():
    class Gate(Interceptor):
        async def run(self, request, proceed):
            if request.input.text == "Hi":
                return TurnResult(Message.assistant("No."), (), Usage(), "", "No.")
            return await proceed(request)

    turns = [{"input": "Hi", "calls": []}, {"input": "Refund 1", "calls": "refund"}]
    agent = saying(refunder, tools=[till()[0]], interceptors=[Gate()])
    (await evaluate([{"turns": turns, "tools": ANY_REFUND}], agent)).assert_passed()


async def test_a_call_with_bad_arguments_is_not_made_but_was_asked_for():
    case = {"input": "Go", "tools": ANY_REFUND, "calls": "refund", "not_calls": "refund"}
    report = await evaluate([case], saying(call("refund", order="x"), "Oh.", tools=[till()[0]]))
    assert [each[:15] for each in problems(report)] == ["It did not call", "It called refun"]


async def test_a_judge_sees_the_conversation_and_is_asked_only_when_it_matters():
    def verdict(request):
        is_polite = "Please" in request.messages[-1].text
        return paid(json.dumps({"reason": "It is curt.", "passed": is_polite}))

    judge = MockClient(verdict)
    cases = [
        {"input": "Please", "judge": "Is polite.", "reference": "Gladly."},
        {"input": "No", "judge": "Is polite."},
        {"input": "No", "judge": "Is polite.", "contains": "x"},
    ]
    agent = saying(lambda request: request.messages[-1].text)
    report = await evaluate(cases, agent, judge=agent.replace(client=judge), prices=PRICES)
    assert problems(report)[0] == "The judge failed it: It is curt."
    assert [each.status for each in report.results] == ["passed", "failed", "failed"]
    assert [float(each.judge_cost.total) for each in report.results] == [0.01, 0.01, 0]
    asked = " ".join(each.messages[-1].text for each in judge.requests)
    assert "Is polite." in asked and '"reference": "Gladly."' in asked


@pytest.mark.parametrize("failure", ["I cannot say.", ProviderUnavailable("It is down.")])
async def test_a_judge_that_fails_gives_no_score_and_is_asked_again(failure):
    agent = saying("Hello.")
    options = {"cases": [{"input": "Hi", "judge": "Is polite."}], "store": MemoryStore()}
    report = await evaluate(agent=agent, judge=saying(lambda request: failure), **options)
    assert report.status == "error" and "The judge gave no verdict" in problems(report)[0]
    with pytest.raises(EvaluationError):
        report.assert_passed()
    judge = saying('{"reason": "Fine.", "passed": true}')
    (await evaluate(agent=agent, judge=judge, **options)).assert_passed()


@pytest.mark.parametrize("check", [lambda outcome: {}["secret"], lambda outcome: "no"])
async def test_a_broken_check_gives_no_score(check):
    report = await evaluate([{"input": "Hi", "check": check}], saying("Hello."))
    assert report.status == "error" and "secret" not in str(report)


async def test_a_cost_that_is_unknown_is_not_within_the_limit():
    report = await evaluate([{"input": "Hi", "max_cost": 1}], saying("No usage."), prices=PRICES)
    assert report.status == "error"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"input": "a", "contians": "b"}', "Did you mean 'contains'?"),
        ('{"Input": "a", "contains": "b"}', "Did you mean 'input'?"),
        ('{"input": "a"}', "checks nothing"),
        ('{"input": "a", "contains": []}', "checks nothing"),
        ('{"input": "a", "contains": " "}', 'In "contains": The text is empty'),
        ('{"input": "a", "contains": 42}', "text in quotes"),
        ('{"input": "a", "contains": "b", "contains": "c"}', "is there twice"),
        ('{"input": "a", "contains": "b"},', "not JSON (Extra data at column 32)"),
        ('{"input": "a", "max_cost": NaN}', "NaN is no number"),
        ('{"input": "a", "max_steps": true}', "whole number"),
        ('{"input": "a", "matches": "("}', "no regular expression"),
        ('{"input": "a", "check": "no_such_module:f"}', "Cannot import"),
        ('{"input": "a", "output": {"type": "thing"}, "value": 1}', 'In "output"'),
        ('{"input": null, "contains": "b"}', 'In "input"'),
        ('{"contains": "b"}', 'either "input" or "turns"'),
        ('{"turns": ["a", {"input": "b", "equal": "c"}]}', "Turn 2: There is no key"),
        ('{"input": "a", "calls": [], "tools": [{"tool": "t"}]}', 'In "tools": Write each as'),
        ("[1]", "a case as a JSON object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    file = tmp_path / "cases.jsonl"
    file.write_text(f"{GOOD}\n\n{line}\n{line}\n")
    with pytest.raises(ConfigError) as caught:
        load_cases(file)
    third, fourth = str(caught.value).split("\n")
    assert "line 3: " in third and message in third and "line 4: " in fourth


def test_a_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "cases.jsonl"
    text = f'{GOOD}\r\n \r\n{{"input": "a\u2028b", "equals": "å"}}'
    file.write_bytes(text.encode("utf-8-sig"))
    assert [case.name for case in load_cases(file)] == ["Capital of Norway?", "a b"]
    file.write_bytes(text.encode("utf-16"))
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        load_cases(file)


def test_a_json_array_is_called_that(tmp_path):
    (tmp_path / "cases.json").write_text(f"[\n{GOOD},\n{GOOD}\n]")
    with pytest.raises(ConfigError, match="is a JSON array"):
        load_cases(tmp_path / "cases.json")


@pytest.mark.parametrize(
    ("checks", "options", "message"),
    [
        ({"not_calls": "refnud"}, {}, "Case 2: There is no tool \"refnud\". Did you mean 'refund'"),
        ({"judge": "Is polite."}, {}, "Case 2: It needs a judge"),
        ({"max_cost": 1}, {}, "Case 2: Its max_cost needs the price of mock:m"),
        ({"contains": "a"}, {"max_cost": 1}, "The cap on spending needs the price of mock:m"),
        ({"contains": "a"}, {"max_cost": float("nan")}, "max_cost"),
        ({"contains": "a"}, {"repeats": 0}, "repeats"),
        ({"contains": "a"}, {"allow": "refund"}, "allow"),
    ],
)
async def test_what_cannot_work_is_refused_before_anything_is_spent(checks, options, message):
    client = MockClient(["Oslo"])
    agent = saying("", tools=[till()[0]]).replace(client=client)
    with pytest.raises(ConfigError, match=message):
        await evaluate([json.loads(GOOD), {"input": "Hi", **checks}], agent, **options)
    assert not client.requests
