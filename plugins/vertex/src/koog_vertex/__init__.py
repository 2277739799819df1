"""Gemini and Claude on Google Cloud's Vertex AI."""

from koog_vertex._client import VertexClient

__all__ = ["VertexClient"]
