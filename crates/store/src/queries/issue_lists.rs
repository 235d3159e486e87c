//! Filtered lists of tasks.

use super::issues::{CHILDREN, status_in};
use super::prelude::*;

const URGENCY: &str =
    "CASE priority WHEN 'critical' THEN 0 WHEN 'high' THEN 1 WHEN 'medium' THEN 2 ELSE 3 END";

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

/// A set of tasks that can be as large as the company, and whose index has the status before the number.
#[derive(Clone, Copy)]
enum Shelf {
    Company(CompanyId),
    Goal(GoalId),
    Project(ProjectId),
}

impl Shelf {
    /// None if the filter asks for more than a shelf and its statuses, or if one index has the order by itself.
    fn of(company: CompanyId, filter: &IssueFilter) -> Option<Self> {
        let IssueFilter {
            statuses,
            goal,
            project,
            assignee: None,
            parent: None,
            descendant_of: None,
            top_level: false,
            updated_since: None,
            text: None,
            urgent_first: false,
        } = filter
        else {
            return None;
        };
        match (*goal, *project) {
            (Some(goal), None) => Some(Self::Goal(goal)),
            (None, Some(project)) => Some(Self::Project(project)),
            (None, None) if !statuses.is_empty() => Some(Self::Company(company)),
            _ => None,
        }
    }
}

impl Db {
    pub(crate) fn issues(
        &mut self,
        company: CompanyId,
        filter: &IssueFilter,
        page: Page,
    ) -> Result<Vec<Issue>> {
        let mut found = match Shelf::of(company, filter) {
            Some(shelf) => self.newest_on(shelf, &filter.statuses, page)?,
            None => self.filtered(company, filter, page)?,
        };
        found.retain(|issue| issue.company_id == company);
        Ok(found)
    }

    /// Each status is in order in the index, so a page of several is the merge of a page of each, however many tasks
    /// there are. Neither engine plans it that way by itself.
    fn newest_on(&mut self, shelf: Shelf, statuses: &[IssueStatus], page: Page) -> Result<Vec<Issue>> {
        let mut newest: Vec<(u32, IssueId)> = Vec::new();
        for status in
            IssueStatus::ALL.iter().filter(|status| statuses.is_empty() || statuses.contains(status))
        {
            let all = issues::table
                .filter(issues::status.eq(status.raw()))
                .select((issues::issue_number, issues::id));
            let all = all.order(issues::issue_number.desc()).limit(page.offset.saturating_add(page.limit));
            newest.extend(match shelf {
                Shelf::Company(id) => {
                    self.all::<(u32, IssueId), _>(all.filter(issues::company_id.eq(id.raw())))
                }
                Shelf::Goal(id) => self.all(all.filter(issues::goal_id.eq(id.raw()))),
                Shelf::Project(id) => self.all(all.filter(issues::project_id.eq(id.raw()))),
            }?);
        }
        newest.sort_by(|a, b| b.cmp(a));
        in_batches(&page.of(newest.into_iter().map(|(_, id)| id)), |ids| {
            let listed = issues::table.filter(issues::id.eq_any(ids)).select(Issue::COLUMNS);
            self.all_uncached(listed.order(issues::issue_number.desc()))
        })
    }

    fn filtered(&mut self, company: CompanyId, filter: &IssueFilter, page: Page) -> Result<Vec<Issue>> {
        let narrow = filter.assignee.flatten().is_some()
            || filter.parent.is_some()
            || filter.descendant_of.is_some()
            || filter.goal.is_some()
            || filter.project.is_some();
        load_boxed!(self, {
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
            query.limit(page.limit).offset(page.offset)
        })
    }
}
