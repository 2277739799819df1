"""Durable sessions in a SQLite file: `AIAgent(..., store="sqlite:///agent.db")`."""

from koog_sqlite._store import SQLiteStore

__all__ = ["SQLiteStore"]
