-- All that follows is JSON.

-- Who suggested the run, and whom it was sent to.
ALTER TABLE jobs ADD COLUMN sharing TEXT NOT NULL DEFAULT '{}';

-- What a transcript shows besides jobs, numbered along with them.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    tab INTEGER NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX entries_by_tab ON entries (tab, id);

-- What the model of a tab's conversation is sent.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    tab INTEGER NOT NULL,
    turn TEXT NOT NULL
);
CREATE INDEX turns_by_tab ON turns (tab, id);

-- A tab's choice of model, and the commands in its last reply.
CREATE TABLE conversations (
    tab INTEGER PRIMARY KEY,
    state TEXT NOT NULL
);
