-- Ids and JSON are text. Times are microseconds since 1970, in UTC.

CREATE TABLE companies (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT,
    status TEXT NOT NULL,
    pause_reason TEXT,
    issue_prefix TEXT NOT NULL UNIQUE,
    issue_counter BIGINT NOT NULL,
    budget_monthly_cents BIGINT NOT NULL,
    budget_monthly_tokens BIGINT NOT NULL,
    require_board_approval_for_new_agents BOOLEAN NOT NULL,
    require_strategy_approval BOOLEAN NOT NULL,
    max_concurrent_runs BIGINT NOT NULL,
    max_runs_without_progress BIGINT NOT NULL,
    max_runs_unattended BIGINT NOT NULL,
    long_run_sec BIGINT NOT NULL,
    retry_backoff_ms BIGINT NOT NULL,
    approval_timeout_sec BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE TABLE agents (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    name TEXT NOT NULL,
    url_key TEXT NOT NULL,
    role TEXT NOT NULL,
    title TEXT,
    icon TEXT,
    capabilities TEXT,
    instructions TEXT,
    skills TEXT NOT NULL,
    status TEXT NOT NULL
        CHECK (status IN ('idle', 'active', 'error', 'paused', 'pending_approval', 'terminated')),
    reports_to TEXT REFERENCES agents ON DELETE SET NULL,
    adapter_type TEXT NOT NULL,
    adapter_config TEXT NOT NULL CHECK (json_type(adapter_config) = 'object'),
    required_secrets TEXT NOT NULL,
    runtime_config TEXT NOT NULL,
    pool TEXT NOT NULL,
    budget_monthly_cents BIGINT NOT NULL,
    budget_monthly_tokens BIGINT NOT NULL,
    team_budget_monthly_cents BIGINT NOT NULL,
    permissions TEXT NOT NULL,
    metadata TEXT,
    pause_reason TEXT,
    paused_at BIGINT,
    error_reason TEXT,
    error_code TEXT,
    ticked_at BIGINT,
    next_tick_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (company_id, id),
    -- A manager is in the same company.
    FOREIGN KEY (company_id, reports_to) REFERENCES agents (company_id, id)
);
CREATE INDEX agents_by_manager ON agents (reports_to, company_id);
CREATE INDEX agents_by_url_key ON agents (company_id, url_key);
CREATE INDEX agents_by_tick ON agents (next_tick_at) WHERE next_tick_at IS NOT NULL;

CREATE TABLE goals (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    title TEXT NOT NULL,
    description TEXT,
    level TEXT NOT NULL,
    status TEXT NOT NULL,
    parent_id TEXT REFERENCES goals ON DELETE SET NULL,
    owner_agent_id TEXT REFERENCES agents ON DELETE SET NULL,
    briefed_agent_id TEXT,
    idle_runs BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX goals_by_status ON goals (company_id, status, id);
CREATE INDEX goals_by_parent ON goals (parent_id, status);

CREATE TABLE projects (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    name TEXT NOT NULL,
    url_key TEXT NOT NULL,
    description TEXT,
    status TEXT NOT NULL,
    goal_ids TEXT NOT NULL,
    lead_agent_id TEXT REFERENCES agents ON DELETE SET NULL,
    target_date TEXT,
    color TEXT,
    workspace TEXT,
    archived_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (company_id, url_key)
);

-- Here and below, a column that says who did something has no foreign key: history outlives its agent.
CREATE TABLE issues (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    identifier TEXT NOT NULL UNIQUE,
    issue_number BIGINT NOT NULL,
    title TEXT NOT NULL,
    description TEXT,
    status TEXT NOT NULL
        CHECK (status IN ('backlog', 'todo', 'in_progress', 'in_review', 'blocked', 'done', 'verified', 'cancelled')),
    priority TEXT NOT NULL CHECK (priority IN ('critical', 'high', 'medium', 'low')),
    assignee_agent_id TEXT REFERENCES agents ON DELETE SET NULL,
    parent_id TEXT REFERENCES issues ON DELETE SET NULL,
    goal_id TEXT REFERENCES goals ON DELETE SET NULL,
    project_id TEXT REFERENCES projects ON DELETE SET NULL,
    branch TEXT,
    result TEXT,
    estimate_cents BIGINT,
    billing_code TEXT,
    request_depth BIGINT NOT NULL,
    wake_at BIGINT,
    wake_set_at BIGINT,
    checkout_run_id TEXT,
    created_by_agent_id TEXT,
    created_by_user_id TEXT,
    created_by_run_id TEXT,
    idle_runs BIGINT NOT NULL,
    stall_reported BOOLEAN NOT NULL,
    cleared_to_start BOOLEAN NOT NULL,
    times_sent_back BIGINT NOT NULL,
    started_at BIGINT,
    completed_at BIGINT,
    cancelled_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (company_id, issue_number)
);
CREATE INDEX issues_by_status ON issues (company_id, status, issue_number);
CREATE INDEX issues_by_parent ON issues (parent_id, status) WHERE parent_id IS NOT NULL;
CREATE INDEX issues_by_assignee ON issues (assignee_agent_id, status) WHERE assignee_agent_id IS NOT NULL;
CREATE INDEX issues_by_goal ON issues (goal_id, status, issue_number DESC) WHERE goal_id IS NOT NULL;
CREATE INDEX issues_by_project ON issues (project_id, status, issue_number DESC) WHERE project_id IS NOT NULL;
CREATE INDEX unassigned_issues ON issues (company_id, issue_number) WHERE assignee_agent_id IS NULL;
CREATE INDEX issues_by_checkout ON issues (checkout_run_id) WHERE checkout_run_id IS NOT NULL;
CREATE INDEX issues_by_creating_run ON issues (created_by_run_id) WHERE created_by_run_id IS NOT NULL;

CREATE TABLE issue_blockers (
    issue_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    blocker_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    PRIMARY KEY (issue_id, blocker_id)
);
CREATE INDEX issue_blockers_by_blocker ON issue_blockers (blocker_id);

CREATE TABLE approvals (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    kind TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('pending', 'revision_requested', 'approved', 'rejected', 'cancelled')),
    "trigger" TEXT NOT NULL,
    payload TEXT NOT NULL,
    revision BIGINT NOT NULL,
    requesting_agent_id TEXT,
    requested_by_user_id TEXT,
    reviewer_kind TEXT NOT NULL,
    reviewer_agent_id TEXT,
    route TEXT NOT NULL,
    decision_note TEXT,
    decided_by_user_id TEXT,
    decided_by_agent_id TEXT,
    decided_at BIGINT,
    goal_id TEXT,
    issue_id TEXT,
    hired_agent_id TEXT,
    origin_id TEXT,
    incident_id TEXT,
    terms TEXT,
    board_only BOOLEAN NOT NULL,
    excused TEXT NOT NULL,
    idle_runs BIGINT NOT NULL,
    review_due_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX approvals_by_company ON approvals (company_id, id);
CREATE INDEX approvals_by_status ON approvals (company_id, status, id);
CREATE INDEX approvals_by_requester ON approvals (requesting_agent_id, status) WHERE requesting_agent_id IS NOT NULL;
CREATE INDEX approvals_by_reviewer ON approvals (reviewer_agent_id, status) WHERE reviewer_agent_id IS NOT NULL;
CREATE INDEX approvals_by_goal ON approvals (goal_id, status) WHERE goal_id IS NOT NULL;
CREATE INDEX approvals_by_issue ON approvals (issue_id) WHERE issue_id IS NOT NULL;
CREATE INDEX approvals_by_hire ON approvals (hired_agent_id) WHERE hired_agent_id IS NOT NULL;
CREATE INDEX approvals_by_due ON approvals (review_due_at) WHERE review_due_at IS NOT NULL;

-- The rounds before the current one.
CREATE TABLE approval_revisions (
    approval_id TEXT NOT NULL REFERENCES approvals ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    payload TEXT NOT NULL,
    status TEXT NOT NULL,
    decision_note TEXT,
    decided_by_user_id TEXT,
    decided_by_agent_id TEXT,
    decided_at BIGINT,
    PRIMARY KEY (approval_id, revision)
);

CREATE TABLE issue_approvals (
    issue_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    approval_id TEXT NOT NULL REFERENCES approvals ON DELETE CASCADE,
    PRIMARY KEY (issue_id, approval_id)
);
CREATE INDEX issue_approvals_by_approval ON issue_approvals (approval_id);

CREATE TABLE comments (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    issue_id TEXT REFERENCES issues ON DELETE CASCADE,
    approval_id TEXT REFERENCES approvals ON DELETE CASCADE,
    body TEXT NOT NULL,
    author_type TEXT NOT NULL,
    author_agent_id TEXT,
    author_user_id TEXT,
    created_by_run_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    CHECK ((issue_id IS NULL) <> (approval_id IS NULL))
);
CREATE INDEX comments_by_issue ON comments (issue_id, id) WHERE issue_id IS NOT NULL;
CREATE INDEX comments_by_approval ON comments (approval_id, id) WHERE approval_id IS NOT NULL;

CREATE TABLE origins (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    runs BIGINT NOT NULL,
    asked_at_cap BIGINT NOT NULL
);

-- A subject is 'issue:ID', 'goal:ID', 'approval:ID' or 'agent'.
CREATE TABLE wakeups (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    pool TEXT NOT NULL,
    subject TEXT NOT NULL,
    goal_id TEXT,
    causes TEXT NOT NULL,
    priority TEXT NOT NULL,
    cut_short BOOLEAN NOT NULL,
    urgency INTEGER NOT NULL GENERATED ALWAYS AS (
        CASE priority WHEN 'critical' THEN 0 WHEN 'high' THEN 2 WHEN 'medium' THEN 4 ELSE 6 END
            + CASE WHEN cut_short THEN 0 ELSE 1 END
    ) STORED,
    origin_id TEXT NOT NULL,
    failures BIGINT NOT NULL,
    hold TEXT,
    due_at BIGINT,
    created_at BIGINT NOT NULL,
    UNIQUE (subject, agent_id)
);
CREATE INDEX wakeups_ready ON wakeups (pool, urgency, id) WHERE hold IS NULL;
CREATE INDEX wakeups_by_agent ON wakeups (agent_id, hold, urgency, id);
CREATE INDEX wakeups_by_company ON wakeups (company_id, hold, pool, urgency, id);
CREATE INDEX wakeups_by_age ON wakeups (company_id, id);
CREATE INDEX wakeups_by_goal ON wakeups (goal_id) WHERE goal_id IS NOT NULL;
CREATE INDEX wakeups_by_due ON wakeups (due_at) WHERE due_at IS NOT NULL;

-- A worker's lease covers all of its live runs.
CREATE TABLE workers (
    id TEXT NOT NULL PRIMARY KEY,
    pools TEXT NOT NULL,
    slots BIGINT NOT NULL,
    ready_adapters TEXT NOT NULL,
    last_seen_at BIGINT NOT NULL,
    lease_expires_at BIGINT NOT NULL
);

CREATE TABLE runs (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    goal_id TEXT,
    causes TEXT NOT NULL,
    priority TEXT NOT NULL,
    origin_id TEXT NOT NULL,
    failures BIGINT NOT NULL,
    status TEXT NOT NULL,
    stop_reason TEXT,
    exit_code INTEGER,
    signal INTEGER,
    error TEXT,
    error_code TEXT,
    stdout_excerpt TEXT,
    stderr_excerpt TEXT,
    created_at BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    renewed_at BIGINT,
    finished_at BIGINT
);
CREATE UNIQUE INDEX one_live_run_per_issue ON runs (subject) WHERE finished_at IS NULL AND substr(subject, 1, 6) = 'issue:';
CREATE INDEX runs_by_company ON runs (company_id, started_at);
CREATE INDEX runs_by_agent ON runs (agent_id, started_at);
CREATE INDEX runs_by_subject ON runs (subject, finished_at);
-- The second column makes SQLite prefer these to the indexes over all of history.
CREATE INDEX live_runs_by_company ON runs (company_id, finished_at) WHERE finished_at IS NULL;
CREATE INDEX live_runs_by_agent ON runs (agent_id, finished_at) WHERE finished_at IS NULL;
CREATE INDEX live_runs_by_worker ON runs (worker_id) WHERE finished_at IS NULL;

CREATE TABLE run_logs (
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    end_offset BIGINT NOT NULL,
    ts BIGINT NOT NULL,
    stream TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX run_logs_by_age ON run_logs (ts) WHERE seq = 1;

-- Running totals of the runs that have ended, which outlast the runs themselves.
CREATE TABLE run_totals (
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    status TEXT NOT NULL,
    ended BIGINT NOT NULL,
    PRIMARY KEY (company_id, status)
);

CREATE TABLE conversations (
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    subject TEXT NOT NULL,
    adapter_type TEXT NOT NULL,
    session_id TEXT NOT NULL,
    charged TEXT NOT NULL,
    PRIMARY KEY (agent_id, subject)
);

CREATE TABLE secrets (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    name TEXT NOT NULL,
    description TEXT,
    latest_version BIGINT NOT NULL,
    sealed TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (company_id, name)
);

CREATE TABLE board_tokens (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE tokens (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL,
    agent_id TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    run_id TEXT,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE INDEX tokens_by_agent ON tokens (agent_id);

-- One company's writes take turns, so its rows become visible in the order of seq.
CREATE TABLE activity (
    seq INTEGER NOT NULL PRIMARY KEY,
    id TEXT NOT NULL,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    actor_type TEXT NOT NULL,
    actor_id TEXT NOT NULL,
    action TEXT NOT NULL,
    entity_type TEXT NOT NULL,
    entity_id TEXT NOT NULL,
    agent_id TEXT,
    run_id TEXT,
    details TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX activity_by_company ON activity (company_id, seq);
CREATE INDEX activity_by_agent ON activity (agent_id, company_id, seq) WHERE agent_id IS NOT NULL;
CREATE INDEX activity_by_type ON activity (company_id, entity_type, seq);
CREATE INDEX activity_by_entity ON activity (entity_id, seq);

CREATE TABLE approval_policies (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    "trigger" TEXT NOT NULL,
    condition TEXT NOT NULL,
    required_approver TEXT NOT NULL,
    approval_type TEXT NOT NULL,
    approver_condition TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX approval_policies_by_company ON approval_policies (company_id, id);

CREATE TABLE cost_events (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    issue_id TEXT,
    project_id TEXT,
    goal_id TEXT,
    heartbeat_run_id TEXT,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    biller TEXT NOT NULL,
    billing_type TEXT NOT NULL,
    billing_code TEXT,
    microcents BIGINT,
    input_tokens BIGINT NOT NULL,
    cached_input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    occurred_at BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX cost_events_by_company ON cost_events (company_id, created_at);
CREATE INDEX cost_events_by_goal ON cost_events (goal_id, microcents) WHERE goal_id IS NOT NULL;
CREATE INDEX cost_events_by_run ON cost_events (heartbeat_run_id) WHERE heartbeat_run_id IS NOT NULL;
CREATE INDEX unpriced_cost_events_by_issue ON cost_events (issue_id, company_id, microcents) WHERE microcents IS NULL;
CREATE INDEX unpriced_cost_events ON cost_events (company_id, microcents, created_at) WHERE microcents IS NULL;

CREATE TABLE prices (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    model TEXT NOT NULL,
    rates TEXT NOT NULL,
    UNIQUE (company_id, model)
);

-- Running totals of cost_events, so that no check of a budget reads history.
CREATE TABLE spend (
    scope_id TEXT NOT NULL,
    scope_type TEXT NOT NULL,
    month BIGINT NOT NULL,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    microcents BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (scope_id, scope_type, month)
);

CREATE TABLE budget_incidents (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    scope_type TEXT NOT NULL,
    scope_id TEXT NOT NULL,
    scope_name TEXT NOT NULL,
    metric TEXT NOT NULL,
    threshold_type TEXT NOT NULL,
    amount_limit BIGINT NOT NULL,
    amount_observed BIGINT NOT NULL,
    status TEXT NOT NULL,
    approval_id TEXT,
    expires_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX one_incident_in_force ON budget_incidents (company_id, scope_id, scope_type, threshold_type)
    WHERE expires_at IS NOT NULL;
CREATE INDEX budget_incidents_by_expiry ON budget_incidents (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE webhooks (
    id TEXT NOT NULL PRIMARY KEY,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    url TEXT NOT NULL,
    events TEXT NOT NULL,
    format TEXT NOT NULL,
    secret TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX webhooks_by_company ON webhooks (company_id, id);

CREATE TABLE webhook_deliveries (
    id TEXT NOT NULL PRIMARY KEY,
    webhook_id TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event TEXT NOT NULL,
    status TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    next_attempt_at BIGINT,
    last_status_code BIGINT,
    last_error TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook_id, id);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook_id, next_attempt_at) WHERE next_attempt_at IS NOT NULL;

CREATE TABLE idempotency_keys (
    key_hash TEXT NOT NULL PRIMARY KEY,
    request_hash TEXT NOT NULL,
    record_id TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
