"""The tables of sessions. docs/stores.md describes them."""

_TOO_OLD = "This store has been upgraded. Upgrade koog-sqlite, and restart this process"

MIGRATIONS = [
    [
        """CREATE TABLE koog_sessions (
    number INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    token INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL
)""",
        """CREATE TABLE koog_entries (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, seq)
)""",
    ],
    [
        "ALTER TABLE koog_sessions ADD COLUMN appends INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE koog_sessions ADD COLUMN summary TEXT",
        "CREATE INDEX koog_sessions_outdated ON koog_sessions (number) WHERE summary IS NULL",
        # A process that connected under schema 1 would write past the index. It knows no `appends`.
        f"""CREATE TRIGGER koog_refuse_old_insert BEFORE INSERT ON koog_sessions
WHEN NEW.appends = 0 BEGIN SELECT RAISE(ABORT, '{_TOO_OLD}'); END""",
        f"""CREATE TRIGGER koog_refuse_old_update BEFORE UPDATE OF entries ON koog_sessions
WHEN NEW.appends = OLD.appends BEGIN SELECT RAISE(ABORT, '{_TOO_OLD}'); END""",
        """CREATE TABLE koog_labels (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    label INTEGER NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (session, label)
) WITHOUT ROWID""",
        "CREATE INDEX koog_labels_by_number ON koog_labels (label, session)",
        "CREATE INDEX koog_labels_by_time ON koog_labels (label, time, session)",
        """CREATE TABLE koog_snapshots (
    session INTEGER PRIMARY KEY REFERENCES koog_sessions ON DELETE CASCADE,
    snapshot TEXT NOT NULL
)""",
        """CREATE TABLE koog_marks (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    mark INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (session, mark, seq)
) WITHOUT ROWID""",
        """CREATE TABLE koog_inbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL,
    queue INTEGER NOT NULL,
    due REAL,
    item TEXT NOT NULL
)""",
        "CREATE INDEX koog_inbox_by_session ON koog_inbox (id, number)",
        "CREATE INDEX koog_inbox_due ON koog_inbox (queue, due, number) WHERE due IS NOT NULL",
    ],
]
