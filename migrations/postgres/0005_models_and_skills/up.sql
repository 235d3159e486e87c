ALTER TABLE agents ADD COLUMN has_files BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE agents SET has_files = FALSE WHERE adapter_type IN ('llm', 'http');

ALTER TABLE agents ADD COLUMN falls_back_until TIMESTAMPTZ;
ALTER TABLE runs ADD COLUMN is_on_fallback BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE conversations ADD COLUMN state TEXT;
ALTER TABLE conversations ADD COLUMN updated_at TIMESTAMPTZ NOT NULL DEFAULT 'epoch';
CREATE INDEX conversations_by_age ON conversations (updated_at) WHERE state IS NOT NULL;

CREATE TABLE skills (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    "key" TEXT NOT NULL,
    slug TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    short_text TEXT,
    source JSONB,
    awaits_fetch BOOLEAN NOT NULL,
    fetch_error TEXT,
    file_inventory JSONB NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    updated_at TIMESTAMPTZ NOT NULL
);
CREATE UNIQUE INDEX skills_by_key ON skills (company_id, "key");
CREATE UNIQUE INDEX skills_by_slug ON skills (company_id, slug);

CREATE TABLE skill_files (
    skill_id UUID NOT NULL REFERENCES skills ON DELETE CASCADE,
    path TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (skill_id, path)
);
