import pytest

from koog import Attachment, Message, Prompt, default_host
from koog.errors import ModelUnavailable
from koog.llm import resolve_model
from koog_anthropic import anthropic_models
from koog_deepseek import deepseek_models
from koog_google import google_models
from koog_mistral import mistral_models
from koog_openai import openai_models
from support.openai_wire import HELLO, client_for, completion
from support.wire import Reply

LISTS = {
    "openai": openai_models,
    "anthropic": anthropic_models,
    "google": google_models,
    "deepseek": deepseek_models,
    "mistral": mistral_models,
}


@pytest.mark.parametrize("provider", LISTS)
def test_a_catalogue_can_be_listed_without_a_client(provider):
    LISTS[provider]().clear()  # each caller gets a list of its own
    models = LISTS[provider]()
    assert {model.provider.id for model in models} == {provider}
    assert models == list(default_host().create("clients", provider).catalogue.values())


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("openai:gpt-5.4-mini", 272_000),
        ("azure:gpt-6-luna", 922_000),
        ("openrouter:openai/gpt-6-luna", 922_000),
        ("mistral:mistral-small-latest", 262_144),
    ],
)
def test_a_window_is_the_input_that_the_model_takes(name, window):
    assert resolve_model(name)[1].context_length == window


@pytest.mark.parametrize("id", ["deepseek-flash", "deepseek-v4-flash"])
async def test_deepseek_flash_is_sent_an_image(wire, id):
    wire.add(completion())
    client = client_for(wire, "deepseek")
    await client.execute(Prompt([Message.user(Attachment("image/png", b"png"))]), client.model(id))
    assert wire.requests[0].json["messages"][0]["content"][0]["type"] == "image_url"


@pytest.mark.parametrize(
    ("name", "refused", "taken"),
    [
        ("anthropic:claude-opus-7", "tool_choice", "thinking"),
        ("anthropic:claude-opus-4-9-20270101", "temperature", "tool_choice"),
        ("openai:gpt-7.1-luna", "temperature", "audio"),
        ("google:gemini-3.9-flash", "multiple_choices", "thinking"),
        ("google:gemini-embedding-3", "completion", "embed"),
    ],
)
def test_a_newer_id_has_its_familys_rules_and_unknown_limits(name, refused, taken):
    _, model = resolve_model(name)
    assert (model.supports(refused), model.supports(taken)) == (False, True)
    assert (str(model), model.context_length, model.shutdown) == (name, None, None)


@pytest.mark.parametrize("name", ["azure:gpt-35-turbo", "openai:gpt-4", "anthropic:claude-opus-2"])
def test_an_older_id_is_unknown(name):
    assert resolve_model(name)[1].capabilities is None


async def test_a_gateway_gets_a_newer_id_through_chat_completions(wire):
    wire.add(completion())
    client = client_for(wire)
    await client.execute(HELLO, client.model("gpt-7.1-luna"))
    assert wire.requests[0].path == "/chat/completions"


async def test_a_retired_model_warns_once_and_its_error_names_the_successor(wire, recwarn):
    wire.add(completion(), Reply({"error": {"message": "The model does not exist."}}, 404))
    client = client_for(wire)
    model = client.model("gpt-5-mini-2025-08-07")
    with pytest.warns(FutureWarning, match=r"on 2026-12-11\. Move to openai:gpt-5\.4-mini"):
        await client.execute(HELLO, model)
    with pytest.raises(ModelUnavailable, match="Its successor is openai:gpt-5.4-mini"):
        await client.execute(HELLO, model)
    assert not recwarn
