//! `paperclip budget`

use anyhow::{Context, Result};
use paperclip_core::control::budgets::BudgetPolicy;
use paperclip_core::control::view::{AgentCosts, BudgetOverview, BudgetView, CostSummary};
use paperclip_core::control::{Amount, Cents, Metric, Scope, ScopeType};

use crate::input;
use crate::session::Session;
use crate::terminal::{Sheet, table};
use crate::wording::{cap, cost, count, line, spend, state};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show this month's caps and spend (the default)
    #[command(aliases = ["list", "ls", "view"])]
    Show,
    /// Set a monthly cap, by default the company's. 0 removes it
    Set {
        /// The cap
        #[arg(value_parser = input::dollars, required_unless_present = "tokens")]
        dollars: Option<Amount>,
        /// A cap in tokens instead
        #[arg(long, conflicts_with = "dollars")]
        tokens: Option<u64>,
        /// Cap this agent
        #[arg(short, long)]
        agent: Option<String>,
        /// Cap this agent together with everyone beneath it
        #[arg(long, value_name = "AGENT", conflicts_with = "agent")]
        team: Option<String>,
    },
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let Self::Set { dollars, tokens, agent, team } = self else { return show(session) };
        let company = session.company()?.id;
        let Scope(scope_type, scope_id) =
            match (session.agent_id(agent.as_deref())?, session.agent_id(team.as_deref())?) {
                (Some(agent), _) => Scope(ScopeType::Agent, agent.into()),
                (_, Some(manager)) => Scope(ScopeType::Team, manager.into()),
                _ => Scope(ScopeType::Company, company.into()),
            };
        let metric = if tokens.is_some() { Metric::Tokens } else { Metric::Cents };
        let amount = dollars.or(tokens.map(Amount)).context("Give the cap, in dollars or with --tokens.")?;
        let policy = BudgetPolicy { scope_type, scope_id, metric: Some(metric), amount };
        let budget =
            session.post::<BudgetView>(&format!("/companies/{company}/budgets/policies"), &policy)?;
        session.done(&budget, |budget| {
            let stop = if budget.paused { " That is spent already, so it is paused." } else { "" };
            format!("The budget of {}: {}.{stop}", whose(budget), limit(budget))
        })
    }
}

fn whose(budget: &BudgetView) -> String {
    line(&budget.scope_name) + if budget.scope_type == ScopeType::Team { "'s team" } else { "" }
}

fn limit(budget: &BudgetView) -> String {
    match budget.metric {
        Metric::Tokens if budget.amount.0 > 0 => format!("{} a month", count(budget.amount.0, "token")),
        _ => cap(budget.amount),
    }
}

fn show(session: &Session) -> Result<()> {
    let company = session.company()?;
    let path = format!("/companies/{}", company.id);
    let overview = session.get::<BudgetOverview>(&format!("{path}/budgets/overview"))?;
    session.show(&overview, |overview| {
        let summary = session.get::<CostSummary>(&format!("{path}/costs/summary"))?;
        let by_agent = session.get::<Vec<AgentCosts>>(&format!("{path}/costs/by-agent"))?;
        let caps = overview.policies.iter().map(|budget| {
            let counted = match budget.metric {
                Metric::Tokens => count(budget.observed_amount, "token"),
                Metric::Cents => {
                    let known = Cents::try_from(budget.observed_amount).unwrap_or_default();
                    // A team has no count of its own, and any of the company's may be its.
                    let own = by_agent.iter().filter(|costs| budget.scope_type != ScopeType::Agent || costs.agent_id.0 == budget.scope_id);
                    spend(known, own.into_iter().any(|costs| costs.totals.is_partly_unknown()))
                }
            };
            let used = if counted == "unknown" { String::new() } else { format!("{:.0}%", budget.utilization_percent.floor()) };
            [whose(budget), limit(budget), counted, used, state(budget.status)]
        });
        let agents = by_agent.iter().map(|AgentCosts { agent_name, totals, .. }| {
            let read = totals.input_tokens.saturating_add(totals.cached_input_tokens);
            [line(agent_name.as_deref().unwrap_or("a former agent")), cost(totals), read.to_string(), totals.output_tokens.to_string()]
        });
        let mut sheet = Sheet::new(&format!("{} this month", company.name));
        sheet
            .field("Spent", spend(summary.spend_cents, summary.is_partly_unknown()))
            .passage("Caps", Some(table(["SCOPE", "CAP", "SPENT", "USED", "STATUS"], caps, "None. Set one with `paperclip budget set DOLLARS`.")))
            .passage("By agent", Some(table(["AGENT", "SPENT", "TOKENS IN", "TOKENS OUT"], agents, "")));
        if summary.unpriced_tokens > 0 {
            let unpriced = count(summary.unpriced_tokens, "token");
            sheet.hint(&format!("No cap in dollars sees the {unpriced} whose price is unknown. See `paperclip price set --help`."));
        }
        Ok(sheet.text())
    })
}
