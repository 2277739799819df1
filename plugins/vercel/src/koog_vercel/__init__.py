"""Serve an agent to Vercel's useChat."""

from koog_vercel._endpoint import VercelEndpoint

__all__ = ["VercelEndpoint"]
