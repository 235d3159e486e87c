ALTER TABLE issues ADD COLUMN stage TEXT;
ALTER TABLE issues ADD COLUMN handed_in_by UUID;
CREATE INDEX issues_by_stage ON issues (company_id, stage) WHERE stage IS NOT NULL;

ALTER TABLE comments ADD COLUMN place JSONB;

CREATE TABLE blobs (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    is_kept BOOLEAN NOT NULL,
    created_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX blobs_by_company ON blobs (company_id);
CREATE INDEX blobs_not_kept ON blobs (created_at) WHERE NOT is_kept;

CREATE TABLE blob_chunks (
    blob_id UUID NOT NULL REFERENCES blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (blob_id, number)
);

-- A task's work outlives its project.
CREATE TABLE works (
    issue_id UUID NOT NULL REFERENCES issues ON DELETE CASCADE,
    project_id UUID NOT NULL,
    company_id UUID NOT NULL,
    author_id UUID,
    state JSONB,
    has_changes BOOLEAN NOT NULL,
    is_unsaved BOOLEAN NOT NULL,
    passed TEXT,
    failures BIGINT NOT NULL,
    landed TEXT,
    pull_request JSONB,
    obstacle TEXT,
    updated_at TIMESTAMPTZ NOT NULL,
    PRIMARY KEY (issue_id, project_id)
);
CREATE INDEX works_by_project ON works (project_id, updated_at);

CREATE TABLE changes (
    issue_id UUID NOT NULL PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    company_id UUID NOT NULL,
    diff JSONB NOT NULL,
    patch_id UUID,
    left_out JSONB NOT NULL,
    last_check JSONB
);

CREATE TABLE jobs (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL,
    project_id UUID NOT NULL,
    issue_id UUID NOT NULL UNIQUE REFERENCES issues ON DELETE CASCADE,
    kind TEXT NOT NULL,
    author_id UUID,
    pool TEXT NOT NULL,
    origin_id UUID NOT NULL,
    worker_id UUID,
    worker_token_id UUID,
    failures BIGINT NOT NULL,
    due_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX jobs_by_project ON jobs (project_id, due_at);
CREATE INDEX jobs_by_worker ON jobs (worker_id, due_at);
