"""Durable sessions in SQLite."""
