use super::prelude::*;

#[derive(Debug, Clone, Copy, Default)]
pub struct ActivityFilter {
    pub agent: Option<AgentId>,
    pub entity_type: Option<EntityType>,
    pub entity: Option<Uuid>,
}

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

    pub(crate) fn last_activity_position(&mut self, company: CompanyId) -> Result<Option<i64>> {
        self.first(
            activity::table
                .filter(activity::company_id.eq(company.raw()))
                .select(activity::seq)
                .order(activity::seq.desc()),
        )
    }
}
