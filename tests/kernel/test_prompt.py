import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import Attachment, ConfigError, LLMParams, Message, PromptBuilder, Role, ToolCall, Usage
from koog.prompt import (
    Opaque,
    ProviderData,
    Reasoning,
    Text,
    ToolChoice,
    ToolOutcome,
    ToolResult,
    keep_last,
    pair_calls,
)
from support.crashing import assert_paired

texts, ids = st.text(), st.sampled_from("abc")
held = st.none() | st.builds(ProviderData, texts, st.dictionaries(texts, texts, max_size=2))
files = st.builds(Attachment, st.just("image/png"), st.binary(), name=st.none() | texts)
calls = st.builds(ToolCall, ids, texts, problem=st.none() | texts, provider_data=held)
results = st.builds(ToolResult, ids, texts, texts, st.sampled_from(ToolOutcome), st.lists(files))
words = st.builds(Text, texts, provider_data=held)
thoughts = st.builds(Reasoning, texts, provider_data=held) | st.builds(Opaque, provider_data=held)
usages = st.none() | st.builds(Usage, *[st.integers(0, 9)] * 5)
messages = st.builds(Message, st.just(Role.USER), st.lists(words | files | results, max_size=3))
messages |= st.builds(
    Message, st.just(Role.ASSISTANT), st.lists(words | thoughts | calls, max_size=3), usage=usages
)


@given(messages)
def test_a_message_survives_storage(message):
    assert Message.from_json(json.loads(json.dumps(message.to_json()))) == message


@given(st.lists(messages, max_size=8))
def test_any_conversation_can_be_paired(conversation):
    paired = pair_calls(conversation)
    assert_paired(paired)
    assert pair_calls(paired) == paired
    assert [c for m in paired for c in m.tool_calls] == [
        c for m in conversation for c in m.tool_calls
    ]


@pytest.mark.parametrize(
    ("limit", "kept"), [(0, 0), (1, 1), (2, 1), (3, 1), (4, 4), (5, 5), (6, 5)]
)
def test_trimming_keeps_calls_with_results_and_keeps_the_system_message(limit, kept):
    conversation = [
        Message.system("s"),
        Message.user("u"),
        Message.assistant(ToolCall("a", "t"), ToolCall("b", "t")),
        Message.tool_result(id="a", tool="t", output="1"),
        Message.tool_result(id="b", tool="t", output="2"),
        Message.assistant("done"),
    ]
    assert keep_last(conversation, limit) == [conversation[0], *conversation[6 - kept :]]


@pytest.mark.parametrize(
    ("raw", "arguments"),
    [("", {}), (None, {}), ("null", {}), ({"sku": "0042"}, {"sku": "0042"}), ('{"a":1}', {"a": 1})],
)
def test_arguments_come_in_several_shapes(raw, arguments):
    assert ToolCall.parse("a", "t", raw) == ToolCall("a", "t", arguments)


@pytest.mark.parametrize(
    "raw",
    ['{"text":"Dear', "[1]", "7", '{"a":NaN}', '{"a":1e999}', '{"a":' * 200 + "1" + "}" * 200],
)
def test_malformed_arguments_are_never_completed(raw):
    call = ToolCall.parse("a", "t", raw)
    assert call.arguments == {} and "not a valid JSON object" in call.problem


def test_provider_data_goes_only_to_its_issuer():
    part = Reasoning("", provider_data=ProviderData("anthropic", {"signature": "c2ln"}))
    assert part.data_for("anthropic") == {"signature": "c2ln"}
    assert part.data_for("google") is None


def test_a_message_is_encoded_once_for_each_key():
    message, seen = Message.user("hi"), []
    for key in "aab":
        message.encoded(key, seen.append)
    assert len(seen) == 2


def test_the_builder_keeps_order_and_prompts_do_not_change():
    params = LLMParams(temperature=0, tool_choice="required", stop="END")
    prompt = PromptBuilder().system("s").user("u").assistant("a").params(params).build()
    assert [m.text for m in prompt.append(Message.user("more")).messages] == ["s", "u", "a", "more"]
    assert len(prompt.messages) == 3
    assert (prompt.params.tool_choice, prompt.params.stop) == (ToolChoice.REQUIRED, ("END",))


def test_attachments_from_files(tmp_path):
    (tmp_path / "SCAN.PNG").write_bytes(b"png")
    found = Attachment.from_path(tmp_path / "SCAN.PNG")
    assert (found.kind, found.media_type, found.data) == ("image", "image/png", b"png")
    with pytest.raises(ConfigError, match="media_type="):
        Attachment.from_path(tmp_path / "scan")
    with pytest.raises(ConfigError, match="Cannot read"):
        Attachment.from_path(tmp_path / "gone.pdf")
