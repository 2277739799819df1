"""Google's Gemini models, over `generateContent`."""

from koog_google._client import GoogleClient, google_models
from koog_google._params import GoogleParams

__all__ = ["GoogleClient", "GoogleParams", "google_models"]
