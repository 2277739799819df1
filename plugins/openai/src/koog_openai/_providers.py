"""The two providers of this plugin."""

import os
from typing import Any, Unpack
from urllib.parse import urlsplit

import attrs

from koog.llm import LLMClient, LLModel, LLMProvider, read_catalogue
from koog.provider import ClientOptions, factory_of
from koog_openai import _entra
from koog_openai._client import OpenAiCompatibleClient
from koog_openai._factory import Api, QuirkChanges, changed, client_factory
from koog_openai._quirks import Quirks

_PROVIDER = LLMProvider("openai", "OpenAI")
_CATALOGUE = os.path.join(os.path.dirname(__file__), "models.toml")
_OPENAI = Quirks(
    default_url="https://api.openai.com/v1",
    max_tokens_field="max_completion_tokens",
    schemas="strict",
    embedding_batch=2048,
    provider_tools={
        "web_search": {"type": "web_search"},
        "code_execution": {"type": "code_interpreter", "container": {"type": "auto"}},
    },
    provider_tools_api="responses",
)
_AZURE = attrs.evolve(
    _OPENAI,
    default_url=None,
    key_variables=("AZURE_OPENAI_API_KEY",),
    auth=lambda key: {"api-key": key},
    moderation=False,
)


def _azure_url(given: str | None) -> str | None:
    """The portal shows a resource's bare address. Its API is under `/openai/v1`."""
    url = given or os.environ.get("AZURE_BASE_URL") or os.environ.get("AZURE_OPENAI_ENDPOINT")
    try:
        parts = urlsplit(url.strip()) if isinstance(url, str) else None
    except ValueError:
        return url  # the first request says what is wrong with it
    if parts and parts.netloc and parts.path.strip("/") in ("", "openai"):
        return parts._replace(path="/openai/v1").geturl()
    return url


def _azure(
    *,
    api: Api = None,
    quirks: QuirkChanges = None,
    entra: Any = False,
    **options: Unpack[ClientOptions],
) -> LLMClient:
    options["base_url"] = _azure_url(options.get("base_url"))
    usual = attrs.evolve(_AZURE, error_rules=_entra.ERROR_RULES) if entra else _AZURE
    return OpenAiCompatibleClient(
        LLMProvider("azure", "Azure"),
        quirks=changed(usual, quirks),
        catalogue=_CATALOGUE,
        api=api,
        token=_entra.entra_token(entra, options["base_url"]) if entra else None,
        **options,
    )


def openai_models() -> list[LLModel]:
    """Return the models in OpenAI's catalogue. This needs no client and no key."""
    return list(read_catalogue(_PROVIDER, _CATALOGUE).values())


openai = client_factory(_PROVIDER, _OPENAI, _CATALOGUE)
azure = factory_of(_azure)
