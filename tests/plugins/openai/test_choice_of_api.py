"""Which API a request goes to. The transport is a mock, so no address here is contacted."""

import json

import httpx
import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import (
    ResponseCreateParams,
    ResponseCreateParamsBase,
)

from koog import Attachment, LLMParams, Message, Prompt, ToolDescriptor, default_host
from koog_openai import OpenAIParams
from support.openai_wire import HELLO, completion, response, said
from support.sdk_types import check

OPENAI = "https://api.openai.com/v1"
GATEWAY = "http://127.0.0.1/v1"
TOOLS = [ToolDescriptor("find")]
NEWER = ["gpt-5.4", "gpt-5.4-mini", "gpt-5.5", "gpt-5.5-2026-04-23", "gpt-7", "my-deployment"]


async def send(id, prompt=HELLO, tools=TOOLS, provider="openai", url=OPENAI, **options):
    """Return the last word of the request's path, and its body."""
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(200, json=completion() | response(said("ok")))

    options |= {"base_url": url, "api_key": "test", "transport": httpx.MockTransport(answer)}
    async with default_host().create("clients", provider, **options) as client:
        await client.execute(prompt, client.model(id), tools)
    return requests[0].url.path.rpartition("/")[2], json.loads(requests[0].content)


def asking(params):
    return Prompt(HELLO.messages, params)


@pytest.mark.parametrize("id", NEWER)
@pytest.mark.parametrize(
    ("provider", "url"),
    [
        ("openai", None),
        ("openai", "https://eu.api.openai.com/v1/"),
        ("openai", "https://shop.openai.azure.com/openai/v1"),
        ("azure", "https://shop.openai.azure.com"),
        ("azure", "https://shop.cognitiveservices.azure.com/"),
        ("azure", "https://shop.services.ai.azure.com/openai/v1"),
    ],
)
async def test_tools_with_reasoning_go_to_responses(provider, url, id, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    prompt = asking(OpenAIParams(reasoning_effort="low"))
    api, body = await send(id, prompt, provider=provider, url=url)
    assert (api, body["model"], body["reasoning"]) == ("responses", id, {"effort": "low"})
    check(body, ResponseCreateParams)


@pytest.mark.parametrize("id", [*NEWER, "gpt-5.5-pro-2026-04-23"])
@pytest.mark.parametrize(
    ("provider", "url"),
    [
        ("openai", GATEWAY),
        ("openai", "https://api.openai.com.example/v1"),
        ("azure", "https://gateway.example"),
        ("azure", "https://shop.openai.azure.com/openai/deployments/d?api-version=1"),
    ],
)
async def test_any_other_address_gets_chat_completions(provider, url, id):
    api, _ = await send(id, provider=provider, url=url)
    assert api == "completions"


@pytest.mark.parametrize(
    ("id", "expected"),
    [
        ("gpt-5.2", "completions"),
        ("gpt-5.2-2025-12-11", "completions"),
        ("gpt-4-turbo", "completions"),
        ("o3", "completions"),
        ("gpt-audio-9", "completions"),
        ("gpt-5-search-api", "completions"),
        ("gpt-5.2-pro-2025-12-11", "responses"),
        ("gpt-5.4-mini", "responses"),
    ],
)
async def test_the_model_decides_at_openai(id, expected):
    api, _ = await send(id)
    assert api == expected


async def test_the_option_overrides_the_choice():
    api, _ = await send("gpt-5.5", api="chat")
    assert api == "completions"


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_a_dated_snapshot_has_its_familys_entry(provider):
    client = default_host().create("clients", provider)
    family = client.model("gpt-5.4-mini")
    snapshot = client.model("gpt-5.4-mini-2026-03-17")
    assert snapshot.id == "gpt-5.4-mini-2026-03-17"
    assert snapshot.capabilities == family.capabilities is not None
    assert snapshot.context_length == family.context_length
    assert client.model("other-2026-03-17").capabilities is None


@pytest.mark.parametrize(
    "prompt",
    [
        asking(LLMParams(stop="x")),
        asking(LLMParams(speculation="x")),
        asking(OpenAIParams(seed=1)),
        Prompt([Message.user(Attachment("audio/wav", b"RIFF"))]),
    ],
)
async def test_what_only_chat_completions_has_still_goes_there(prompt):
    api, _ = await send("my-deployment", prompt)
    assert api == "completions"


async def test_every_field_that_only_chat_completions_has_reaches_an_api_that_takes_it():
    responses = ResponseCreateParamsBase.__annotations__.keys()
    for name in CompletionCreateParamsBase.__annotations__.keys() - responses - {"messages"}:
        extras = {name: {"format": "low"} if name == "audio" else "low"}
        api, body = await send("gpt-5.4", asking(LLMParams(additional_properties=extras)))
        if api == "responses":
            check(body, ResponseCreateParams)
        assert '"low"' in json.dumps(body), name


async def test_a_setting_gives_way_where_chat_completions_would_refuse_the_tools():
    with pytest.warns(UserWarning, match="seed=1 is not used"):
        api, _ = await send("gpt-5.5", asking(OpenAIParams(seed=1)))
    assert api == "responses"


async def test_several_choices_still_come_from_chat_completions():
    def answer(request):
        choices = completion()["choices"] * json.loads(request.content)["n"]
        return httpx.Response(200, json={"choices": choices})

    options = {"base_url": OPENAI, "api_key": "test", "transport": httpx.MockTransport(answer)}
    client = default_host().create("clients", "openai", **options)
    prompt = asking(LLMParams(number_of_choices=3))
    assert len(await client.execute_multiple(prompt, client.model("gpt-5.4-mini"), TOOLS)) == 3


@pytest.mark.parametrize(
    ("id", "asked", "sent"),
    [
        ("gpt-5.4-mini", "minimal", "low"),
        ("gpt-7", "minimal", "low"),
        ("gpt-6.3-astra", "none", "low"),
        ("gpt-5.5-pro", "low", "medium"),
    ],
)
async def test_an_effort_that_the_model_lacks_becomes_the_nearest(id, asked, sent):
    with pytest.warns(UserWarning, match=f"gets {sent} instead"):
        _, body = await send(id, asking(OpenAIParams(reasoning_effort=asked)))
    assert body["reasoning"] == {"effort": sent}


@pytest.mark.parametrize(("id", "effort"), [("gpt-5.2", "high"), ("gpt-6-luna", None)])
async def test_sampling_is_dropped_while_the_model_reasons(id, effort):
    params = OpenAIParams(reasoning_effort=effort, top_p=0.5, temperature=0.5)
    with pytest.warns(UserWarning, match="while it reasons") as caught:
        _, body = await send(id, asking(params))
    assert len(caught) == 2
    assert not body.keys() & {"top_p", "temperature"}


@pytest.mark.parametrize(("id", "effort"), [("gpt-5.4", None), ("gpt-6-luna", "none")])
async def test_sampling_is_sent_while_it_does_not(id, effort):
    _, body = await send(id, asking(OpenAIParams(reasoning_effort=effort, top_p=0.5)))
    assert body["top_p"] == 0.5
