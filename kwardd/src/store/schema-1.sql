CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    workspace BLOB NOT NULL,
    mode TEXT NOT NULL,
    line TEXT NOT NULL
);
CREATE INDEX history_by_workspace ON history (workspace, mode, id);
