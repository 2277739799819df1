import pytest

from koog import Attachment, Message, Prompt, default_host
from koog.llm import resolve_model
from koog_deepseek import deepseek_models
from koog_google import google_models
from koog_mistral import mistral_models
from koog_openai import openai_models
from support.openai_wire import client_for, completion

LISTS = {
    "openai": openai_models,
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
