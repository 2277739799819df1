import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import (
    AIAgent,
    Attachment,
    LLMClient,
    LLModel,
    LLMParams,
    LLMProvider,
    Message,
    Prompt,
    RetryConfig,
    RetryingClient,
    RetryPattern,
    ToolCall,
    ToolDescriptor,
    Usage,
    errors,
)
from koog.llm import (
    Finish,
    ReasoningDelta,
    StreamAccumulator,
    TextDelta,
    ToolCallDelta,
    ToolNames,
    adapt_prompt,
    resolve_model,
)
from koog_testing import MockClient

MODEL, PROMPT = LLModel("mock", "m"), Prompt([Message.user("hi")])
DOWN = errors.ProviderUnavailable("down")


def accumulate(*chunks):
    accumulator = StreamAccumulator()
    for chunk in chunks:
        accumulator.push(chunk)
    return accumulator


def test_chunks_add_up_to_a_message():
    message = accumulate(
        ReasoningDelta("hm"),
        TextDelta("He"),
        Usage(5, 1),
        ToolCallDelta(0, "a", "t", '{"n"'),
        ToolCallDelta(1, "b", "u"),
        TextDelta("llo"),
        ToolCallDelta(0, arguments_delta=":1}"),
        Usage(5, 9),
        Finish("tool_calls"),
    ).to_completion()
    assert (message.text, message.parts[0].text, message.usage) == ("Hello", "hm", Usage(5, 9))
    assert message.tool_calls == (ToolCall("a", "t", {"n": 1}), ToolCall("b", "u"))


def test_the_accumulator_is_strict():
    for chunk in ToolCallDelta(1), ToolCallDelta(-1), Usage(-1):
        with pytest.raises(errors.ResponseError):
            accumulate(chunk)
    broken = accumulate(ToolCallDelta(0, "a", "t", "{"), Finish("stop"))
    with pytest.raises(errors.ResponseError, match="malformed"):
        broken.to_completion()
    assert broken.to_message().tool_calls[0].problem
    with pytest.raises(errors.ProviderUnavailable):
        accumulate(TextDelta("Your balance is 1")).to_message()


def retrying(inner, **config):
    waits = []

    async def wait(seconds):
        waits.append(seconds)

    return RetryingClient(inner, RetryConfig(**config), wait=wait, seed=1), waits


async def test_retries_back_off_and_honour_retry_after():
    limited = errors.RateLimitError("slow", retry_after=7)
    client, waits = retrying(MockClient([DOWN, DOWN, limited, "ok"]), max_attempts=4)
    assert (await client.execute(PROMPT, MODEL)).text == "ok"
    assert waits == [pytest.approx(1, rel=0.1), pytest.approx(2, rel=0.1), 7]


@pytest.mark.parametrize(
    ("script", "attempts"),
    [
        ([DOWN] * 9, 3),
        ([errors.RequestRejected("no")], 1),
        ([errors.RateLimitError("later", retry_after=3600)], 1),
        ([errors.ProviderError("Flaky 418"), errors.ProviderError("code 4180")], 2),
    ],
)
async def test_retries_end(script, attempts):
    client, _ = retrying(inner := MockClient(script), patterns=[RetryPattern(418)])
    with pytest.raises(errors.ProviderError):
        await client.execute(PROMPT, MODEL)
    assert len(inner.requests) == attempts


class Streams(LLMClient):
    provider = LLMProvider("mock")

    def __init__(self, *attempts):
        self.attempts = iter(attempts)

    async def execute(self, prompt, model, tools=()):
        raise AssertionError

    async def stream(self, prompt, model, tools=()):
        for chunk in next(self.attempts):
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk


async def test_a_stream_is_retried_only_until_it_delivers():
    hello = [TextDelta("Hello"), Finish("stop")]
    client, _ = retrying(Streams([Usage(3), DOWN], hello, [TextDelta("Hel"), DOWN], hello))
    agent, heard = AIAgent(client, model=MODEL), []
    async with agent.stream("hi") as run:
        assert [text async for text in run.text()] == ["Hello"]
    with pytest.raises(errors.ProviderUnavailable):
        async with agent.stream("hi") as run:
            async for text in run.text():
                heard.append(text)
    assert heard == ["Hel"]


async def test_what_a_client_cannot_do_is_said():
    client = Streams()
    with pytest.raises(errors.UnsupportedError):
        await client.moderate(PROMPT, MODEL)
    many = Prompt(PROMPT.messages, LLMParams(number_of_choices=2))
    with pytest.warns(UserWarning, match="number_of_choices=2"):
        assert len(await LLMClient.execute_multiple(MockClient(["a"]), many, MODEL)) == 1


def test_only_the_first_colon_splits():
    assert resolve_model("mock:qwen3:8b", MockClient())[1] == LLModel("mock", "qwen3:8b")
    for bad in "gpt-5", "openai:", ":x":
        with pytest.raises(errors.ConfigError, match="provider:id"):
            resolve_model(bad)


@given(st.sets(st.text(min_size=1).filter(str.strip) | st.sampled_from(["crm.find", "crm_find"])))
def test_aliases_are_legal_distinct_and_reversible(names):
    aliases = {ToolNames.alias(name): name for name in names}
    table = ToolNames(map(ToolDescriptor, names))
    assert len(aliases) == len(names)
    for alias, name in aliases.items():
        assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", alias)
        assert table.restore(Message.assistant(ToolCall("a", alias))).tool_calls[0].tool == name


def test_a_model_is_never_silently_asked_for_less():
    plain, photo = LLModel("mock", "m", []), Message.user("see", Attachment("image/png", b"x"))
    for prompt, tools in (PROMPT, [ToolDescriptor("t")]), (Prompt([photo]), []):
        with pytest.raises(errors.UnsupportedError):
            adapt_prompt(prompt, plain, tools)
    later = Prompt(
        [photo, Message.assistant("a cat"), Message.user("so?")], LLMParams(temperature=0)
    )
    with pytest.warns(UserWarning, match="is not used") as caught:
        adapted = adapt_prompt(later, plain, [])
    assert len(caught) == 2 and adapted.params.temperature is None
    assert (
        "image/png is left out" in adapted.messages[0].text and not adapted.messages[0].attachments
    )
    assert adapt_prompt(later, MODEL, []) is later
