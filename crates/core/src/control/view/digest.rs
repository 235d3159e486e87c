use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Deliverables;
use crate::control::diagnosis::{Finding, Severity};
use crate::control::{
    AgentId, Approval, ApprovalId, ApprovalStatus, Cents, CompanyId, Goal, IssueBrief, RunId, Timestamp,
    excerpt,
};

/// A request that one agent decided for another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentsDecision {
    pub approval_id: ApprovalId,
    pub status: ApprovalStatus,
    /// What the agent did, such as `approved` or `answered`.
    pub verb: String,
    pub headline: String,
    pub requested_by_agent_id: Option<AgentId>,
    pub decided_by_agent_id: Option<AgentId>,
    pub decision_note: Option<String>,
}

impl From<Approval> for AgentsDecision {
    fn from(request: Approval) -> Self {
        Self {
            approval_id: request.id,
            status: request.status,
            verb: match (request.status, &request.question) {
                (ApprovalStatus::Approved, Some(_)) => "answered",
                (ApprovalStatus::Rejected, Some(_)) => "declined",
                (ApprovalStatus::RevisionRequested, _) => "sent back",
                (status, _) => status.as_str(),
            }
            .to_owned(),
            headline: request.headline(),
            requested_by_agent_id: request.requesting_agent_id,
            decided_by_agent_id: request.decided_by_agent_id,
            decision_note: request.decision_note.map(|note| excerpt(&note, 300)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedRun {
    pub id: RunId,
    pub agent_id: AgentId,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DigestCounts {
    pub achieved: u32,
    pub finished: u32,
    pub made: u32,
    pub landed: u32,
    pub decided: u32,
    pub failed: u32,
}

/// What has happened in one company since a time. Each list has the latest few, and `counts` covers all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Digest {
    pub company_id: CompanyId,
    pub company_name: String,
    pub since: Timestamp,
    pub until: Timestamp,
    pub counts: DigestCounts,
    pub achieved: Vec<Goal>,
    pub finished: Vec<IssueBrief>,
    /// By agents.
    pub made: Deliverables,
    pub landed: Vec<IssueBrief>,
    pub decided: Vec<AgentsDecision>,
    pub failed: Vec<FailedRun>,
    pub cost_cents: Cents,
    /// Whether tokens were used whose price is unknown.
    pub has_unknown_cost: bool,
    /// The findings that wait for the board now, however old they are.
    pub needs_you: Vec<Finding>,
}

impl Digest {
    /// The length of each list.
    pub const LATEST: u32 = 8;
    /// How far back it goes for somebody who has never marked one as read.
    pub const FIRST_SPAN: Duration = Duration::from_hours(7 * 24);

    pub fn needs_the_board(finding: &Finding) -> bool {
        finding.severity != Severity::Info
    }

    /// Whether nothing has happened. Something may still wait for the board.
    pub fn is_quiet(&self) -> bool {
        self.counts == DigestCounts::default() && self.cost_cents.0 == 0 && !self.has_unknown_cost
    }

    /// All of it in one sentence.
    pub fn headline(&self) -> String {
        let DigestCounts { achieved, finished, made, landed, decided, failed } = self.counts;
        let counts = [
            (achieved, "goal", "achieved"),
            (finished, "task", "finished"),
            (made, "deliverable", "made"),
            (landed, "change", "landed"),
            (decided, "decision", "among agents"),
            (failed, "run", "failed"),
        ];
        let worded = |(count, noun, rest): (u32, &str, &str)| {
            format!("{count} {noun}{} {rest}", if count == 1 { "" } else { "s" })
        };
        let mut parts: Vec<_> = counts.into_iter().filter(|&(count, ..)| count > 0).map(worded).collect();
        let dollars = self.cost_cents.as_f64() / 100.0;
        match (self.cost_cents.0, self.has_unknown_cost) {
            (0, false) => {}
            (0, true) => parts.push("an unknown amount spent".to_owned()),
            (_, false) if dollars < 0.01 => parts.push("under $0.01 spent".to_owned()),
            (_, false) => parts.push(format!("${dollars:.2} spent")),
            (_, true) => parts.push(format!("${dollars:.2} and an unknown amount spent")),
        }
        let news = if parts.is_empty() { "Nothing new".to_owned() } else { parts.join(", ") };
        match self.needs_you.len() {
            0 => format!("{news}."),
            1 => format!("{news}. 1 thing needs you."),
            count => format!("{news}. {count} things need you."),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DigestRead {
    /// The `until` of the digest that was read. By default, now.
    pub until: Option<Timestamp>,
    /// By default, every company.
    pub company_id: Option<CompanyId>,
}
