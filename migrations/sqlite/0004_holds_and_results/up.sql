ALTER TABLE companies ADD COLUMN license TEXT;

ALTER TABLE agents ADD COLUMN rate_limited_until BIGINT;
CREATE INDEX agents_by_rate_limit ON agents (rate_limited_until) WHERE rate_limited_until IS NOT NULL;

ALTER TABLE workers ADD COLUMN is_silent BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE goals ADD COLUMN is_held BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE goals SET is_held = TRUE WHERE status = 'cancelled' AND parent_id IS NULL;

ALTER TABLE issues ADD COLUMN is_held BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE issues ADD COLUMN left_by TEXT;
CREATE INDEX issues_by_leaver ON issues (left_by) WHERE left_by IS NOT NULL;

-- Only the board leaves a task blocked on nothing.
UPDATE issues SET is_held = TRUE
WHERE status = 'blocked' AND wake_at IS NULL
    AND NOT EXISTS (
        SELECT 1 FROM issues child
        WHERE child.parent_id = issues.id AND child.status NOT IN ('done', 'verified', 'cancelled')
    )
    AND NOT EXISTS (
        SELECT 1 FROM issue_blockers b JOIN issues blocker ON blocker.id = b.blocker_id
        WHERE b.issue_id = issues.id AND blocker.status NOT IN ('done', 'verified', 'cancelled')
    )
    AND NOT EXISTS (
        SELECT 1 FROM issue_approvals link JOIN approvals request ON request.id = link.approval_id
        WHERE link.issue_id = issues.id AND request.status IN ('pending', 'revision_requested')
    );

CREATE TABLE earlier_results (
    id TEXT NOT NULL PRIMARY KEY,
    issue_id TEXT NOT NULL REFERENCES issues ON DELETE CASCADE,
    result TEXT NOT NULL,
    replaced_at BIGINT NOT NULL
);
CREATE INDEX earlier_results_by_issue ON earlier_results (issue_id, id);
