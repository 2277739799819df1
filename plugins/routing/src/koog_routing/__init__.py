"""Routing, fallback, rate limits, caching and moderation."""
