"""Durable sessions in PostgreSQL: `AIAgent(..., store="postgresql://user@host/database")`."""

from koog_postgres._store import PostgresStore

__all__ = ["PostgresStore"]
