//! What the pages show, and the API has no reply for.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::BudgetView;
use crate::control::budgets::Budget;
use crate::control::{
    AgentBrief, AgentId, Approval, Cents, Goal, IssueBrief, IssueId, IssueStatus, Metric, Staff,
};
use crate::org::{Member, OrgGraph};

/// The most tasks that one [`WorkTree`] holds.
pub const MAX_TREE: u32 = 500;

/// Whose turn it is on a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Desk {
    Board,
    /// An agent is reviewing it, or revising it.
    Agents,
    Closed,
}

/// What was spent, as far as prices are known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cost {
    pub cents: Cents,
    /// Whether tokens were used whose price is unknown, and which `cents` leaves out.
    pub unpriced: bool,
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.cents = Cents(self.cents.0.saturating_add(other.cents.0));
        self.unpriced |= other.unpriced;
    }

    /// Of each spender, from any number of priced `parts` and the spenders that had `unpriced` ones.
    pub fn of_each<Id: Eq + Hash>(parts: Vec<(Id, Cents)>, unpriced: Vec<Id>) -> HashMap<Id, Self> {
        let mut costs = HashMap::<Id, Self>::new();
        for (id, cents) in parts {
            costs.entry(id).or_default().add(Self { cents, unpriced: false });
        }
        for id in unpriced {
            costs.entry(id).or_default().unpriced = true;
        }
        costs
    }
}

/// Each cap that these budgets have, the nearest to being spent first.
pub fn caps(budgets: &[Budget]) -> Vec<BudgetView> {
    let all = budgets.iter().flat_map(|budget| [(budget, Metric::Cents), (budget, Metric::Tokens)]);
    let capped = all.filter(|&(budget, metric)| budget.cap(metric).0 > 0);
    let mut caps: Vec<_> = capped.map(|(budget, metric)| BudgetView::new(budget, metric)).collect();
    caps.sort_by(|a, b| b.utilization_percent.total_cmp(&a.utilization_percent));
    caps
}

/// An agent in the org chart.
#[derive(Debug, Clone)]
pub struct Seat {
    pub agent: AgentBrief,
    pub depth: usize,
    pub open_issues: u32,
    pub spent: Cost,
    pub invalid_chain: bool,
    /// It can work, and has a paused manager somewhere above it.
    pub escalation_paused: bool,
}

/// A manager before its reports. `staff` is the whole company.
pub fn seats(staff: Staff, open_issues: &HashMap<AgentId, u32>, spent: &HashMap<AgentId, Cost>) -> Vec<Seat> {
    let chains = staff.graph.chain_summaries();
    let seat = |(agent, depth): (AgentBrief, usize)| {
        let chain = chains.get(&agent.id);
        let invalid_chain = chain.is_some_and(|chain| chain.fault.is_some());
        let under_a_pause = chain.is_some_and(|chain| chain.nearest_paused.is_some());
        Seat {
            depth,
            open_issues: open_issues.get(&agent.id).copied().unwrap_or_default(),
            spent: spent.get(&agent.id).copied().unwrap_or_default(),
            invalid_chain,
            escalation_paused: under_a_pause && !invalid_chain && agent.status.is_invokable(),
            agent,
        }
    };
    staff.into_chart().map(seat).collect()
}

/// How far some tasks have come, and what they have cost.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Headway {
    /// Done or verified.
    pub resolved: u32,
    pub blocked: u32,
    /// Every open task, the blocked ones included.
    pub open: u32,
    pub cancelled: u32,
    pub cost: Cost,
}

impl Headway {
    pub fn new(counts: impl IntoIterator<Item = (IssueStatus, u32)>, cost: Cost) -> Self {
        let mut progress = Self { cost, ..Self::default() };
        for (status, count) in counts {
            match status {
                IssueStatus::Cancelled => progress.cancelled += count,
                _ if status.is_resolved() => progress.resolved += count,
                _ => progress.open += count,
            }
            progress.blocked += if status == IssueStatus::Blocked { count } else { 0 };
        }
        progress
    }

    /// The tasks that count towards progress: all but the cancelled.
    pub fn wanted(&self) -> u32 {
        self.resolved + self.open
    }

    fn add(&mut self, other: Self) {
        self.resolved += other.resolved;
        self.blocked += other.blocked;
        self.open += other.open;
        self.cancelled += other.cancelled;
        self.cost.add(other.cost);
    }
}

/// A task in a delegation tree.
#[derive(Debug, Clone)]
pub struct Branch {
    pub issue: IssueBrief,
    pub depth: usize,
    /// Of the task and whatever the tree holds beneath it.
    pub progress: Headway,
}

#[derive(Debug, Clone)]
pub struct WorkTree {
    /// A parent before its children, the oldest first.
    pub branches: Vec<Branch>,
    /// If false, tasks were left out, and the sums fall short.
    pub whole: bool,
}

impl WorkTree {
    /// `costs` holds what was spent on each task itself.
    pub fn new(mut issues: Vec<IssueBrief>, costs: &HashMap<IssueId, Cost>, whole: bool) -> Self {
        issues.sort_by_key(|issue| issue.id);
        let held: HashSet<_> = issues.iter().map(|issue| issue.id).collect();
        // Tasks nest as agents do, so the org's walk serves, loops made with SQL included.
        let member =
            |issue: &IssueBrief| Member::new(issue.id, issue.parent_id.filter(|id| held.contains(id)));
        let order = issues.iter().map(member).collect::<OrgGraph<_>>().chart();

        let own = |issue: &IssueBrief| {
            Headway::new([(issue.status, 1)], costs.get(&issue.id).copied().unwrap_or_default())
        };
        let mut sums: HashMap<_, _> = issues.iter().map(|issue| (issue.id, own(issue))).collect();
        let mut issues: HashMap<_, _> = issues.into_iter().map(|issue| (issue.id, issue)).collect();
        let mut branches = Vec::new();
        for (id, depth) in order.into_iter().rev() {
            let (Some(issue), Some(progress)) = (issues.remove(&id), sums.remove(&id)) else { continue };
            if let Some(above) = issue.parent_id.and_then(|parent| sums.get_mut(&parent)) {
                above.add(progress);
            }
            branches.push(Branch { issue, depth, progress });
        }
        branches.reverse();
        Self { branches, whole }
    }
}

#[derive(Debug, Clone)]
pub struct GoalReport {
    pub goal: Goal,
    /// The approved strategy of the goal or of one above it, else the latest.
    pub strategy: Option<Approval>,
    pub progress: Headway,
}
