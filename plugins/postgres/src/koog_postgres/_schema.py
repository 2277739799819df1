"""The tables of sessions. docs/rules-stores.md describes them."""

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
    [
        "ALTER TABLE koog_sessions ADD appends bigint NOT NULL DEFAULT 0, ADD summary text",
        "CREATE INDEX koog_sessions_outdated ON koog_sessions (number) WHERE summary IS NULL",
        # A process that connected under schema 1 would write past the index. It knows no `appends`.
        """CREATE FUNCTION koog_refuse_old_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE 'This store has been upgraded. Upgrade koog-postgres, and restart this process';
END $$""",
        """CREATE TRIGGER koog_refuse_old_writer BEFORE UPDATE OF entries ON koog_sessions
FOR EACH ROW WHEN (NEW.appends = OLD.appends) EXECUTE FUNCTION koog_refuse_old_writer()""",
        """CREATE TABLE koog_labels (
    session bigint NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    label bigint NOT NULL,
    time double precision NOT NULL,
    PRIMARY KEY (session, label)
)""",
        "CREATE INDEX koog_labels_by_number ON koog_labels (label, session)",
        "CREATE INDEX koog_labels_by_time ON koog_labels (label, time, session)",
        """CREATE TABLE koog_snapshots (
    session bigint PRIMARY KEY REFERENCES koog_sessions ON DELETE CASCADE,
    snapshot text NOT NULL
)""",
        """CREATE TABLE koog_marks (
    session bigint NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    mark bigint NOT NULL,
    seq bigint NOT NULL,
    PRIMARY KEY (session, mark, seq)
)""",
        """CREATE TABLE koog_inbox (
    number bigint PRIMARY KEY DEFAULT nextval('koog_counter'),
    digest bytea NOT NULL,
    id bytea NOT NULL,
    posting uuid NOT NULL UNIQUE,
    queue bigint NOT NULL,
    due double precision,
    item text NOT NULL
)""",
        "CREATE INDEX koog_inbox_by_session ON koog_inbox (digest, number)",
        "CREATE INDEX koog_inbox_due ON koog_inbox (queue, due, number) WHERE due IS NOT NULL",
        # Whoever may use the old tables needs the new ones too.
        """DO $$ DECLARE right_ record; BEGIN
    FOR right_ IN
        SELECT grantee, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE oid = 'koog_sessions'::regclass
    LOOP
        EXECUTE format(
            'GRANT %s ON koog_labels, koog_snapshots, koog_marks, koog_inbox TO %s',
            right_.privilege_type,
            CASE right_.grantee WHEN 0 THEN 'PUBLIC' ELSE right_.grantee::regrole::text END
        );
    END LOOP;
END $$""",
    ],
]


def digest(session: str) -> bytes:
    """The key of a session. An id itself may be too long for an index."""
    return hashlib.sha256(encode_text(session)).digest()
