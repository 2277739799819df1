"""Signing requests with the credentials that botocore finds."""

import os
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from botocore import exceptions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials, ReadOnlyCredentials
from botocore.session import Session

from koog.errors import AuthenticationError, ConfigError, ProviderUnavailable
from koog.llm import keep_secret
from koog.provider import Credential

HOW_TO_SIGN_IN = (
    "Run `aws sso login` or `aws configure`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or "
    "AWS_BEARER_TOKEN_BEDROCK."
)

# botocore renews credentials ten minutes or more before they expire, so these are good for a while.
_GOOD_FOR_SECONDS = 300


def find_region(given: str | None, profile: str | None) -> str | None:
    region = given or os.environ.get("AWS_REGION")
    if not region:
        try:
            region = Session(profile=profile).get_config_variable("region")
        except exceptions.BotoCoreError as error:
            raise ConfigError(f"{error}. Check AWS_PROFILE, or profile=.") from None
    if not region:
        return None
    region = region.strip().lower()
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d+", region):
        raise ConfigError(f"{region!r} is no AWS region. Set AWS_REGION to one such as us-east-1.")
    return region


class Signer:
    """Signs with `credentials`, or else with those of botocore's chain."""

    def __init__(self, region: str, profile: str | None, credentials: Credentials | None) -> None:
        self.credential = Credential(self._fetch)
        self._region = region
        self._profile = profile
        self._given = credentials
        self._found: Credentials | None = None

    def for_service(self, service: str) -> Callable[[Any], Awaitable[None]]:
        async def sign(request: Any) -> None:
            headers = {
                name: value
                for name, value in request.headers.items()
                if name in ("host", "content-type") or name.startswith("x-amz")
            }
            signed = AWSRequest(request.method, str(request.url), headers, request.content)
            SigV4Auth(await self.credential.get(), service, self._region).add_auth(signed)
            request.headers.update(dict(signed.headers.items()))

        return sign

    def _fetch(self) -> tuple[ReadOnlyCredentials, float]:
        try:
            frozen = (self._given or self._from_the_chain()).get_frozen_credentials()
        except exceptions.ConnectionError as error:
            raise ProviderUnavailable(f"Cannot get AWS credentials: {error}") from None
        except (exceptions.BotoCoreError, exceptions.ClientError, RuntimeError) as error:
            self._found = None
            raise AuthenticationError(
                f"Cannot get AWS credentials ({_reason(error)}). {HOW_TO_SIGN_IN}"
            ) from None
        keep_secret(frozen.secret_key or "")
        keep_secret(frozen.token or "")
        return frozen, time.time() + _GOOD_FOR_SECONDS

    def _from_the_chain(self) -> Credentials:
        # Keys that cannot renew themselves are looked for again, since their file may have changed.
        if self._found is None or not hasattr(self._found, "refresh_needed"):
            self._found = Session(profile=self._profile).get_credentials()
        if self._found is None:
            raise exceptions.NoCredentialsError
        return self._found


def _reason(error: Exception) -> str:
    if isinstance(error, exceptions.CredentialRetrievalError):  # it quotes a program's output
        return f"the source {error.kwargs['provider']} failed"
    return str(error)
