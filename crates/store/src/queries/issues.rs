use diesel::expression::SqlLiteral;

use super::prelude::*;

const PARENTS: &str = "SELECT i.parent_id FROM walk JOIN issues i ON i.id = walk.id";
pub(super) const CHILDREN: &str = "SELECT i.id FROM walk JOIN issues i ON i.parent_id = walk.id";

/// A task's parent and the tasks that it blocks. PostgreSQL allows one mention of `walk`, so each task is
/// taken twice, once for each kind.
const WAITERS: &str = "SELECT CASE kind.n WHEN 0 THEN i.parent_id ELSE b.issue_id END \
    FROM walk CROSS JOIN (SELECT 0 AS n UNION ALL SELECT 1) kind \
    LEFT JOIN issues i ON kind.n = 0 AND i.id = walk.id \
    LEFT JOIN issue_blockers b ON kind.n = 1 AND b.blocker_id = walk.id";

const URGENCY: &str =
    "CASE priority WHEN 'critical' THEN 0 WHEN 'high' THEN 1 WHEN 'medium' THEN 2 ELSE 3 END";

fn status_in(statuses: impl IntoIterator<Item = IssueStatus>) -> SqlLiteral<Bool> {
    let words: Vec<_> = statuses.into_iter().map(IssueStatus::as_str).collect();
    sql(&format!("issues.status IN ('{}')", words.join("', '")))
}

fn open() -> SqlLiteral<Bool> {
    status_in(IssueStatus::OPEN.iter().copied())
}

fn active() -> SqlLiteral<Bool> {
    status_in(IssueStatus::OPEN.iter().copied().filter(|status| status.is_active()))
}

#[diesel::declare_sql_function]
extern "SQL" {
    fn lower(
        text: diesel::sql_types::Nullable<diesel::sql_types::Text>,
    ) -> diesel::sql_types::Nullable<diesel::sql_types::Text>;
}

#[derive(Debug, Clone, Default)]
pub struct IssueFilter {
    /// Empty for any.
    pub statuses: Vec<IssueStatus>,
    /// `Some(None)` for unassigned tasks.
    pub assignee: Option<Option<AgentId>>,
    pub parent: Option<IssueId>,
    pub descendant_of: Option<IssueId>,
    pub goal: Option<GoalId>,
    pub project: Option<ProjectId>,
    pub top_level: bool,
    pub updated_since: Option<Timestamp>,
    /// Looked for in the identifier, the title and the description.
    pub text: Option<String>,
    /// Order by priority and then age, instead of newest first.
    pub urgent_first: bool,
}

impl Db {
    pub(crate) fn issue(&mut self, id: IssueId) -> Result<Option<Issue>> {
        self.first(issues::table.find(id.raw()).select(Issue::COLUMNS))
    }

    pub(crate) fn issue_identified(&mut self, identifier: &str) -> Result<Option<Issue>> {
        self.first(
            issues::table
                .filter(issues::identifier.eq(identifier.to_ascii_uppercase()))
                .select(Issue::COLUMNS),
        )
    }

    pub(crate) fn issue_briefs(&mut self, ids: &[IssueId]) -> Result<Vec<IssueBrief>> {
        in_batches(ids, |ids| {
            self.all_uncached(issues::table.filter(issues::id.eq_any(ids)).select(IssueBrief::COLUMNS))
        })
    }

    pub(crate) fn open_issue_states(&mut self, company: CompanyId) -> Result<Vec<IssueState>> {
        self.all(
            issues::table
                .filter(issues::company_id.eq(company.raw()).and(open()))
                .select(IssueState::COLUMNS),
        )
    }

    pub(crate) fn issue_states_of(&mut self, ids: &[IssueId]) -> Result<Vec<IssueState>> {
        in_batches(ids, |ids| {
            self.all_uncached(
                issues::table.filter(issues::id.eq_any(ids).and(open())).select(IssueState::COLUMNS),
            )
        })
    }

    pub(crate) fn open_child_states(&mut self, parents: &[IssueId]) -> Result<Vec<IssueState>> {
        in_batches(parents, |ids| {
            self.all_uncached(
                issues::table.filter(issues::parent_id.eq_any(ids).and(open())).select(IssueState::COLUMNS),
            )
        })
    }

    /// Each `(blocked, blocker)` of these tasks.
    pub(crate) fn blocks_on(&mut self, ids: &[IssueId]) -> Result<Vec<(IssueId, IssueId)>> {
        in_batches(ids, |ids| {
            self.all_uncached(issue_blockers::table.filter(issue_blockers::issue_id.eq_any(ids)))
        })
    }

