//! Why is nothing happening? One examination of a snapshot answers for a task, for the company, and for
//! a change that has not been made.

mod examine;
mod files;
mod obstacle;
mod preview;
mod routines;
mod setup;
mod snapshot;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::examine::{Examination, Outlook};
use self::obstacle::Obstacle;
pub use self::preview::{Operation, OrgChange, OrgChanges, Preview, preview};
pub use self::snapshot::{AgentState, IssueState, RunState, Snapshot, Unlanded, WakeupState, unserved_pools};
use super::{AgentId, ApprovalId, GoalId, Hold, Issue, IssueId, RoutineId, Timestamp};

words! {
    #[derive(PartialOrd, Ord)]
    pub enum Severity {
        /// Work stands still until the board acts.
        Stalled = "stalled",
        Warning = "warning",
        Info = "info",
    }
}

words! {
    pub enum Code {
        NoGoal = "no_goal",
        NoStrategy = "no_strategy",
        GoalIdle = "goal_idle",
        RunLimit = "run_limit",
        Unanswered = "unanswered",
        StrategyAwaitingApproval = "strategy_awaiting_approval",
        AwaitingHuman = "awaiting_human",
        HeartbeatDisabled = "heartbeat_disabled",
        NoActiveReports = "no_active_reports",
        Unassigned = "unassigned",
        AssigneePaused = "assignee_paused",
        ImportPaused = "import_paused",
        WaitingOnParked = "waiting_on_parked",
        CompanyPaused = "company_paused",
        AgentError = "agent_error",
        InvalidOrgChain = "invalid_org_chain",
        EscalationPathPaused = "escalation_path_paused",
        NoWorkerForPool = "no_worker_for_pool",
        MissingCredential = "missing_credential",
        RateLimited = "rate_limited",
        OnFallback = "on_fallback",
        Retrying = "retrying",
        NoSandbox = "no_sandbox",
        OutsideSandbox = "outside_sandbox",
        ReadyToLand = "ready_to_land",
        CannotLand = "cannot_land",
        PullRequestOpen = "pull_request_open",
        UnknownPrice = "unknown_price",
        UnknownSpend = "unknown_spend",
        SkillNotFetched = "skill_not_fetched",
        StorageFull = "storage_full",
        RoutineCannotFire = "routine_cannot_fire",
        RoutineFailing = "routine_failing",
        AwaitingAnswer = "awaiting_answer",
        BudgetWarning = "budget_warning",
        BudgetExhausted = "budget_exhausted",
        /// Only an edit made with SQL leaves a task so.
        NotQueued = "not_queued",
        Closed = "closed",
        Parked = "parked",
        Running = "running",
        Waiting = "waiting",
        Queued = "queued",
    }
}

/// One root cause, however much it holds up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub fixes: Vec<String>,
    /// The task at fault, or else the oldest that is held up.
    pub issue_id: Option<IssueId>,
    pub agent_id: Option<AgentId>,
    pub goal_id: Option<GoalId>,
    pub approval_id: Option<ApprovalId>,
    pub routine_id: Option<RoutineId>,
}

words! {
    pub enum TaskState {
        Closed = "closed",
        Parked = "parked",
        Running = "running",
        Waiting = "waiting",
        Stalled = "stalled",
        Queued = "queued",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Wait {
    Child { id: IssueId, identifier: String },
    Blocker { id: IssueId, identifier: String },
    Approval { id: ApprovalId },
    Time { until: Timestamp },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Why {
    pub state: TaskState,
    pub code: Code,
    pub message: String,
    pub fixes: Vec<String>,
    /// What the task itself waits for; the first 100.
    pub waiting_on: Vec<Wait>,
}

/// The snapshot holds the task and all that it waits for, however indirectly.
pub fn why(snapshot: &Snapshot, issue: &Issue) -> Why {
    let name = &issue.identifier;
    let exam = Examination::of(snapshot);
    let waiting_on: Vec<_> = exam.waits_of(issue.id).take(100).collect();
    let who = issue.assignee_agent_id.map_or("Nobody", |agent| exam.agent_name(agent));
    let plain = |state, code, message, fixes: &[&str]| Why {
        state,
        code,
        message,
        fixes: fixes.iter().map(|&fix| fix.to_owned()).collect(),
        waiting_on: waiting_on.clone(),
    };
    let (state, obstacle) = match exam.outlook(issue.id) {
        None => {
            let message = format!("{name} is {}.{}", issue.status, files::progress(issue.stage));
            return plain(TaskState::Closed, Code::Closed, message, &[]);
        }
        Some(Outlook::WithAJob) => {
            let message = format!("{name} is finished.{}", files::progress(issue.stage));
            return plain(TaskState::Waiting, Code::Waiting, message, &[]);
        }
        Some(Outlook::Parked) => {
            let message = format!("{name} is in the backlog, where it wakes nobody.");
            return plain(TaskState::Parked, Code::Parked, message, &[&exam.how_to_start(issue.id)]);
        }
        Some(Outlook::Running(agent)) => {
            return plain(
                TaskState::Running,
                Code::Running,
                format!("{} is working on {name} now.", exam.agent_name(agent)),
                &[],
            );
        }
        Some(Outlook::Queued(wakeup)) => {
            let when = match (wakeup.hold, wakeup.due_at.max(exam.rate_limit(wakeup.agent_id))) {
                (_, Some(due)) => format!("at {}", String::from(due)),
                (Some(Hold::Timer), _) => "at the next tick of its timer".to_owned(),
                _ => "as soon as there is a free slot".to_owned(),
            };
            return plain(TaskState::Queued, Code::Queued, format!("{who} starts on {name} {when}."), &[]);
        }
        Some(Outlook::Waiting(None)) => {
            let things: Vec<_> = waiting_on.iter().take(3).map(|wait| exam.describe_wait(wait)).collect();
            let more = if waiting_on.len() > things.len() { ", among others" } else { "" };
            return plain(
                TaskState::Waiting,
                Code::Waiting,
                format!("{name} is waiting for {}{more}. Nothing stands in the way.", things.join(", ")),
                &[],
            );
        }
        Some(Outlook::Waiting(Some(obstacle))) => (TaskState::Waiting, obstacle),
        Some(Outlook::Stalled(obstacle)) => (TaskState::Stalled, obstacle),
    };
    let Finding { code, message, fixes, .. } = obstacle.finding(&exam, &[]);
    let through = exam
        .source(issue.id)
        .filter(|&source| source != issue.id)
        .map(|source| format!("{name} is waiting for {}. ", exam.issue_name(source)));
    Why { state, code, message: through.unwrap_or_default() + &message, fixes, waiting_on }
}

fn findings(exam: &Examination, obstacles: BTreeMap<Obstacle, Vec<IssueId>>) -> Vec<Finding> {
    let mut findings: Vec<_> =
        obstacles.iter().map(|(obstacle, held_up)| obstacle.finding(exam, held_up)).collect();
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// The gravest first. The snapshot holds the whole company.
pub fn diagnose(snapshot: &Snapshot) -> Vec<Finding> {
    let exam = Examination::of(snapshot);
    findings(&exam, exam.obstacles())
}

/// The tasks that stand still until the board acts. The snapshot holds the whole company.
pub fn stalled_issues(snapshot: &Snapshot) -> Vec<IssueId> {
    let exam = Examination::of(snapshot);
    let ids = snapshot.issues.iter().map(|issue| issue.id);
    ids.filter(|&id| matches!(exam.outlook(id), Some(Outlook::Stalled(_)))).collect()
}
