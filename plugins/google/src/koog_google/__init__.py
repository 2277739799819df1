"""Google's Gemini models, over `generateContent`."""

from koog_google._client import GoogleClient, google_models
from koog_google._exchange import GeminiExchange
from koog_google._params import GoogleParams

__all__ = ["GeminiExchange", "GoogleClient", "GoogleParams", "google_models"]
