CREATE TABLE IF NOT EXISTS standards (
    sha256 TEXT PRIMARY KEY,
    rules TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS lots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,
    created TEXT NOT NULL,
    finished TEXT,
    standard TEXT NOT NULL,
    sha256 TEXT NOT NULL REFERENCES standards,
    info TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY,
    lot INTEGER NOT NULL REFERENCES lots,
    key TEXT NOT NULL,
    rank TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    UNIQUE (lot, key)
);
CREATE INDEX IF NOT EXISTS items_in_order ON items (lot, rank);

CREATE TABLE IF NOT EXISTS fruit (
    id INTEGER PRIMARY KEY,
    lot INTEGER NOT NULL,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    name TEXT NOT NULL,
    class TEXT NOT NULL,
    apple TEXT NOT NULL,
    verdict TEXT NOT NULL,
    UNIQUE (lot, name)
);
CREATE INDEX IF NOT EXISTS fruit_by_item ON fruit (item);
-- Counting classes reads this index alone, never the measurements.
CREATE INDEX IF NOT EXISTS fruit_by_class ON fruit (lot, class);

CREATE TABLE IF NOT EXISTS errors (
    id INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    image TEXT NOT NULL,
    error TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS errors_by_item ON errors (item);

CREATE TABLE IF NOT EXISTS blobs (
    id INTEGER PRIMARY KEY,
    lot INTEGER NOT NULL REFERENCES lots,
    item INTEGER REFERENCES items ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (lot, kind, name)
);
CREATE INDEX IF NOT EXISTS blobs_by_item ON blobs (item);

CREATE TABLE IF NOT EXISTS events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    lot INTEGER NOT NULL REFERENCES lots,
    time TEXT NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (lot, kind);
