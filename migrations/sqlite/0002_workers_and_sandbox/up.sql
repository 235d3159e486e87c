CREATE TABLE worker_tokens (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    pools TEXT NOT NULL,
    company_ids TEXT,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

ALTER TABLE workers ADD COLUMN token_id TEXT;
ALTER TABLE workers ADD COLUMN company_ids TEXT;
ALTER TABLE workers ADD COLUMN has_sandbox BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN worker_token_id TEXT;

-- A run's latest tool call that changed anything, so that a repeat of it gets the same answer.
ALTER TABLE tokens ADD COLUMN last_call BIGINT;
ALTER TABLE tokens ADD COLUMN last_answer TEXT;

-- It is null for the agents that exist, which run as they did until the board moves them.
ALTER TABLE agents ADD COLUMN sandbox TEXT;

ALTER TABLE approvals ADD COLUMN grants TEXT;
