"""What Bedrock's errors mean."""

from collections.abc import Mapping
from typing import Any

from koog.errors import (
    AuthenticationError,
    ModelUnavailable,
    ProviderError,
    ProviderUnavailable,
    QuotaExhausted,
)
from koog.llm import Endpoint, ErrorRule
from koog_bedrock._auth import HOW_TO_SIGN_IN

_REFUSED = 400, 401, 403, 404

ERROR_RULES = (
    ErrorRule(
        AuthenticationError,
        r"signature (expired|not yet current)",
        _REFUSED,
        "Set this machine's clock.",
    ),
    ErrorRule(
        AuthenticationError,
        r"ExpiredToken|(token|key).{0,40}expired",
        _REFUSED,
        f"The credentials have expired. {HOW_TO_SIGN_IN}",
    ),
    ErrorRule(
        AuthenticationError,
        r"scoped to a valid region",
        _REFUSED,
        "Set AWS_REGION to the region in the address.",
    ),
    ErrorRule(
        ModelUnavailable,
        r"access to the model|model access is denied|use case details|for this account",
        _REFUSED,
        "Enable the model for this account and region, in the Bedrock console's model catalog.",
    ),
    ErrorRule(
        ModelUnavailable,
        r"on-demand throughput",
        _REFUSED,
        "Put an inference profile's prefix before the id, such as `us.` or `global.`.",
    ),
    ErrorRule(ModelUnavailable, r"model identifier is invalid|end of its life", _REFUSED),
    ErrorRule(
        AuthenticationError,
        r"not authorized to perform",
        _REFUSED,
        "Allow that action in the caller's IAM policy.",
    ),
    ErrorRule(AuthenticationError, statuses=(401, 403), advice=HOW_TO_SIGN_IN),
    ErrorRule(QuotaExhausted, r"tokens per day", (429,), "Raise it in AWS's Service Quotas."),
    ErrorRule(ProviderUnavailable, statuses=(424,)),
)


class BedrockEndpoint(Endpoint):
    def error(
        self, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """AWS gives an error's code in a header, and may call its text `Message`."""
        code = (headers or {}).get("x-amzn-errortype", "").partition(":")[0]
        if isinstance(body, dict) and "error" not in body:
            body = {"code": code, "message": body.get("Message"), **body}
        return super().error(body, status, headers)
