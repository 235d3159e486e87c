use super::prelude::*;

pub(super) const GOAL_PARENTS: &str = "SELECT g.parent_id FROM walk JOIN goals g ON g.id = walk.id";
pub(super) const SUBGOALS: &str = "SELECT g.id FROM walk LEFT JOIN goals g ON g.parent_id = walk.id";

impl Db {
    pub(crate) fn goal(&mut self, id: GoalId) -> Result<Option<Goal>> {
        self.first(goals::table.find(id.raw()).select(Goal::COLUMNS))
    }

    pub(crate) fn goals(&mut self, company: CompanyId, page: Page) -> Result<Vec<Goal>> {
        let goals = goals::table.filter(goals::company_id.eq(company.raw()));
        self.all(goals.select(Goal::COLUMNS).order(goals::id).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn goals_that_are(&mut self, company: CompanyId, status: GoalStatus) -> Result<Vec<Goal>> {
        let wanted = goals::company_id.eq(company.raw()).and(goals::status.eq(status.raw()));
        self.all(goals::table.filter(wanted).select(Goal::COLUMNS).order(goals::id))
    }

    /// The goal that an input names, or else the company's oldest active one.
    pub(crate) fn goal_or_default(
        &mut self,
        company: CompanyId,
        named: Option<GoalId>,
    ) -> Result<Option<Goal>> {
        let active = goals::company_id.eq(company.raw()).and(goals::status.eq(GoalStatus::Active.raw()));
        match named {
            Some(id) => self.goal(id),
            None => self.first(goals::table.filter(active).select(Goal::COLUMNS).order(goals::id)),
        }
    }

    /// A goal and those above it.
    pub(crate) fn goal_line(&mut self, id: GoalId) -> Result<Vec<Goal>> {
        self.all(goals::table.filter(reached("goals.id", id.raw(), GOAL_PARENTS)).select(Goal::COLUMNS))
    }

    pub(crate) fn subgoals(&mut self, id: GoalId) -> Result<Vec<Goal>> {
        self.all(goals::table.filter(goals::parent_id.eq(id.raw())).select(Goal::COLUMNS).order(goals::id))
    }

    pub(crate) fn has_active_subgoal(&mut self, id: GoalId) -> Result<bool> {
        let active = goals::parent_id.eq(id.raw()).and(goals::status.eq(GoalStatus::Active.raw()));
        Ok(self.first::<GoalId, _>(goals::table.filter(active).select(goals::id))?.is_some())
    }

    pub(crate) fn delete_goal(&mut self, id: GoalId) -> Result<()> {
        self.execute(delete(goals::table.find(id.raw())))
    }
}
