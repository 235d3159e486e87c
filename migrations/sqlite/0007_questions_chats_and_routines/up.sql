ALTER TABLE approvals ADD COLUMN question TEXT;
ALTER TABLE approvals ADD COLUMN asked_about TEXT;
ALTER TABLE approvals ADD COLUMN default_at BIGINT;
CREATE INDEX questions_by_subject ON approvals (asked_about) WHERE asked_about IS NOT NULL;
CREATE INDEX questions_by_default ON approvals (default_at) WHERE default_at IS NOT NULL;

ALTER TABLE runs ADD COLUMN reply TEXT;

CREATE TABLE chats (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    starts_after TEXT,
    unanswered TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (agent_id, user_id)
);
CREATE INDEX chats_by_company ON chats (company_id);

CREATE TABLE chat_messages (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    author_type TEXT NOT NULL,
    body TEXT NOT NULL,
    card TEXT,
    made_id TEXT,
    created_by_run_id TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX chat_messages_by_chat ON chat_messages (chat_id, id);

CREATE TABLE routines (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    title TEXT NOT NULL,
    description TEXT,
    assignee_agent_id TEXT REFERENCES agents ON DELETE SET NULL,
    project_id TEXT REFERENCES projects ON DELETE SET NULL,
    goal_id TEXT REFERENCES goals ON DELETE SET NULL,
    parent_issue_id TEXT REFERENCES issues ON DELETE SET NULL,
    priority TEXT NOT NULL,
    status TEXT NOT NULL,
    concurrency_policy TEXT NOT NULL,
    catch_up_policy TEXT NOT NULL,
    variables TEXT NOT NULL,
    budget_monthly_cents BIGINT NOT NULL,
    problem TEXT,
    failures BIGINT NOT NULL,
    missed BIGINT NOT NULL,
    latest_revision_id TEXT NOT NULL,
    latest_revision_number BIGINT NOT NULL,
    last_triggered_at BIGINT,
    last_enqueued_at BIGINT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX routines_by_company ON routines (company_id, status);
CREATE INDEX routines_by_assignee ON routines (assignee_agent_id);
CREATE INDEX routines_by_parent ON routines (parent_issue_id) WHERE parent_issue_id IS NOT NULL;

CREATE TABLE routine_triggers (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    routine_id TEXT NOT NULL REFERENCES routines ON DELETE CASCADE,
    kind TEXT NOT NULL,
    label TEXT,
    enabled BOOLEAN NOT NULL,
    cron_expression TEXT,
    timezone TEXT,
    next_run_at BIGINT,
    public_id TEXT UNIQUE,
    signing_mode TEXT,
    replay_window_sec BIGINT,
    secret_id TEXT NOT NULL,
    last_fired_at BIGINT,
    last_result TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX triggers_by_routine ON routine_triggers (routine_id);
CREATE INDEX triggers_by_time ON routine_triggers (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE routine_revisions (
    id TEXT NOT NULL PRIMARY KEY,
    routine_id TEXT NOT NULL REFERENCES routines ON DELETE CASCADE,
    revision_number BIGINT NOT NULL,
    snapshot TEXT NOT NULL,
    change_summary TEXT NOT NULL,
    created_by_user_id TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (routine_id, revision_number)
);

CREATE TABLE firings (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    routine_id TEXT NOT NULL REFERENCES routines ON DELETE CASCADE,
    trigger_id TEXT,
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    triggered_at BIGINT NOT NULL,
    trigger_payload TEXT,
    linked_issue_id TEXT,
    coalesced_into_run_id TEXT,
    failure_reason TEXT,
    completed_at BIGINT,
    once_key TEXT,
    signature TEXT,
    inputs TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX firings_by_routine ON firings (routine_id, created_at);
CREATE INDEX idle_firings ON firings (created_at) WHERE status <> 'issue_created' AND signature IS NULL;
CREATE UNIQUE INDEX firings_by_key ON firings (routine_id, once_key) WHERE once_key IS NOT NULL;
CREATE UNIQUE INDEX firings_by_signature ON firings (routine_id, signature) WHERE signature IS NOT NULL;

ALTER TABLE issues ADD COLUMN routine_id TEXT;
ALTER TABLE issues ADD COLUMN firing_id TEXT;
CREATE INDEX issues_by_routine ON issues (routine_id, status, completed_at) WHERE routine_id IS NOT NULL;
