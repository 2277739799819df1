import pytest

from koog import default_host
from koog_deepseek import deepseek_models
from koog_google import google_models
from koog_mistral import mistral_models
from koog_openai import openai_models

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
