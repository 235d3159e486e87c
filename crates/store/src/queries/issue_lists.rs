//! Filtered lists of tasks.

use paperclip_core::control::search::{Indexed, Phrase};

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
    /// Empty for any.
    pub priorities: Vec<Priority>,
    /// Only those that stand still until the board acts.
    pub stalled: bool,
    /// Words of the task or of its comments, in any order. The task that it identifies comes first.
    pub text: Option<String>,
    /// Whether `text` may also be any part of the identifier, the title or the description. That reads every task.
    pub within_words: bool,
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
            priorities,
            stalled: false,
            text: None,
            within_words: _,
            urgent_first: false,
        } = filter
        else {
            return None;
        };
        match (*goal, *project) {
            _ if !priorities.is_empty() => None,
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
            None => self.filtered(company, filter, None, page)?,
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
            let found = issues::table.filter(issues::id.eq_any(ids)).select(Issue::COLUMNS);
            self.all_uncached(found.order(issues::issue_number.desc()))
        })
    }

    /// `among` stands for `filter.stalled`, which no query can tell.
    pub(crate) fn filtered(
        &mut self,
        company: CompanyId,
        filter: &IssueFilter,
        among: Option<&[IssueId]>,
        page: Page,
    ) -> Result<Vec<Issue>> {
        let text = filter.text.as_deref().map(str::trim).unwrap_or_default();
        let phrase =
            Phrase::new(text).map(|phrase| phrase.anywhere(company, &[Indexed::Issue, Indexed::Comment]));
        let has_words = phrase.map_or("FALSE".to_owned(), |terms| self.issue_has(&terms));
        let identified = || issues::identifier.eq(text.to_ascii_uppercase());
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
            if let Some(ids) = among {
                query = query.filter(sql::<Bool>(&format!("issues.id IN {}", listed(ids))));
            }
            if !filter.priorities.is_empty() {
                query =
                    query.filter(sql::<Bool>(&format!("issues.priority IN {}", listed(&filter.priorities))));
            }
            if filter.top_level {
                query = query.filter(issues::parent_id.is_null());
            }
            if let Some(since) = filter.updated_since {
                query = query.filter(issues::updated_at.ge(since.raw()));
            }
            if filter.text.is_some() && !filter.within_words {
                query = query.filter(identified().or(sql::<Bool>(&has_words)));
            } else if let Some(text) = &filter.text {
                let pattern = || {
                    lower(format!("%{}%", text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")))
                };
                let in_name = lower(issues::identifier.nullable()).like(pattern()).escape('\\');
                let in_title = lower(issues::title.nullable()).like(pattern()).escape('\\');
                let in_description = lower(issues::description).like(pattern()).escape('\\');
                query = query.filter(in_name.or(in_title).or(in_description).or(sql::<Bool>(&has_words)));
            }
            if filter.text.is_some() {
                query = query.order(identified().desc());
            }
            query = match filter.urgent_first {
                true => {
                    query.then_order_by((sql::<diesel::sql_types::Integer>(URGENCY), issues::issue_number))
                }
                false => query.then_order_by(issues::issue_number.desc()),
            };
            query.limit(page.limit).offset(page.offset)
        })
    }
}
