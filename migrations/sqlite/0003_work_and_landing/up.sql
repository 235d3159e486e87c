ALTER TABLE issues ADD COLUMN stage TEXT;
ALTER TABLE issues ADD COLUMN handed_in_by TEXT;
CREATE INDEX issues_by_stage ON issues (company_id, stage) WHERE stage IS NOT NULL;

ALTER TABLE comments ADD COLUMN place TEXT;

CREATE TABLE blobs (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    is_kept BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX blobs_by_company ON blobs (company_id);
CREATE INDEX blobs_not_kept ON blobs (created_at) WHERE NOT is_kept;

CREATE TABLE blob_chunks (
    blob_id TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (blob_id, number)
);

-- A task's work outlives its project.
CREATE TABLE works (
    issue_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    company_id TEXT NOT NULL,
    author_id TEXT,
    state TEXT,
    has_changes BOOLEAN NOT NULL,
    is_unsaved BOOLEAN NOT NULL,
    passed TEXT,
    failures BIGINT NOT NULL,
    landed TEXT,
    pull_request TEXT,
    obstacle TEXT,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (issue_id, project_id)
);
CREATE INDEX works_by_project ON works (project_id, updated_at);

CREATE TABLE changes (
    issue_id TEXT NOT NULL PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    company_id TEXT NOT NULL,
    diff TEXT NOT NULL,
    patch_id TEXT,
    left_out TEXT NOT NULL,
    last_check TEXT
);

CREATE TABLE jobs (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    project_id TEXT NOT NULL,
    issue_id TEXT NOT NULL UNIQUE REFERENCES issues ON DELETE CASCADE,
    kind TEXT NOT NULL,
    author_id TEXT,
    pool TEXT NOT NULL,
    origin_id TEXT NOT NULL,
    worker_id TEXT,
    worker_token_id TEXT,
    failures BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX jobs_by_project ON jobs (project_id, due_at);
CREATE INDEX jobs_by_worker ON jobs (worker_id, due_at);
