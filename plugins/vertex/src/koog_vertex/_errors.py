"""What Vertex AI's errors mean."""

from koog.errors import AuthenticationError, ModelUnavailable
from koog.llm import ErrorRule
from koog_vertex._auth import HOW_TO_SIGN_IN

ERROR_RULES = (
    ErrorRule(
        AuthenticationError,
        r"has not been used in project|SERVICE_DISABLED",
        (403,),
        "Run `gcloud services enable aiplatform.googleapis.com`.",
    ),
    ErrorRule(AuthenticationError, r"requires billing", (403,), "Enable the project's billing."),
    ErrorRule(
        AuthenticationError,
        statuses=(403,),
        advice="Check GOOGLE_CLOUD_PROJECT, and give the caller roles/aiplatform.user there.",
    ),
    ErrorRule(AuthenticationError, statuses=(401,), advice=HOW_TO_SIGN_IN),
    ErrorRule(ModelUnavailable, r"not servable in region|not allowed to use publisher model"),
    # An unknown location gives a web page that names no model.
    ErrorRule(ModelUnavailable, statuses=(404,)),
)