    /// Each `(blocked, blocker)` of a company's open tasks.
    pub(crate) fn blocks_on_open_issues(&mut self, company: CompanyId) -> Result<Vec<(IssueId, IssueId)>> {
        let blocked =
            issues::table.inner_join(issue_blockers::table.on(issue_blockers::issue_id.eq(issues::id)));
        self.all(
            blocked
                .filter(issues::company_id.eq(company.raw()).and(open()))
                .select(issue_blockers::all_columns),
        )
    }

    /// A task and everything beneath it.
    pub(crate) fn tree(&mut self, id: IssueId) -> Result<Vec<IssueId>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), CHILDREN)).select(issues::id))
    }

    pub(crate) fn issues(
        &mut self,
        company: CompanyId,
        filter: &IssueFilter,
        page: Page,
    ) -> Result<Vec<Issue>> {
        let narrow = filter.assignee.flatten().is_some()
            || filter.parent.is_some()
            || filter.descendant_of.is_some()
            || filter.goal.is_some()
            || filter.project.is_some();
        let mut found: Vec<Issue> = decode(on_engine!(self, |connection| {
            let mut query = issues::table.select(Issue::COLUMNS).into_boxed();
            // Next to a narrower filter, this one would tempt SQLite to scan the company.
            if !narrow {
                query = query.filter(issues::company_id.eq(company.raw()));
            }
            if !filter.statuses.is_empty() {
                query = query.filter(status_in(filter.statuses.iter().copied()));
            }
            query = match filter.assignee {
                Some(Some(agent)) => query.filter(issues::assignee_agent_id.eq(agent.raw())),
                Some(None) => query.filter(issues::assignee_agent_id.is_null()),
                None => query,
            };
            if let Some(parent) = filter.parent {
                query = query.filter(issues::parent_id.eq(parent.raw()));
            }
            if let Some(top) = filter.descendant_of {
                query = query.filter(reached("issues.id", top.raw(), CHILDREN).and(issues::id.ne(top.raw())));
            }
            if let Some(goal) = filter.goal {
                query = query.filter(issues::goal_id.eq(goal.raw()));
            }
            if let Some(project) = filter.project {
                query = query.filter(issues::project_id.eq(project.raw()));
            }
            if filter.top_level {
                query = query.filter(issues::parent_id.is_null());
            }
            if let Some(since) = filter.updated_since {
                query = query.filter(issues::updated_at.ge(since.raw()));
            }
            if let Some(text) = &filter.text {
                let pattern = || {
                    lower(format!("%{}%", text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")))
                };
                let in_name = lower(issues::identifier.nullable()).like(pattern()).escape('\\');
                let in_title = lower(issues::title.nullable()).like(pattern()).escape('\\');
                query = query
                    .filter(in_name.or(in_title).or(lower(issues::description).like(pattern()).escape('\\')));
            }
            query = match filter.urgent_first {
                true => query.order((sql::<diesel::sql_types::Integer>(URGENCY), issues::issue_number)),
                false => query.order(issues::issue_number.desc()),
            };
            query.limit(page.limit).offset(page.offset).load(connection)
        }))?;
        found.retain(|issue| issue.company_id == company);
        Ok(found)
    }

    pub(crate) fn issue_counts(&mut self, company: CompanyId) -> Result<Vec<(IssueStatus, u32)>> {
        let issues = issues::table.filter(issues::company_id.eq(company.raw()));
        self.all(issues.group_by(issues::status).select((issues::status, count_star())))
    }

    /// A task and those above it, in no order.
    pub(crate) fn issue_line(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), PARENTS)).select(IssueBrief::COLUMNS))
    }

    pub(crate) fn descendants(&mut self, id: IssueId) -> Result<Vec<Issue>> {
        let beneath = reached("issues.id", id.raw(), CHILDREN).and(issues::id.ne(id.raw()));
        self.all(issues::table.filter(beneath).select(Issue::COLUMNS).order(issues::id))
    }

    /// A task and everything that waits for it, however indirectly.
    pub(crate) fn waiters(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), WAITERS)).select(IssueBrief::COLUMNS))
    }

    /// Each `(blocked, blocker)` among a task's [`Self::waiters`].
    pub(crate) fn blocks_among_waiters(&mut self, id: IssueId) -> Result<Vec<(IssueId, IssueId)>> {
        self.all(issue_blockers::table.filter(reached("issue_blockers.blocker_id", id.raw(), WAITERS)))
    }

    pub(crate) fn blockers(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        let blockers =
            issue_blockers::table.inner_join(issues::table.on(issues::id.eq(issue_blockers::blocker_id)));
        self.all(
            blockers
                .filter(issue_blockers::issue_id.eq(id.raw()))
                .select(IssueBrief::COLUMNS)
                .order(issue_blockers::blocker_id),
        )
    }

    pub(crate) fn dependents(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        let blocked =
            issue_blockers::table.inner_join(issues::table.on(issues::id.eq(issue_blockers::issue_id)));
        self.all(blocked.filter(issue_blockers::blocker_id.eq(id.raw())).select(IssueBrief::COLUMNS))
    }

    pub(crate) fn set_blockers(&mut self, id: IssueId, blockers: &[IssueId]) -> Result<()> {
        self.execute(delete(issue_blockers::table.filter(issue_blockers::issue_id.eq(id.raw()))))?;
        blockers.iter().try_for_each(|blocker| {
            let row = (issue_blockers::issue_id.eq(id.raw()), issue_blockers::blocker_id.eq(blocker.raw()));
            self.execute(insert_into(issue_blockers::table).values(row)).map(drop)
        })
    }

    pub(crate) fn has_children(&mut self, id: IssueId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(issues::table.filter(issues::parent_id.eq(id.raw())).select(issues::id))?
            .is_some())
    }

    pub(crate) fn has_open_children(&mut self, id: IssueId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(
                issues::table.filter(issues::parent_id.eq(id.raw()).and(open())).select(issues::id),
            )?
            .is_some())
    }

    pub(crate) fn has_open_issues_under(&mut self, goal: GoalId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(
                issues::table.filter(issues::goal_id.eq(goal.raw()).and(open())).select(issues::id),
            )?
            .is_some())
    }

    pub(crate) fn has_resolved_issues_under(&mut self, goal: GoalId) -> Result<bool> {
        let resolved =
            issues::goal_id.eq(goal.raw()).and(status_in([IssueStatus::Done, IssueStatus::Verified]));
        Ok(self.first::<IssueId, _>(issues::table.filter(resolved).select(issues::id))?.is_some())
    }

    pub(crate) fn last_child_change(&mut self, id: IssueId) -> Result<Option<Timestamp>> {
        self.first(
            issues::table
                .filter(issues::parent_id.eq(id.raw()))
                .select(issues::updated_at)
                .order(issues::updated_at.desc()),
        )
    }

    pub(crate) fn open_issues_of(&mut self, agent: AgentId) -> Result<Vec<Issue>> {
        self.all(
            issues::table
                .filter(issues::assignee_agent_id.eq(agent.raw()).and(open()))
                .select(Issue::COLUMNS)
                .order(issues::id),
        )
    }

    pub(crate) fn count_open_issues_of(&mut self, agent: AgentId) -> Result<u32> {
        self.count(issues::table.filter(issues::assignee_agent_id.eq(agent.raw()).and(open())).count())
    }

    pub(crate) fn active_issue_ids_of(&mut self, agent: AgentId) -> Result<Vec<IssueId>> {
        self.all(
            issues::table
                .filter(issues::assignee_agent_id.eq(agent.raw()).and(active()))
                .select(issues::id)
                .order(issues::id),
        )
    }

    pub(crate) fn active_issue_ids(&mut self, company: CompanyId) -> Result<Vec<IssueId>> {
        self.all(
            issues::table
                .filter(issues::company_id.eq(company.raw()).and(active()))
                .select(issues::id)
                .order(issues::id),
        )
    }

    pub(crate) fn last_change_to_issues_of(&mut self, agent: AgentId) -> Result<Option<Timestamp>> {
        let held = issues::table.filter(issues::assignee_agent_id.eq(agent.raw()).and(active()));
        self.first(held.select(issues::updated_at).order(issues::updated_at.desc()))
    }

    pub(crate) fn count_issues_created_by(&mut self, run: RunId) -> Result<u32> {
        self.count(issues::table.filter(issues::created_by_run_id.eq(run.raw())).count())
    }

    pub(crate) fn issues_checked_out_by(&mut self, run: RunId) -> Result<Vec<Issue>> {
        self.all(issues::table.filter(issues::checkout_run_id.eq(run.raw())).select(Issue::COLUMNS))
    }

    pub(crate) fn delete_issue(&mut self, id: IssueId) -> Result<()> {
        self.execute(delete(issues::table.find(id.raw()))).map(drop)
    }
}
