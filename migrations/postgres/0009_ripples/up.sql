-- What is left to do of a change to very many tasks. A row goes when its last task has been changed.
CREATE TABLE remainders (
    id UUID PRIMARY KEY NOT NULL,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    ripple JSONB NOT NULL,
    last_issue_id UUID,
    board_member TEXT,
    origin_id UUID NOT NULL,
    created_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX remainders_by_company ON remainders (company_id, id);
