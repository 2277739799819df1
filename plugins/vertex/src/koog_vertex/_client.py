"""The client: Gemini and Claude keep their own formats, at Vertex AI's addresses."""

import os
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, Unpack
from urllib.parse import quote

import attrs
from google.auth.credentials import Credentials

from koog import LLModel, LLMProvider, Prompt, ToolDescriptor
from koog.errors import ConfigError, ModelUnavailable, ProviderError
from koog.llm import Endpoint
from koog.plugins import checked
from koog.provider import (
    Catalogue,
    ClientOptions,
    Credential,
    EmbeddingRoute,
    HttpClient,
    Route,
    factory_of,
)
from koog_anthropic import MessagesExchange, anthropic_models
from koog_google import GeminiExchange, google_models
from koog_vertex._auth import fetch_access
from koog_vertex._embeddings import embedding_route
from koog_vertex._errors import ERROR_RULES

_VERTEX = LLMProvider("vertex", "Vertex AI")


@checked
class VertexClient(HttpClient):
    """A client for Vertex AI. It does not retry; `"vertex:id"` gives one that does.

    Args:
        project: Overrides `GOOGLE_CLOUD_PROJECT`, and the credentials' own.
        location: Overrides `GOOGLE_CLOUD_LOCATION`. The default is `"global"`.
        credentials: google-auth's, in place of Application Default Credentials.
        **options: `api_key` is a Google Cloud API key, which only Gemini takes. `base_url` is an
            address such as a private endpoint's, without a path.
    """

    def __init__(
        self,
        *,
        project: str | None = None,
        location: str | None = None,
        credentials: Credentials | None = None,
        **options: Unpack[ClientOptions],
    ) -> None:
        self._project = (project or os.environ.get("GOOGLE_CLOUD_PROJECT", "")).strip()
        self._location = _location(location or os.environ.get("GOOGLE_CLOUD_LOCATION") or "global")
        key = options.get("api_key")
        if key is None and credentials is None:
            key = os.environ.get("VERTEX_API_KEY")
        options["api_key"] = (key or "").strip()
        self._access = (
            None if options["api_key"] else Credential(partial(fetch_access, credentials))
        )
        self._endpoint = Endpoint(
            _VERTEX.id,
            _address(self._location),
            auth=lambda key: {"x-goog-api-key": key},
            sign=self._sign,
            error_rules=ERROR_RULES,
            **options,
        )
        super().__init__(_VERTEX, self._endpoint, catalogue=_catalogue(), credential=self._access)

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        if not model.id.startswith("claude"):
            gemini = GeminiExchange(prompt, model, tools, stream=stream, issuer="vertex.gemini")
            method = "streamGenerateContent?alt=sse" if stream else "generateContent"
            path = await self._path("v1beta1", "google", model)
            return Route(self._endpoint, f"{path}:{method}", gemini)
        claude = MessagesExchange(
            prompt,
            model,
            tools,
            stream=stream,
            issuer="vertex.claude",
            provider_tools=["web_search"],
        )
        del claude.settings["model"]  # it is in the address
        claude.settings["anthropic_version"] = claude.version
        method = "streamRawPredict" if claude.is_streamed else "rawPredict"
        path = await self._path("v1", "anthropic", model)
        return Route(self._endpoint, f"{path}:{method}", claude)

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute:
        return embedding_route(self._endpoint, await self._path("v1beta1", "google", model), model)

    def advice(self, error: ProviderError, model: LLModel) -> str:
        if isinstance(error, ModelUnavailable):
            return (
                "Check the id, that the model is enabled in the project's Model Garden, and that "
                f"the location {self._location} has it; GOOGLE_CLOUD_LOCATION sets another."
            )
        if str(error).startswith("Cannot reach"):
            return f"Check that {self._location} is a location; GOOGLE_CLOUD_LOCATION sets another."
        return ""

    async def _sign(self, request: Any) -> None:
        if self._access:
            request.headers.update((await self._access.get()).headers)

    async def _path(self, version: str, publisher: str, model: LLModel) -> str:
        project: str | None = self._project
        if not project and self._access:
            project = (await self._access.get()).project
        if not project:
            if self._access:  # the user may yet run `gcloud config set project`
                self._access.forget()
            raise ConfigError(
                "Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT, or pass project=."
            )
        place = f"projects/{quote(project, safe=':')}/locations/{self._location}"
        return f"/{version}/{place}/publishers/{publisher}/models/{quote(model.id, safe='@')}"


vertex = factory_of(VertexClient)


def _location(given: str) -> str:
    location = given.strip().lower()
    if not re.fullmatch(r"global|us|eu|[a-z]+-[a-z]+\d+", location):
        raise ConfigError(
            f"{given!r} is no location of Vertex AI. Set GOOGLE_CLOUD_LOCATION to global, us, eu "
            "or a region such as europe-west4."
        )
    return location


def _address(location: str) -> str:
    if location == "global":
        return "https://aiplatform.googleapis.com"
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return f"https://{location}-aiplatform.googleapis.com"


@cache
def _catalogue() -> Catalogue:
    """The makers' entries. Vertex AI retires models on days of its own, and has no aliases."""
    models = {
        model.id: attrs.evolve(model, provider=_VERTEX, shutdown=None, successor=None)
        for model in (*google_models(), *anthropic_models())
        if not model.id.endswith("-latest")
    }
    return Catalogue(_VERTEX, models)
