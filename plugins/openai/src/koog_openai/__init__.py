"""OpenAI, Azure and any OpenAI-compatible server."""
