"""OAuth tokens, from the credentials that google-auth finds."""

import time
from datetime import UTC
from typing import Any, NamedTuple

from koog.errors import AuthenticationError, ProviderUnavailable
from koog.llm import keep_secret

HOW_TO_SIGN_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
)

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SECONDS_WITHOUT_EXPIRY = 300


class Access(NamedTuple):
    headers: dict[str, str]
    project: str | None
    """The one that the credentials belong to, if they say."""


def fetch_access(given: Any) -> tuple[Access, float]:
    """Get a token from `given`, or else from Application Default Credentials. This blocks."""
    import google.auth
    from google.auth import exceptions
    from google.auth.credentials import with_scopes_if_required
    from google.auth.transport.requests import Request

    credentials: Any
    try:
        if given is None:
            credentials, project = google.auth.default(_SCOPES)
        else:
            credentials = with_scopes_if_required(given, _SCOPES)  # type: ignore[no-untyped-call]
            project = getattr(given, "project_id", None)
        if not credentials.valid:
            credentials.refresh(Request())
    except exceptions.GoogleAuthError as error:
        why = f"Cannot get Google Cloud credentials ({error.args[0] if error.args else ''})."
        if error.retryable or isinstance(error, exceptions.TransportError):
            raise ProviderUnavailable(why) from None
        raise AuthenticationError(f"{why} {HOW_TO_SIGN_IN}") from None
    keep_secret(credentials.token)
    headers: dict[str, str] = {}
    credentials.apply(headers)
    if credentials.expiry is None:
        return Access(headers, project), time.time() + _SECONDS_WITHOUT_EXPIRY
    return Access(headers, project), credentials.expiry.replace(tzinfo=UTC).timestamp()
