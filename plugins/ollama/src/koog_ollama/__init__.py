"""The models of an Ollama server, over its own API."""

from koog_ollama._client import OllamaClient
from koog_ollama._params import OllamaParams

__all__ = ["OllamaClient", "OllamaParams"]
