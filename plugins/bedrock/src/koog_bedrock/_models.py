"""What follows from a model's id: its entry, and the API that serves it."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

import attrs

from koog import LLMCapability, LLModel, LLMProvider
from koog.provider import Catalogue
from koog_anthropic import anthropic_models
from koog_openai import openai_models

Api = Literal["converse", "messages", "responses"]

BEDROCK = LLMProvider("bedrock", "Amazon Bedrock")

_OWN = Catalogue(BEDROCK, Path(__file__).with_name("models.toml"))
_PROFILE = re.compile(r"^(arn:.*/)?((us|us-gov|eu|apac|jp|au|ca|in|global)\.)?")
_REVISION = re.compile(r"(-v\d+(:\d+)?|-\d+:\d+)$")
_SCHEMAS = {LLMCapability.SCHEMA_JSON_BASIC, LLMCapability.SCHEMA_JSON_STANDARD}
_CLAUDE_WITHOUT_SCHEMAS = "anthropic.claude-opus-4-1", "anthropic.claude-fable-5"


def name_of(id: str) -> str:
    """Return `amazon.nova-pro-v1:0` for that model, or for an inference profile named after it."""
    return _PROFILE.sub("", id, count=1)


def api_for(id: str) -> Api:
    """Claude and GPT are served in their makers' formats, under ids with no region or revision."""
    if _REVISION.search(id):
        return "converse"
    if id.startswith("anthropic."):
        return "messages"
    return "responses" if id.startswith("openai.") else "converse"


@cache
def catalogue() -> Catalogue:
    models = dict(_OWN)
    for model in anthropic_models():
        if model.shutdown is None:
            models[f"anthropic.{model.id}"] = find_model(f"anthropic.{model.id}")
    return Catalogue(BEDROCK, models)


def find_model(id: str) -> LLModel:
    name = name_of(id)
    maker, _, makers_id = _REVISION.sub("", name).partition(".")
    model = _OWN.find(name)
    if model.capabilities is None and maker in ("anthropic", "openai"):
        model = _catalogue_of(maker).find(makers_id)
    capabilities = set(model.capabilities or _assumed(name))
    if name.startswith(_CLAUDE_WITHOUT_SCHEMAS):
        capabilities -= _SCHEMAS
    # AWS retires models on days of its own.
    return attrs.evolve(
        model, provider=BEDROCK, id=id, capabilities=capabilities, shutdown=None, successor=None
    )


@cache
def _catalogue_of(maker: str) -> Catalogue:
    models = anthropic_models() if maker == "anthropic" else openai_models()
    return Catalogue(BEDROCK, {model.id: model for model in models})


def _assumed(name: str) -> set[str]:
    """Most models refuse a schema. Without one, `output=` states it in words, which all take."""
    return {LLMCapability.EMBED} if "embed" in name else {*LLMCapability} - _SCHEMAS
