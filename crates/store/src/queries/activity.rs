use super::prelude::*;

#[derive(Debug, Clone, Copy, Default)]
pub struct ActivityFilter {
    pub agent: Option<AgentId>,
    pub entity_type: Option<EntityType>,
    pub entity: Option<Uuid>,
    /// Leaves out the routine work of runs: their starts, ends and costs. A failure stays.
    pub hides_machinery: bool,
}

const NEWS: &str = "(action NOT IN ('run.started', 'run.skipped', 'run.finished', 'cost.reported', 'issue.checked_out', \
    'issue.branch_created', 'issue.work_saved') OR (action = 'run.finished' AND details ->> 'status' IN ('failed', 'timed_out')))";

impl Db {
    /// Newest first.
    pub(crate) fn activity(
        &mut self,
        company: CompanyId,
        filter: ActivityFilter,
        page: Page,
    ) -> Result<Vec<Activity>> {
        let mut found: Vec<Activity> = load_boxed!(self, {
            let all = activity::table.select(Activity::COLUMNS).into_boxed();
            let mut query = match filter.entity {
                Some(entity) => all.filter(activity::entity_id.eq(entity.raw())),
                None => all.filter(activity::company_id.eq(company.raw())),
            };
            if let Some(agent) = filter.agent {
                query = query.filter(activity::agent_id.eq(agent.raw()));
            }
            if let Some(entity_type) = filter.entity_type {
                query = query.filter(activity::entity_type.eq(entity_type.raw()));
            }
            if filter.hides_machinery {
                query = query.filter(sql::<Bool>(NEWS));
            }
            query.order(activity::seq.desc()).limit(page.limit).offset(page.offset)
        })?;
        found.retain(|row| row.company_id == company);
        Ok(found)
    }

    /// Oldest first, each with its position.
    pub(crate) fn activity_after(
        &mut self,
        company: CompanyId,
        position: i64,
        page: Page,
    ) -> Result<Vec<(i64, Activity)>> {
        let newer =
            activity::table.filter(activity::company_id.eq(company.raw()).and(activity::seq.gt(position)));
        self.all(newer.select((activity::seq, Activity::COLUMNS)).order(activity::seq).limit(page.limit))
    }

    /// Of every company. Only SQLite commits rows in the order of their positions.
    pub(crate) fn companies_active_after(&mut self, position: i64) -> Result<Vec<(i64, CompanyId)>> {
        let newer = activity::table.filter(activity::seq.gt(position));
        self.all(newer.select((activity::seq, activity::company_id)).order(activity::seq.desc()).limit(1000))
    }

    pub(crate) fn last_activity_position(&mut self, company: CompanyId) -> Result<Option<i64>> {
        self.first(
            activity::table
                .filter(activity::company_id.eq(company.raw()))
                .select(activity::seq)
                .order(activity::seq.desc()),
        )
    }
}
