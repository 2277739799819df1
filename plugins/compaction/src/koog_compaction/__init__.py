"""Keeps a conversation inside the context window."""
