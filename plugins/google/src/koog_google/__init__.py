"""Google's Gemini models, over `generateContent`."""

from koog_google._client import GoogleClient
from koog_google._params import GoogleParams

__all__ = ["GoogleClient", "GoogleParams"]
