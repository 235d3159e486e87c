use super::prelude::*;
use crate::engine::sql_types::RawId;

const MANAGERS: &str = "SELECT a.reports_to FROM walk JOIN agents a ON a.id = walk.id";
pub(super) const REPORTS: &str = "SELECT a.id FROM walk LEFT JOIN agents a ON a.reports_to = walk.id";

#[diesel::dsl::auto_type]
fn serving_in(company: CompanyId) -> _ {
    let company: RawId = company.raw();
    let terminated: String = AgentStatus::Terminated.raw();
    agents::table.filter(agents::company_id.eq(company).and(agents::status.ne(terminated)))
}

impl Db {
    pub(crate) fn agent(&mut self, id: AgentId) -> Result<Option<Agent>> {
        self.first(agents::table.find(id.raw()).select(Agent::COLUMNS))
    }

    pub(crate) fn agent_brief(&mut self, id: AgentId) -> Result<Option<AgentBrief>> {
        self.first(agents::table.find(id.raw()).select(AgentBrief::COLUMNS))
    }

    /// Those that are not terminated, here and in the next three.
    pub(crate) fn agents(&mut self, company: CompanyId, page: Page) -> Result<Vec<Agent>> {
        self.all(
            serving_in(company)
                .select(Agent::COLUMNS)
                .order(agents::id)
                .limit(page.limit)
                .offset(page.offset),
        )
    }

    pub(crate) fn agent_counts(&mut self, company: CompanyId) -> Result<Vec<(AgentStatus, u32)>> {
        self.all(serving_in(company).group_by(agents::status).select((agents::status, count_star())))
    }

    pub(crate) fn agents_keyed(
        &mut self,
        company: CompanyId,
        keys: &[String],
    ) -> Result<Vec<(String, AgentId)>> {
        in_batches(keys, |keys| {
            self.all_uncached(
                serving_in(company)
                    .filter(agents::url_key.eq_any(keys))
                    .select((agents::url_key, agents::id)),
            )
        })
    }

    /// If an agent has this key, all whose key starts with it. A key holds no wildcard.
    pub(crate) fn namesakes(&mut self, company: CompanyId, key: String) -> Result<Vec<(AgentId, String)>> {
        let pattern = format!("{key}%");
        if self
            .first::<AgentId, _>(serving_in(company).filter(agents::url_key.eq(key)).select(agents::id))?
            .is_none()
        {
            return Ok(Vec::new());
        }
        self.all(
            serving_in(company).filter(agents::url_key.like(pattern)).select((agents::id, agents::url_key)),
        )
    }

    /// The whole company, terminated agents included.
    pub(crate) fn org(&mut self, company: CompanyId) -> Result<Vec<AgentBrief>> {
        self.all(
            agents::table
                .filter(agents::company_id.eq(company.raw()))
                .select(AgentBrief::COLUMNS)
                .order(agents::id),
        )
    }

    pub(crate) fn roots(&mut self, company: CompanyId) -> Result<Vec<AgentBrief>> {
        let roots =
            agents::table.filter(agents::reports_to.is_null().and(agents::company_id.eq(company.raw())));
        // Sorted here, because asking for the order would tempt SQLite to scan the company.
        let mut roots: Vec<AgentBrief> = self.all(roots.select(AgentBrief::COLUMNS))?;
        roots.sort_by_key(|root| root.id);
        Ok(roots)
    }

    pub(crate) fn reports(&mut self, manager: AgentId) -> Result<Vec<Agent>> {
        self.all(
            agents::table
                .filter(agents::reports_to.eq(manager.raw()))
                .select(Agent::COLUMNS)
                .order(agents::id),
        )
    }

    /// An agent and those above it, in no order.
    pub(crate) fn chain_briefs(&mut self, id: AgentId) -> Result<Vec<AgentBrief>> {
        self.all(agents::table.filter(reached("agents.id", id.raw(), MANAGERS)).select(AgentBrief::COLUMNS))
    }

    pub(crate) fn chain_agents(&mut self, id: AgentId) -> Result<Vec<Agent>> {
        self.all(agents::table.filter(reached("agents.id", id.raw(), MANAGERS)).select(Agent::COLUMNS))
    }

    /// An agent and everyone beneath it.
    pub(crate) fn team(&mut self, top: AgentId) -> Result<Vec<AgentId>> {
        self.all(
            agents::table
                .filter(reached("agents.id", top.raw(), REPORTS))
                .select(agents::id)
                .order(agents::id),
        )
    }

