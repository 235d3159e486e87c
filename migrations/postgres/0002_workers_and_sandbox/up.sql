CREATE TABLE worker_tokens (
    id UUID PRIMARY KEY,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    pools JSONB NOT NULL,
    company_ids JSONB,
    created_at TIMESTAMPTZ NOT NULL,
    revoked_at TIMESTAMPTZ
);

ALTER TABLE workers ADD COLUMN token_id UUID;
ALTER TABLE workers ADD COLUMN company_ids JSONB;
ALTER TABLE workers ADD COLUMN has_sandbox BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN worker_token_id UUID;

-- A run's latest tool call that changed anything, so that a repeat of it gets the same answer.
ALTER TABLE tokens ADD COLUMN last_call BIGINT;
ALTER TABLE tokens ADD COLUMN last_answer TEXT;

-- It is null for the agents that exist, which run as they did until the board moves them.
ALTER TABLE agents ADD COLUMN sandbox TEXT;

ALTER TABLE approvals ADD COLUMN grants JSONB;
