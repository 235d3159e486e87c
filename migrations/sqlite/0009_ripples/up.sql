-- What is left to do of a change to very many tasks. A row goes when its last task has been changed.
CREATE TABLE remainders (
    id TEXT PRIMARY KEY NOT NULL,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    ripple TEXT NOT NULL,
    last_issue_id TEXT,
    board_member TEXT,
    origin_id TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX remainders_by_company ON remainders (company_id, id);
