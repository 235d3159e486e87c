//! Recording a cost.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::Prices;
use crate::control::input::{MAX_NAME, line};
use crate::control::{
    Action, AgentId, Amount, Approval, BillingType, Cents, CompanyId, CostEvent, Decided, Effect, Fact,
    FollowUp, Goal, GoalId, Issue, IssueBrief, IssueId, Need, Project, ProjectId, Refusal, Run, RunId, Scope,
    ScopeType, Spend, Staff, Timestamp, Turn, Usage, Uuid, authorize_as, excerpt, routines,
};

/// The most that a month's total holds, of millionths of a cent or of tokens. It fits a column.
const MAX_TOTAL: u64 = Amount::MAX * 1_000_000;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewCost {
    pub agent_id: AgentId,
    pub provider: String,
    pub model: String,
    /// By default, what the tokens cost by the price table.
    pub cost_cents: Option<Cents>,
    /// Only kept. A cost counts in the month in which it is reported.
    pub occurred_at: Option<Timestamp>,
    pub biller: Option<String>,
    pub billing_type: Option<BillingType>,
    pub billing_code: Option<String>,
    pub input_tokens: Option<Amount>,
    pub cached_input_tokens: Option<Amount>,
    pub output_tokens: Option<Amount>,
    /// By default, the run's task.
    pub issue_id: Option<IssueId>,
    /// By default, the task's.
    pub project_id: Option<ProjectId>,
    /// By default, the goal that the task or the run serves.
    pub goal_id: Option<GoalId>,
    /// By default, the calling run.
    pub heartbeat_run_id: Option<RunId>,
}

impl NewCost {
    pub fn prices_needed(&self) -> Need {
        Need::when(self.cost_cents.is_none())
    }

    /// What a worker saw a run use. Cache writes count as input.
    pub fn of_run(run: &Run, usage: Usage) -> Self {
        let Usage { provider, model, billing_type, tokens, cost_cents } = usage;
        let amount = |count: u32| Some(Amount(count.into()));
        Self {
            agent_id: run.agent_id,
            provider,
            model: Some(excerpt(model.trim(), MAX_NAME - 1))
                .filter(|name| !name.is_empty())
                .unwrap_or("unknown".into()),
            cost_cents,
            occurred_at: None,
            biller: None,
            billing_type: Some(billing_type),
            billing_code: None,
            input_tokens: amount(tokens.input_tokens.saturating_add(tokens.cache_write_tokens)),
            cached_input_tokens: amount(tokens.cached_input_tokens),
            output_tokens: amount(tokens.output_tokens),
            issue_id: None,
            project_id: None,
            goal_id: None,
            heartbeat_run_id: Some(run.id),
        }
    }
}

/// The records that a cost names, or that its run stands for.
#[derive(Debug, Clone)]
pub struct CostFacts {
    /// The agent's chain.
    pub staff: Staff,
    pub run: Option<Run>,
    pub issue: Option<Issue>,
    pub goal: Option<Goal>,
    pub project: Option<Project>,
    pub served: Fact<Served>,
    pub prices: Fact<Prices>,
    /// The company's, this month. No other total is higher.
    pub spent: Option<Spend>,
}

/// What tells the goal of a run that is about neither a goal nor a task.
#[derive(Debug, Clone, Default)]
pub struct Served {
    /// The request that the run is about, or else that for its agent's hire.
    pub request: Option<Approval>,
    /// The task that this request holds back.
    pub issue: Option<Issue>,
    pub active_goals: Vec<Goal>,
}

impl Served {
    pub fn needed(run: Option<&Run>) -> Need<&Run> {
        Need::of(
            true,
            run.filter(|run| {
                run.goal_id.is_none() && run.subject.issue().is_none() && run.subject.chat().is_none()
            }),
        )
    }

    fn goal(&self) -> Option<GoalId> {
        let only = if let [only] = &self.active_goals[..] { Some(only.id) } else { None };
        let of_request = self.request.as_ref().and_then(|request| request.goal_id);
        self.issue.as_ref().map_or(of_request.or(only), |issue| issue.goal_id)
    }
}

/// The budgets that an agent's spending counts against: its own, each team's above it, and the company's.
pub fn scopes_charged(company: CompanyId, staff: &Staff, agent: AgentId) -> Vec<Scope> {
    let teams = [agent]
        .into_iter()
        .chain(staff.graph.chain_of_command(&agent))
        .map(|manager| Scope(ScopeType::Team, manager.0));
    [Scope(ScopeType::Agent, agent.0)]
        .into_iter()
        .chain(teams)
        .chain([Scope(ScopeType::Company, company.0)])
        .collect()
}

