"""The tables of sessions. docs/stores.md describes them."""

import hashlib
from typing import LiteralString

from koog_postgres._database import encode_text

MIGRATIONS: list[list[LiteralString]] = [
    [
        "CREATE SEQUENCE koog_counter",
        """CREATE TABLE koog_sessions (
    number bigint PRIMARY KEY DEFAULT nextval('koog_counter'),
    digest bytea NOT NULL UNIQUE,
    id bytea NOT NULL,
    token bigint NOT NULL,
    owner uuid,
    expires timestamptz,
    entries bigint NOT NULL DEFAULT 0,
    born bigint UNIQUE,
    created double precision,
    updated double precision
) WITH (fillfactor = 70)""",
        "CREATE INDEX koog_sessions_prefix ON koog_sessions (substr(id, 1, 256))",
        """CREATE TABLE koog_entries (
    session bigint NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq bigint NOT NULL,
    line text NOT NULL,
    PRIMARY KEY (session, seq)
)""",
    ],
]


def digest(session: str) -> bytes:
    """The key of a session. An id itself may be too long for an index."""
    return hashlib.sha256(encode_text(session)).digest()
