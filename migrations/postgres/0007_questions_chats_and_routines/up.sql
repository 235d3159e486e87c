ALTER TABLE approvals ADD COLUMN question JSONB;
ALTER TABLE approvals ADD COLUMN asked_about TEXT;
ALTER TABLE approvals ADD COLUMN default_at TIMESTAMPTZ;
CREATE INDEX questions_by_subject ON approvals (asked_about) WHERE asked_about IS NOT NULL;
CREATE INDEX questions_by_default ON approvals (default_at) WHERE default_at IS NOT NULL;

ALTER TABLE runs ADD COLUMN reply TEXT;

CREATE TABLE chats (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    agent_id UUID NOT NULL REFERENCES agents ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    starts_after UUID,
    unanswered UUID,
    created_at TIMESTAMPTZ NOT NULL,
    updated_at TIMESTAMPTZ NOT NULL,
    UNIQUE (agent_id, user_id)
);
CREATE INDEX chats_by_company ON chats (company_id);

CREATE TABLE chat_messages (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL,
    chat_id UUID NOT NULL REFERENCES chats ON DELETE CASCADE,
    author_type TEXT NOT NULL,
    body TEXT NOT NULL,
    card JSONB,
    made_id UUID,
    created_by_run_id UUID,
    created_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX chat_messages_by_chat ON chat_messages (chat_id, id);

CREATE TABLE routines (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    title TEXT NOT NULL,
    description TEXT,
    assignee_agent_id UUID REFERENCES agents ON DELETE SET NULL,
    project_id UUID REFERENCES projects ON DELETE SET NULL,
    goal_id UUID REFERENCES goals ON DELETE SET NULL,
    parent_issue_id UUID REFERENCES issues ON DELETE SET NULL,
    priority TEXT NOT NULL,
    status TEXT NOT NULL,
    concurrency_policy TEXT NOT NULL,
    catch_up_policy TEXT NOT NULL,
    variables JSONB NOT NULL,
    budget_monthly_cents BIGINT NOT NULL,
    problem TEXT,
    failures BIGINT NOT NULL,
    missed BIGINT NOT NULL,
    latest_revision_id UUID NOT NULL,
    latest_revision_number BIGINT NOT NULL,
    last_triggered_at TIMESTAMPTZ,
    last_enqueued_at TIMESTAMPTZ,
    created_by_agent_id UUID,
    created_by_user_id TEXT,
    created_at TIMESTAMPTZ NOT NULL,
    updated_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX routines_by_company ON routines (company_id, status);
CREATE INDEX routines_by_assignee ON routines (assignee_agent_id);
CREATE INDEX routines_by_parent ON routines (parent_issue_id) WHERE parent_issue_id IS NOT NULL;

CREATE TABLE routine_triggers (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL,
    routine_id UUID NOT NULL REFERENCES routines ON DELETE CASCADE,
    kind TEXT NOT NULL,
    label TEXT,
    enabled BOOLEAN NOT NULL,
    cron_expression TEXT,
    timezone TEXT,
    next_run_at TIMESTAMPTZ,
    public_id TEXT UNIQUE,
    signing_mode TEXT,
    replay_window_sec BIGINT,
    secret_id UUID NOT NULL,
    last_fired_at TIMESTAMPTZ,
    last_result TEXT,
    created_at TIMESTAMPTZ NOT NULL,
    updated_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX triggers_by_routine ON routine_triggers (routine_id);
CREATE INDEX triggers_by_time ON routine_triggers (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE routine_revisions (
    id UUID NOT NULL PRIMARY KEY,
    routine_id UUID NOT NULL REFERENCES routines ON DELETE CASCADE,
    revision_number BIGINT NOT NULL,
    snapshot JSONB NOT NULL,
    change_summary TEXT NOT NULL,
    created_by_user_id TEXT,
    created_at TIMESTAMPTZ NOT NULL,
    UNIQUE (routine_id, revision_number)
);

CREATE TABLE firings (
    id UUID NOT NULL PRIMARY KEY,
    company_id UUID NOT NULL,
    routine_id UUID NOT NULL REFERENCES routines ON DELETE CASCADE,
    trigger_id UUID,
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    triggered_at TIMESTAMPTZ NOT NULL,
    trigger_payload JSONB,
    linked_issue_id UUID,
    coalesced_into_run_id UUID,
    failure_reason TEXT,
    completed_at TIMESTAMPTZ,
    once_key TEXT,
    signature TEXT,
    inputs TEXT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX firings_by_routine ON firings (routine_id, created_at);
CREATE INDEX idle_firings ON firings (created_at) WHERE status <> 'issue_created' AND signature IS NULL;
CREATE UNIQUE INDEX firings_by_key ON firings (routine_id, once_key) WHERE once_key IS NOT NULL;
CREATE UNIQUE INDEX firings_by_signature ON firings (routine_id, signature) WHERE signature IS NOT NULL;

ALTER TABLE issues ADD COLUMN routine_id UUID;
ALTER TABLE issues ADD COLUMN firing_id UUID;
CREATE INDEX issues_by_routine ON issues (routine_id, status, completed_at) WHERE routine_id IS NOT NULL;
