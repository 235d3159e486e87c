ALTER TABLE companies ADD COLUMN max_storage_mib BIGINT NOT NULL DEFAULT 10240;
ALTER TABLE runs ADD COLUMN attach_paths TEXT;

ALTER TABLE goals ADD COLUMN summary TEXT;
ALTER TABLE goals ADD COLUMN achieved_at BIGINT;
UPDATE goals SET achieved_at = updated_at WHERE status = 'achieved';

CREATE TABLE attachments (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    goal_id TEXT REFERENCES goals ON DELETE CASCADE,
    issue_id TEXT REFERENCES issues ON DELETE CASCADE,
    issue_comment_id TEXT,
    blob_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    content_type TEXT NOT NULL,
    byte_size BIGINT NOT NULL,
    sha256 TEXT NOT NULL,
    has_text BOOLEAN NOT NULL,
    word_count BIGINT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    created_by_run_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX attachments_by_company ON attachments (company_id, byte_size);
CREATE INDEX attachments_by_issue ON attachments (issue_id, company_id);
CREATE INDEX attachments_by_goal ON attachments (goal_id) WHERE goal_id IS NOT NULL;

CREATE TABLE attachment_texts (
    attachment_id TEXT NOT NULL PRIMARY KEY REFERENCES attachments ON DELETE CASCADE,
    "text" TEXT NOT NULL
);

CREATE TABLE documents (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    issue_id TEXT REFERENCES issues ON DELETE CASCADE,
    "key" TEXT NOT NULL,
    title TEXT,
    format TEXT NOT NULL,
    latest_revision_id TEXT NOT NULL,
    latest_revision_number BIGINT NOT NULL,
    word_count BIGINT NOT NULL,
    locked_at BIGINT,
    locked_by_user_id TEXT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    updated_by_agent_id TEXT,
    updated_by_user_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX documents_by_issue ON documents (issue_id, company_id, "key");
CREATE UNIQUE INDEX documents_in_memory ON documents (company_id, "key") WHERE issue_id IS NULL;
CREATE INDEX documents_by_company ON documents (company_id, updated_at);

CREATE TABLE document_revisions (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    document_id TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    issue_id TEXT,
    "key" TEXT NOT NULL,
    revision_number BIGINT NOT NULL,
    title TEXT,
    format TEXT NOT NULL,
    byte_size BIGINT NOT NULL,
    change_summary TEXT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (document_id, revision_number)
);
CREATE INDEX document_revisions_by_company ON document_revisions (company_id, byte_size);

CREATE TABLE work_products (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    issue_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    project_id TEXT,
    kind TEXT NOT NULL,
    provider TEXT NOT NULL,
    title TEXT NOT NULL,
    url TEXT,
    external_id TEXT,
    summary TEXT,
    status TEXT NOT NULL,
    review_state TEXT NOT NULL,
    is_primary BOOLEAN NOT NULL,
    health_status TEXT NOT NULL,
    metadata TEXT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    created_by_run_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX work_products_by_issue ON work_products (issue_id, company_id);
CREATE INDEX work_products_by_company ON work_products (company_id);

-- How far each person of the board has read each company's digest.
CREATE TABLE digest_marks (
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    read_until BIGINT NOT NULL,
    PRIMARY KEY (company_id, user_id)
);
CREATE INDEX issues_by_completion ON issues (company_id, completed_at) WHERE completed_at IS NOT NULL;
CREATE INDEX approvals_by_agents_decision ON approvals (company_id, decided_at) WHERE decided_by_agent_id IS NOT NULL;
CREATE INDEX failed_runs ON runs (company_id, finished_at) WHERE status IN ('failed', 'timed_out');
CREATE INDEX landings ON activity (company_id, created_at) WHERE action = 'issue.landed';

ALTER TABLE webhooks ADD COLUMN digest_at TEXT;
ALTER TABLE webhooks ADD COLUMN timezone TEXT;
ALTER TABLE webhooks ADD COLUMN next_digest_at BIGINT;
ALTER TABLE webhooks ADD COLUMN digested_until BIGINT;
CREATE INDEX webhooks_by_digest ON webhooks (next_digest_at) WHERE next_digest_at IS NOT NULL;

-- Paperclip fills in the terms wherever they are null, since SQL cannot work them out.
CREATE TABLE search_entries (
    seq INTEGER NOT NULL PRIMARY KEY,
    record_id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    issue_id TEXT REFERENCES issues ON DELETE CASCADE,
    terms TEXT
);
CREATE VIRTUAL TABLE search_index USING fts5 (
    terms, content = search_entries, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0
);
CREATE TRIGGER search_entry_added AFTER INSERT ON search_entries WHEN new.terms IS NOT NULL BEGIN
    INSERT INTO search_index (rowid, terms) VALUES (new.seq, new.terms);
END;
CREATE TRIGGER search_entry_removed AFTER DELETE ON search_entries WHEN old.terms IS NOT NULL BEGIN
    INSERT INTO search_index (search_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
END;
CREATE TRIGGER search_entry_changed AFTER UPDATE ON search_entries BEGIN
    INSERT INTO search_index (search_index, rowid, terms) SELECT 'delete', old.seq, old.terms WHERE old.terms IS NOT NULL;
    INSERT INTO search_index (rowid, terms) SELECT new.seq, new.terms WHERE new.terms IS NOT NULL;
END;

INSERT INTO search_entries (record_id, kind, company_id, issue_id)
SELECT id, 'issue', company_id, id FROM issues
UNION ALL SELECT id, 'comment', company_id, issue_id FROM comments WHERE issue_id IS NOT NULL
UNION ALL SELECT id, 'agent', company_id, NULL FROM agents
UNION ALL SELECT id, 'project', company_id, NULL FROM projects
UNION ALL SELECT id, 'goal', company_id, NULL FROM goals
ORDER BY 1;
CREATE INDEX search_entries_by_company ON search_entries (company_id, seq);
CREATE INDEX search_entries_by_issue ON search_entries (issue_id) WHERE issue_id IS NOT NULL;
CREATE INDEX search_entries_to_index ON search_entries (seq) WHERE terms IS NULL;
