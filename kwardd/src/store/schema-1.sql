CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    workspace BLOB NOT NULL,
    mode TEXT NOT NULL,
    line TEXT NOT NULL
);
CREATE INDEX history_by_workspace ON history (workspace, mode, id);

CREATE TABLE tabs (
    id INTEGER PRIMARY KEY,
    position INTEGER NOT NULL,
    -- The tab that was used last has the highest.
    recency INTEGER NOT NULL,
    name TEXT NOT NULL,
    workspace BLOB NOT NULL,
    shell_cwd BLOB NOT NULL,
    mode TEXT NOT NULL
);

-- One row for each run of a card.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    tab INTEGER NOT NULL,
    -- The id of the card's first run.
    card INTEGER NOT NULL,
    run INTEGER NOT NULL,
    -- A line for $SHELL -c, or else a program and its arguments, with NUL between them.
    program BLOB NOT NULL,
    is_argv INTEGER NOT NULL,
    is_from_cli INTEGER NOT NULL,
    cwd BLOB NOT NULL,
    state TEXT NOT NULL,
    exit_code INTEGER,
    pid INTEGER,
    started_ms INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    -- One a line.
    notes TEXT NOT NULL,
    is_seen INTEGER NOT NULL,
    -- The output's last lines as styled text, the number of the first, and whether they are all of it.
    first_line INTEGER NOT NULL,
    is_whole INTEGER NOT NULL,
    lines BLOB NOT NULL
);
CREATE INDEX jobs_by_card ON jobs (tab, card);
CREATE INDEX jobs_unseen ON jobs (tab) WHERE NOT is_seen;
