"""Durable sessions in PostgreSQL."""
