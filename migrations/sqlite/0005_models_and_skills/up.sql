ALTER TABLE agents ADD COLUMN has_files BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE agents SET has_files = FALSE WHERE adapter_type IN ('llm', 'http');

ALTER TABLE agents ADD COLUMN falls_back_until BIGINT;
ALTER TABLE runs ADD COLUMN is_on_fallback BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE conversations ADD COLUMN state TEXT;
ALTER TABLE conversations ADD COLUMN updated_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX conversations_by_age ON conversations (updated_at) WHERE state IS NOT NULL;

CREATE TABLE skills (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    "key" TEXT NOT NULL,
    slug TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    short_text TEXT,
    source TEXT,
    awaits_fetch BOOLEAN NOT NULL,
    fetch_error TEXT,
    file_inventory TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX skills_by_key ON skills (company_id, "key");
CREATE UNIQUE INDEX skills_by_slug ON skills (company_id, slug);

CREATE TABLE skill_files (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    path TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (skill_id, path)
);