pub fn record(turn: &mut Turn, facts: &CostFacts, input: NewCost) -> Decided<Uuid> {
    let company_id = turn.company.id;
    let by_worker = turn.actor.may(Action::ChargeRun) && input.heartbeat_run_id.is_some();
    if !by_worker {
        authorize_as(&turn.actor, Action::ReportCost, Some(input.agent_id))?;
    }
    let run = facts.run.as_ref().filter(|run| run.agent_id == input.agent_id && run.company_id == company_id);
    let project = facts.project.as_ref().filter(|project| project.company_id == company_id);
    let issue = facts.issue.as_ref().filter(|issue| issue.company_id == company_id);
    let goal = facts.goal.as_ref().filter(|goal| goal.company_id == company_id);
    let references = [
        // A run's last cost may come after its agent was deleted.
        ("agentId", "agent", facts.staff.get(input.agent_id).is_none() && run.is_none()),
        ("projectId", "project", input.project_id.is_some() && project.is_none()),
        ("heartbeatRunId", "run by this agent", input.heartbeat_run_id.is_some() && run.is_none()),
        ("issueId", "task", input.issue_id.is_some() && issue.is_none()),
        ("goalId", "goal", input.goal_id.is_some() && goal.is_none()),
    ];
    if let Some((field, what, _)) = references.into_iter().find(|&(_, _, unknown)| unknown) {
        return Err(Refusal::unknown(field, what));
    }

    let of_run = run.and_then(|run| run.goal_id).or(facts.served.get()?.goal().filter(|_| issue.is_none()));
    let provider = line("provider", &input.provider, MAX_NAME)?;
    let mut event = CostEvent {
        id: turn.new_id(),
        company_id,
        agent_id: input.agent_id,
        issue_id: issue.map(|issue| issue.id),
        project_id: input.project_id.or(issue.and_then(|issue| issue.project_id)),
        goal_id: input.goal_id.or(issue.and_then(|issue| issue.goal_id)).or(of_run),
        heartbeat_run_id: run.map(|run| run.id),
        model: line("model", &input.model, MAX_NAME)?,
        biller: line("biller", input.biller.as_deref().unwrap_or(&provider), MAX_NAME)?,
        provider,
        billing_type: input.billing_type.unwrap_or_default(),
        billing_code: input.billing_code,
        microcents: input.cost_cents,
        input_tokens: input.input_tokens.unwrap_or_default(),
        cached_input_tokens: input.cached_input_tokens.unwrap_or_default(),
        output_tokens: input.output_tokens.unwrap_or_default(),
        occurred_at: input.occurred_at.unwrap_or(turn.now),
        created_at: turn.now,
    };
    let tokens = Amount(event.input_tokens.0 + event.cached_input_tokens.0 + event.output_tokens.0);
    if event.microcents.is_none() && tokens.0 == 0 && !by_worker {
        return Err(Refusal::field("costCents", "is required, unless tokens are given to be costed."));
    }
    if event.microcents.is_none() {
        event.microcents = facts.prices.get()?.cost_of_event(&event);
    }
    // A worker reports what has been used already, and refusing that would undo the end of its run.
    if !by_worker {
        check_fits(facts.spent.as_ref(), event.microcents.unwrap_or_default())?;
    }
    turn.log(
        "cost.reported",
        event.agent_id,
        json!({"costCents": event.microcents, "tokens": tokens, "model": event.model}),
    );
    let mut charges = Charges::default();
    charges.add(&facts.staff, &event, tokens);
    charges.book(turn);
    routines::charge(turn, issue.map(Issue::brief).as_ref(), &event, tokens);
    let id = event.id;
    turn.insert(event);
    Ok(id)
}

fn check_fits(spent: Option<&Spend>, more: Cents) -> Decided<()> {
    if spent.map_or(0, |spent| spent.microcents.0).saturating_add(more.0) > MAX_TOTAL {
        let message =
            format!("This cost would take a month's total past {} cents. Check its unit.", Amount::MAX);
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    Ok(())
}

/// What some costs of this month add to the running totals: one charge for each scope, however many they are.
#[derive(Default)]
struct Charges {
    /// In the order of [`scopes_charged`], so that an agent's budget is settled before those above it.
    order: Vec<Scope>,
    sums: BTreeMap<Scope, Spend>,
}

impl Charges {
    fn add(&mut self, staff: &Staff, event: &CostEvent, tokens: Amount) {
        let (company_id, month) = (event.company_id, event.created_at.start_of_month());
        let microcents = event.microcents.unwrap_or_default();
        let task = event.issue_id.map(|issue| Scope(ScopeType::Issue, issue.0));
        for scope in scopes_charged(company_id, staff, event.agent_id).into_iter().chain(task) {
            let more =
                Spend { scope_id: scope.1, scope_type: scope.0, month, company_id, microcents, tokens };
            let sum = self.sums.entry(scope).or_insert_with(|| {
                self.order.push(scope);
                Spend { microcents: Cents(0), tokens: Amount(0), ..more }
            });
            *sum = sum.plus(&more);
        }
    }

    fn book(self, turn: &mut Turn) {
        self.sums.into_values().for_each(|sum| turn.push(Effect::Charge(sum)));
        let budgets = self.order.into_iter().filter(|scope| scope.0 != ScopeType::Issue);
        budgets.for_each(|scope| turn.then(FollowUp::SettleBudget(scope)));
    }
}

/// `unpriced` are this month's costs with no amount. Their tokens were counted when they were reported.
pub fn price_unpriced(
    turn: &mut Turn,
    staff: &Staff,
    prices: &Prices,
    unpriced: Vec<CostEvent>,
    tasks: &[IssueBrief],
) {
    let tasks: BTreeMap<_, _> = tasks.iter().map(|task| (task.id, task)).collect();
    let mut charges = Charges::default();
    for mut event in unpriced {
        event.microcents = prices.cost_of_event(&event);
        if event.microcents.is_some() {
            charges.add(staff, &event, Amount(0));
            routines::charge(turn, event.issue_id.and_then(|id| tasks.get(&id).copied()), &event, Amount(0));
            turn.update(event);
        }
    }
    charges.book(turn);
}

impl Spend {
    /// A total stops growing where it is at or above every cap, and never wraps.
    #[must_use]
    pub fn plus(&self, more: &Self) -> Self {
        let add = |a: u64, b: u64| a.saturating_add(b).min(MAX_TOTAL);
        let microcents = Cents(add(self.microcents.0, more.microcents.0));
        Self { microcents, tokens: Amount(add(self.tokens.0, more.tokens.0)), ..*self }
    }
}
