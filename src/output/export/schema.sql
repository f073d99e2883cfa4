-- The file gets its name only once it is whole, so it needs no journal.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE threads (id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, comm TEXT, rank INTEGER);
CREATE TABLE frames (id INTEGER PRIMARY KEY, function TEXT, binary TEXT, inlined INTEGER NOT NULL, line TEXT);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, depth INTEGER NOT NULL, frame_id INTEGER REFERENCES frames);
CREATE TABLE stack_frames (
    stack_id INTEGER REFERENCES stacks,
    depth INTEGER,
    frame_id INTEGER NOT NULL REFERENCES frames,
    PRIMARY KEY (stack_id, depth)
) WITHOUT ROWID;
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER,
    event_id INTEGER NOT NULL REFERENCES events,
    thread_id INTEGER NOT NULL REFERENCES threads,
    cpu INTEGER,
    period INTEGER NOT NULL,
    ip INTEGER,
    address INTEGER,
    stack_id INTEGER NOT NULL REFERENCES stacks,
    samples INTEGER NOT NULL
);