    pub(crate) fn agent_states(&mut self, company: CompanyId) -> Result<Vec<AgentState>> {
        self.all(
            agents::table
                .filter(agents::company_id.eq(company.raw()))
                .select(AgentState::COLUMNS)
                .order(agents::id),
        )
    }

    pub(crate) fn agent_states_of(&mut self, ids: &[AgentId]) -> Result<Vec<AgentState>> {
        in_batches(ids, |ids| {
            self.all_uncached(agents::table.filter(agents::id.eq_any(ids)).select(AgentState::COLUMNS))
        })
    }

    /// Each with its reason.
    pub(crate) fn agents_failed_with(
        &mut self,
        company: CompanyId,
        code: RunError,
    ) -> Result<Vec<(AgentId, Option<String>)>> {
        self.all(
            serving_in(company)
                .filter(agents::error_code.eq(code.raw()))
                .select((agents::id, agents::error_reason)),
        )
    }

    pub(crate) fn capped_agents(&mut self, company: CompanyId) -> Result<Vec<AgentId>> {
        let capped = agents::budget_monthly_cents
            .gt(0)
            .or(agents::budget_monthly_tokens.gt(0))
            .or(agents::team_budget_monthly_cents.gt(0));
        self.all(serving_in(company).filter(capped).select(agents::id).order(agents::id))
    }

    pub(crate) fn count_budget_paused(&mut self, company: CompanyId) -> Result<u32> {
        self.count(serving_in(company).filter(agents::pause_reason.eq(PauseReason::Budget.raw())).count())
    }

    /// The agents whose timers tick first, with the time.
    pub(crate) fn next_ticks(&mut self) -> Result<Vec<(AgentId, Timestamp)>> {
        let ticking = agents::table.filter(agents::next_tick_at.is_not_null());
        self.all(
            ticking
                .select((agents::id, agents::next_tick_at.assume_not_null()))
                .order(agents::next_tick_at)
                .limit(100),
        )
    }

    /// Those that end first.
    pub(crate) fn next_rate_limits(&mut self) -> Result<Vec<(AgentId, Timestamp)>> {
        let limited = agents::table.filter(agents::rate_limited_until.is_not_null());
        let ends = limited.select((agents::id, agents::rate_limited_until.assume_not_null()));
        self.all(ends.order(agents::rate_limited_until).limit(100))
    }

    pub(crate) fn set_timer(
        &mut self,
        id: AgentId,
        ticked_at: Option<Timestamp>,
        next: Option<Timestamp>,
    ) -> Result<()> {
        let timer = (agents::ticked_at.eq(ticked_at.raw()), agents::next_tick_at.eq(next.raw()));
        self.execute(update(agents::table.find(id.raw())).set(timer))
    }

    pub(crate) fn delete_agent(&mut self, id: AgentId) -> Result<()> {
        self.execute(delete(agents::table.find(id.raw())))
    }

    /// A token that is not revoked, with the permissions of its agent, who is not terminated.
    pub(crate) fn live_token(&mut self, hash: &str) -> Result<Option<(Token, Permissions)>> {
        let held = tokens::table.inner_join(agents::table.on(agents::id.eq(tokens::agent_id)));
        let live = tokens::revoked_at.is_null().and(agents::status.ne(AgentStatus::Terminated.raw()));
        self.first(
            held.filter(tokens::hash.eq(hash.to_owned()).and(live))
                .select((Token::COLUMNS, agents::permissions)),
        )
    }

    pub(crate) fn token(&mut self, id: KeyId) -> Result<Option<Token>> {
        self.first(tokens::table.find(id.raw()).select(Token::COLUMNS))
    }

    pub(crate) fn keys(&mut self, agent: AgentId, page: Page) -> Result<Vec<Token>> {
        let keys = tokens::table.filter(tokens::agent_id.eq(agent.raw()).and(tokens::run_id.is_null()));
        self.all(keys.select(Token::COLUMNS).order(tokens::id).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn delete_token(&mut self, id: KeyId) -> Result<()> {
        self.execute(delete(tokens::table.find(id.raw())))
    }

    pub(crate) fn delete_tokens_of(&mut self, agent: AgentId) -> Result<()> {
        self.execute(delete(tokens::table.filter(tokens::agent_id.eq(agent.raw()))))
    }
}
