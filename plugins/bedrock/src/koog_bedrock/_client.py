"""The client: it picks one of Bedrock's three APIs for each model."""

import os
from collections.abc import Sequence
from typing import Any, Unpack
from urllib.parse import quote

from botocore.credentials import Credentials

from koog import LLModel, Prompt, ToolDescriptor
from koog.errors import ConfigError, ModelUnavailable, ProviderError
from koog.plugins import checked
from koog.provider import ClientOptions, EmbeddingRoute, HttpClient, Route, factory_of
from koog_anthropic import MessagesExchange
from koog_bedrock._auth import Signer, find_region
from koog_bedrock._embeddings import embedding_route
from koog_bedrock._errors import ERROR_RULES, BedrockEndpoint
from koog_bedrock._exchange import ConverseExchange
from koog_bedrock._models import BEDROCK, Api, api_for, catalogue, find_model
from koog_openai import Quirks, ResponsesExchange

_KEY_VARIABLES = "BEDROCK_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"
_GPT = Quirks(schemas="strict")


@checked
class BedrockClient(HttpClient):
    """A client for Amazon Bedrock. It does not retry; `"bedrock:id"` gives one that does.

    Args:
        region: Overrides `AWS_REGION`, `AWS_DEFAULT_REGION` and the profile's.
        profile: Overrides `AWS_PROFILE`, and any key in the environment.
        credentials: botocore's, to sign with in place of those that its chain finds.
        api: `"converse"`, `"messages"` or `"responses"`. By default the model's id decides.
        **options: `api_key` is a Bedrock API key, and overrides `AWS_BEARER_TOKEN_BEDROCK`.
            `base_url` is an address such as a VPC endpoint's, without a path.
    """

    def __init__(
        self,
        *,
        region: str | None = None,
        profile: str | None = None,
        credentials: Credentials | None = None,
        api: Api | None = None,
        **options: Unpack[ClientOptions],
    ) -> None:
        self._api = api
        self._region = find_region(region, profile)
        key = options.get("api_key")
        if key is None and not (profile or credentials):
            key = next(filter(None, map(os.environ.get, _KEY_VARIABLES)), None)
        key = (key or "").strip()
        signer = None if key else Signer(self._region or "", profile, credentials)
        has_address = options.get("base_url") or os.environ.get("BEDROCK_BASE_URL")
        self._needs_region = not (key and has_address)

        def endpoint(service: str, url: str, **headers: str) -> BedrockEndpoint:
            settings: dict[str, Any] = {**options, "api_key": key}
            settings["headers"] = {**headers, **(options.get("headers") or {})}
            return BedrockEndpoint(
                BEDROCK.id,
                url,
                sign=signer.for_service(service) if signer else None,
                error_rules=[*ERROR_RULES, *ResponsesExchange.error_rules],
                **settings,
            )

        mantle = f"https://bedrock-mantle.{self._region}.api.aws"
        version = {"anthropic-version": MessagesExchange.version}
        runtime = os.environ.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
        runtime = runtime or f"https://bedrock-runtime.{self._region}.amazonaws.com"
        self._runtime = endpoint("bedrock", runtime)
        self._messages = endpoint("bedrock-mantle", mantle, **version)
        self._responses = endpoint("bedrock-mantle", mantle)
        super().__init__(
            BEDROCK,
            self._runtime,
            self._messages,
            self._responses,
            catalogue=catalogue(),
            credential=signer.credential if signer else None,
        )

    def model(self, id: str) -> LLModel:
        """Return the model for an id, an inference profile or an ARN."""
        return find_model(id)

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        self._require_region()
        api = self._api or api_for(model.id)
        if api == "messages":
            claude = MessagesExchange(
                prompt, model, tools, stream=stream, issuer="bedrock.messages", provider_tools=()
            )
            return Route(self._messages, "/anthropic/v1/messages", claude)
        if api == "responses":
            gpt = ResponsesExchange(
                prompt, model, tools, stream=stream, issuer="bedrock.responses", quirks=_GPT
            )
            path = "/v1/responses" if "gpt-oss" in model.id else "/openai/v1/responses"
            return Route(self._responses, path, gpt)
        path = _path(model, "converse-stream" if stream else "converse")
        return Route(self._runtime, path, ConverseExchange(prompt, model, tools, stream=stream))

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute:
        self._require_region()
        return embedding_route(self._runtime, _path(model, "invoke"), model)

    def advice(self, error: ProviderError, model: LLModel) -> str:
        if isinstance(error, ModelUnavailable):
            return f"Check the id, and that {self._region} has the model; AWS_REGION sets another."
        if str(error).startswith("Cannot reach"):
            return f"Check that {self._region} is a region with Bedrock; AWS_REGION sets another."
        return ""

    def _require_region(self) -> None:
        """A client that only lists its catalogue needs none."""
        if self._needs_region and self._region is None:
            raise ConfigError(
                "Bedrock needs a region. Set AWS_REGION to one such as us-east-1, or pass region=."
            )


bedrock = factory_of(BedrockClient)


def _path(model: LLModel, operation: str) -> str:
    return f"/model/{quote(model.id, safe='')}/{operation}"
