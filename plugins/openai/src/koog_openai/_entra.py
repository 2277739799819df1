"""Microsoft Entra tokens, for Azure."""

import inspect
import re
from functools import cache
from typing import Any

from koog.errors import AuthenticationError, ConfigError
from koog.llm import ErrorRule, keep_secret
from koog.provider import Credential

_HOW_TO_SIGN_IN = "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."

ERROR_RULES = (
    ErrorRule(
        AuthenticationError,
        r"principal|PermissionDenied",
        (401, 403),
        "Give the caller the role Cognitive Services OpenAI User on the resource.",
    ),
    ErrorRule(AuthenticationError, statuses=(401,), advice=_HOW_TO_SIGN_IN),
)


def entra_token(entra: Any, url: str | None) -> Credential[str]:
    """`entra` is one of azure-identity's credentials, or `True` for its default one."""
    get_token = getattr(entra, "get_token", None)
    if entra is not True and (get_token is None or inspect.iscoroutinefunction(get_token)):
        raise ConfigError("entra is true, or a credential from azure.identity (not from its aio).")
    cloud = re.search(r"\.azure\.(us|cn)(/|$)", url or "")
    scope = f"https://cognitiveservices.azure.{cloud[1] if cloud else 'com'}/.default"

    @cache
    def source() -> Any:
        return _default_credential() if entra is True else entra

    def fetch() -> tuple[str, float]:
        try:
            access = source().get_token(scope)
        except ConfigError:
            raise
        except Exception as error:  # the credential is the user's, and may raise anything
            raise AuthenticationError(
                f"Cannot get an Entra token ({type(error).__name__}). {_HOW_TO_SIGN_IN} "
                "The logger azure.identity has the details."
            ) from None
        keep_secret(access.token)
        return access.token, access.expires_on

    return Credential(fetch)


def _default_credential() -> Any:
    try:
        from azure.identity import DefaultAzureCredential
    except ImportError:
        raise ConfigError("entra needs azure-identity: pip install 'koog-openai[entra]'") from None
    return DefaultAzureCredential()
