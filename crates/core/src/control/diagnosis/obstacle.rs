//! Each root cause, and what the board is told about it.

use super::examine::Examination;
use super::{Code, Finding, Severity, files, setup};
use crate::control::{
    AgentId, AgentStatus, ApprovalId, ApprovalType, Company, GoalId, Incident, IncidentId, IssueId, OriginId,
    RoutineId, RunError, ScopeType, SecretRef, Subject, Threshold, agents, excerpt,
};

/// Two equal obstacles are one finding. Where a task meets several, the first listed here is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle<'a> {
    CompanyPaused,
    BudgetExhausted(IncidentId),
    Unassigned(IssueId),
    ImportPaused,
    AssigneePaused(AgentId),
    /// With the terminated or missing manager, or a member of the loop.
    InvalidChain(AgentId),
    AgentError(AgentId),
    /// With the reason, which every agent that has failed for it shares.
    Setup(RunError, &'a str),
    MissingSecret(&'a SecretRef),
    HeartbeatDisabled(AgentId),
    NoWorker(&'a str),
    RunLimit(OriginId),
    WaitingOnParked(IssueId),
    Unanswered(IssueId),
    BlockedByBoard(IssueId),
    NotQueued(IssueId),
    CannotLand(IssueId),
    NoStrategy(GoalId),
    GoalIdle(GoalId),
    Routine(RoutineId),
    /// A human has to decide this request.
    Decision(ApprovalId),
    /// A human has to land this task's work, or merge it.
    Unlanded(IssueId),
    RateLimited(AgentId),
    OnFallback(AgentId),
    Retrying(AgentId),
    EscalationPathPaused(AgentId),
    BudgetWarning(IncidentId),
    /// A worker of this pool has none.
    NoSandbox(&'a str),
    OutsideSandbox,
    UnknownPrice(&'a str),
    /// This program or model does not say what it uses.
    UnknownSpend(&'a str),
    SkillsNotFetched,
    StorageFull,
    NoGoal,
    NoActiveReports(AgentId),
}

pub(super) fn finding<const N: usize>(
    severity: Severity,
    code: Code,
    message: impl Into<String>,
    fixes: [&str; N],
) -> Finding {
    let (message, fixes) = (message.into(), fixes.map(str::to_owned).to_vec());
    Finding {
        severity,
        code,
        message,
        fixes,
        issue_id: None,
        agent_id: None,
        goal_id: None,
        approval_id: None,
        routine_id: None,
    }
}

pub(super) fn stalled<const N: usize>(code: Code, message: impl Into<String>, fixes: [&str; N]) -> Finding {
    finding(Severity::Stalled, code, message, fixes)
}

impl Obstacle<'_> {
    pub(super) fn finding(self, exam: &Examination, held_up: &[IssueId]) -> Finding {
        let mut finding = match self {
            Self::Unassigned(id)
            | Self::WaitingOnParked(id)
            | Self::Unanswered(id)
            | Self::BlockedByBoard(id)
            | Self::NotQueued(id) => {
                return Finding { issue_id: Some(id), ..self.about_task(exam, id) };
            }
            Self::CannotLand(id) | Self::Unlanded(id) => match exam.unlanded.get(&id) {
                Some(task) => return files::about(task),
                None => self.about_task(exam, id),
            },
            Self::AssigneePaused(id)
            | Self::InvalidChain(id)
            | Self::AgentError(id)
            | Self::HeartbeatDisabled(id)
            | Self::EscalationPathPaused(id)
            | Self::NoActiveReports(id) => Finding { agent_id: Some(id), ..self.about_agent(exam, id) },
            Self::Routine(id) => super::routines::about(exam.snapshot, id),
            Self::RateLimited(id) => setup::about_rate_limit(exam, id),
            Self::Retrying(id) => setup::about_retry(exam, id),
            Self::NoStrategy(id) | Self::GoalIdle(id) => {
                Finding { goal_id: Some(id), agent_id: exam.snapshot.ceo, ..self.about_goal(exam, id) }
            }
            Self::BudgetExhausted(id) | Self::BudgetWarning(id) => about_budget(exam, id),
            Self::Decision(id) => about_decision(exam, id),
            Self::RunLimit(origin) => about_run_limit(exam, origin),
            Self::NoWorker(pool) => about_pool(exam, pool),
            Self::Setup(code, reason) => setup::about_fault(exam, code, reason),
            Self::MissingSecret(secret) => setup::about_secret(exam, secret),
            Self::NoSandbox(pool) => setup::about_no_sandbox(pool),
            Self::OutsideSandbox => setup::about_agents_outside(exam),
            Self::UnknownPrice(model) => setup::about_price(model),
            Self::UnknownSpend(model) => setup::about_unknown_spend(model),
            Self::OnFallback(id) => setup::about_fallback(exam, id),
            Self::SkillsNotFetched => setup::about_skills(exam.snapshot),
            Self::StorageFull => setup::about_storage(exam.snapshot),
            Self::NoGoal => about_no_goal(exam),
            Self::ImportPaused => stalled(
                Code::ImportPaused,
                "Imported agents are paused, until you have looked at what they would run.".to_owned(),
                ["Resume them all: `paperclip company resume`."],
            ),
            Self::CompanyPaused => {
                let Company { name, status, .. } = &exam.snapshot.company;
                stalled(
                    Code::CompanyPaused,
                    format!("The company {name} is {status}, so no run starts."),
                    ["Set the company's status to `active`."],
                )
            }
        };
        if let [first, rest @ ..] = held_up {
            let others = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            // It may end with a program's own last words.
            if !finding.message.ends_with(['.', '!', '?']) {
                finding.message.push('.');
            }
            finding.message.push_str(&format!(" This holds up {}{others}.", exam.issue_name(*first)));
            finding.issue_id = Some(*first);
        }
        finding
    }

    fn about_task(self, exam: &Examination, id: IssueId) -> Finding {
        let task = exam.issue_name(id);
        let (comment, cancel) = (
            &format!("Comment on {task}, which wakes its assignee."),
            &format!("Cancel {task} if it is not needed."),
        );
        match self {
            Self::Unassigned(_) => stalled(
                Code::Unassigned,
                format!("{task} has no assignee, so nobody is woken for it."),
                [&format!("Assign {task} to an agent."), cancel],
            ),
            Self::WaitingOnParked(_) => {
                let message = format!(
                    "{task} is in the backlog, where nobody works on it, and another task or its goal is waiting for it."
                );
                stalled(Code::WaitingOnParked, message, [&exam.how_to_start(id), cancel])
            }
            Self::Unanswered(_) => {
                let runs = exam.snapshot.company.max_runs_without_progress;
                finding(
                    Severity::Warning,
                    Code::Unanswered,
                    format!("{runs} runs in a row about {task} made no progress, so its wake-ups are held."),
                    [comment],
                )
            }
            Self::BlockedByBoard(_) => {
                let message = format!("The board blocked {task} or stopped its run, so it stands still.");
                stalled(
                    Code::AwaitingHuman,
                    message,
                    [&format!("Set the status of {task} to `todo`."), cancel],
                )
            }
            _ => stalled(
                Code::NotQueued,
                format!("{task} is open, and no wake-up is queued for it. Was it edited with SQL?"),
                [comment],
            ),
        }
    }

    fn about_agent(self, exam: &Examination, id: AgentId) -> Finding {
        let (name, agent) = (exam.agent_name(id), exam.agents.get(&id));
        let (resume, reassign) =
            (&format!("Resume {name}."), &format!("Give {name}'s tasks to another agent."));
        let reports = || {
            exam.snapshot
                .agents
                .iter()
                .filter(|report| report.reports_to == Some(id) && report.status != AgentStatus::Terminated)
        };
        match self {
            Self::AssigneePaused(_) => {
                let status = agent.map_or(AgentStatus::Terminated, |agent| agent.status);
                stalled(
                    Code::AssigneePaused,
                    format!("{name} is {}, so its work is held.", agents::in_words(status)),
                    [resume, reassign],
                )
            }
            Self::InvalidChain(_) if agent.is_some_and(|agent| agent.status != AgentStatus::Terminated) => {
                let message =
                    format!("{name}'s chain of command is a loop, so nobody on it or beneath it can run.");
                stalled(
                    Code::InvalidOrgChain,
                    message,
                    [&format!("Make {name} a root, or give it a manager outside the loop.")],
                )
            }
            Self::InvalidChain(_) => {
                let orphan = reports().next().map_or("its reports", |report| &report.name);
                let message = format!(
                    "{name} has left, and {orphan} still reports to it, so nobody beneath it can run."
                );
                stalled(
                    Code::InvalidOrgChain,
                    message,
                    [
                        &format!("Terminate {name} again, with a `successorId`."),
                        &format!("Give {orphan} another manager, or make it a root."),
                    ],
                )
            }
            Self::AgentError(_) => {
                let message = format!(
                    "{name} keeps failing, so it is no longer run. {}",
                    agent.and_then(|agent| agent.error_reason.as_deref()).unwrap_or_default()
                );
                stalled(
                    Code::AgentError,
                    message,
                    [&format!("Read the log of {name}'s last run, fix the cause, and resume it."), reassign],
                )
            }
            Self::HeartbeatDisabled(_) => {
                let message = format!("{name} neither wakes on demand nor has a timer, so it never runs.");
                stalled(
                    Code::HeartbeatDisabled,
                    message,
                    [
                        &format!("Set `runtimeConfig.heartbeat.wakeOnDemand` to true for {name}."),
                        &format!("Enable {name}'s timer."),
                    ],
                )
            }
            Self::EscalationPathPaused(_) => {
                let message = format!(
                    "Escalation path is paused: the agents beneath {name} keep working, but {name} is paused and cannot answer them."
                );
                finding(
                    Severity::Warning,
                    Code::EscalationPathPaused,
                    message,
                    [resume, &format!("Move {name}'s reports to another manager.")],
                )
            }
            _ => {
                let unable: Vec<_> = reports()
                    .take(5)
                    .map(|report| format!(" {} is {}.", report.name, agents::in_words(report.status)))
                    .collect();
                let message = format!(
                    "Nobody who can take work reports to {name}, so it does everything itself.{}",
                    unable.concat()
                );
                finding(
                    Severity::Info,
                    Code::NoActiveReports,
                    message,
                    [&format!("Hire an agent that reports to {name}, or approve or resume one.")],
                )
            }
        }
    }

    fn about_goal(self, exam: &Examination, id: GoalId) -> Finding {
        let title = exam
            .snapshot
            .active_goals
            .iter()
            .find(|standing| standing.goal.id == id)
            .map_or("", |standing| &standing.goal.title);
        let code = if self == Self::NoStrategy(id) { Code::NoStrategy } else { Code::GoalIdle };
        let Some(ceo) = exam.snapshot.ceo.map(|ceo| exam.agent_name(ceo)) else {
            return stalled(
                code,
                format!("The company has no CEO to take up the goal \"{title}\"."),
                ["Create an agent with no manager."],
            );
        };
        let again = &format!("Read {ceo}'s last run, make the goal clearer, and use Run Heartbeat on {ceo}.");
        match code {
            Code::NoStrategy => stalled(
                code,
                format!("{ceo} has run several times without proposing a strategy for the goal \"{title}\"."),
                [again],
            ),
            _ => {
                let message = format!(
                    "The goal \"{title}\" has no open task, and {ceo} has run several times without creating one."
                );
                stalled(code, message, [again, "Mark the goal achieved, or create a task under it."])
            }
        }
    }
}

fn about_budget(exam: &Examination, id: IncidentId) -> Finding {
    let incident = exam.snapshot.incidents.iter().find(|incident| incident.id == id);
    let (spent, raise) =
        (incident.map(Incident::describe).unwrap_or_default(), "Raise the cap above what is spent.");
    let approval_id =
        incident.and_then(|incident| incident.approval_id).filter(|id| exam.approvals.contains_key(id));
    let finding = match incident.map(|incident| incident.threshold_type) {
        Some(Threshold::Soft) => finding(
            Severity::Warning,
            Code::BudgetWarning,
            format!("{spent}. It is paused when all is spent."),
            ["Raise the cap, or let it be."],
        ),
        _ => stalled(
            Code::BudgetExhausted,
            format!("{spent}, and is paused."),
            [raise, "Wait for the next month, which starts at midnight UTC."],
        ),
    };
    let agent_id = incident
        .filter(|incident| incident.scope_type != ScopeType::Company)
        .map(|incident| AgentId(incident.scope_id));
    Finding { agent_id, approval_id, ..finding }
}

fn about_decision(exam: &Examination, id: ApprovalId) -> Finding {
    let approval = exam.approvals.get(&id);
    let agent_id = approval.and_then(|approval| approval.requesting_agent_id);
    let who = agent_id.map_or("The board", |agent| exam.agent_name(agent));
    if let Some((request, question)) =
        approval.and_then(|request| Some((request, request.question.as_ref()?)))
    {
        let default = request.default_answer().map(|(at, answer)| {
            format!(
                " Unless somebody answers by {}, the answer is: {}",
                String::from(at),
                excerpt(answer, 200)
            )
        });
        let message =
            format!("{who} asks: {}{}", excerpt(&question.asks(), 300), default.unwrap_or_default());
        let answer = format!("Answer it: `paperclip answer {id} ANSWER`.");
        let (issue_id, goal_id) = (request.asked_about.and_then(Subject::issue), request.goal_id);
        return Finding {
            approval_id: Some(id),
            agent_id,
            issue_id,
            goal_id,
            ..finding(Severity::Warning, Code::AwaitingAnswer, message, [&answer])
        };
    }
    let (code, message) = match approval {
        Some(approval) if approval.kind == ApprovalType::Strategy => {
            let mut goals = exam.snapshot.active_goals.iter().map(|standing| &standing.goal);
            let goal = goals.find(|goal| Some(goal.id) == approval.goal_id);
            let what_for = goal.map(|goal| format!(" for \"{}\"", goal.title)).unwrap_or_default();
            (
                Code::StrategyAwaitingApproval,
                format!(
                    "{who} has proposed a strategy{what_for}, and creates no tasks until it is approved."
                ),
            )
        }
        _ => (
            Code::AwaitingHuman,
            format!(
                "{who} is waiting for a human to decide: {}",
                approval.map(|approval| approval.headline()).unwrap_or_default()
            ),
        ),
    };
    let finding = finding(
        Severity::Warning,
        code,
        message,
        ["Approve the request, reject it, or send it back with a note."],
    );
    let (issue_id, goal_id) =
        approval.map(|approval| (approval.issue_id, approval.goal_id)).unwrap_or_default();
    Finding { approval_id: Some(id), agent_id, issue_id, goal_id, ..finding }
}

fn about_run_limit(exam: &Examination, origin: OriginId) -> Finding {
    let cap = exam.snapshot.company.max_runs_unattended;
    let message = format!(
        "{cap} runs in a chain, each set off by the one before, have happened with no word from the board, so the next ones are held."
    );
    let approval_id = exam
        .snapshot
        .approvals
        .iter()
        .find(|approval| approval.origin_id == Some(origin))
        .map(|approval| approval.id);
    let first = if approval_id.is_some() {
        "Approve the `run_limit` request, which allows as many again."
    } else {
        "Comment on a held task, which starts a new count for it."
    };
    Finding {
        approval_id,
        ..stalled(Code::RunLimit, message, [first, "Raise the company's `maxRunsUnattended`."])
    }
}

fn about_pool(exam: &Examination, pool: &str) -> Finding {
    let woken = exam.snapshot.wakeups.iter().filter_map(|wakeup| exam.agents.get(&wakeup.agent_id));
    let agent = woken.filter(|agent| agent.pool == pool).min_by_key(|agent| agent.id);
    // The fix is a command that people will paste, so the name is quoted for a shell.
    let start = format!("Start one: `paperclip-worker --pool '{}'`.", pool.replace('\'', r"'\''"));
    let unserved = format!("No worker serves the pool `{pool}`");
    let finding = match agent.map(|agent| &agent.name) {
        None if exam.jobs.values().any(|job| job.pool == pool) => stalled(
            Code::NoWorkerForPool,
            format!("{unserved}, so finished work cannot be checked or landed."),
            [&start, "Move the agent that wrote it to another pool."],
        ),
        name => {
            let name = name.map_or("its agents", String::as_str);
            let message = format!("{unserved}, so {name} cannot run.");
            stalled(Code::NoWorkerForPool, message, [&start, &format!("Move {name} to another pool.")])
        }
    };
    Finding { agent_id: agent.map(|agent| agent.id), ..finding }
}

fn about_no_goal(exam: &Examination) -> Finding {
    let planned = &exam.snapshot.planned_goals;
    let Some(first) = planned.first() else {
        return finding(
            Severity::Warning,
            Code::NoGoal,
            "The company has no active goal, so the CEO has nothing to plan.",
            ["Create a goal."],
        );
    };
    let titles: Vec<_> = planned.iter().take(5).map(|goal| format!("\"{}\"", goal.title)).collect();
    let message =
        format!("The company has no active goal. A planned one wakes nobody: {}.", titles.join(", "));
    Finding {
        goal_id: Some(first.id),
        ..finding(Severity::Warning, Code::NoGoal, message, ["Set a planned goal's status to `active`."])
    }
}
