//! Stopping a run, and what its end means for its work.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::control::agents::adapter::fallback;
use crate::control::approvals::{Escalation, ReviewTurn};
use crate::control::goals::GoalEvent;
use crate::control::input::excerpt;
use crate::control::issues::{self, IssueEvent, Standing};
use crate::control::wakeups::WakeRequest;
use crate::control::{
    Action, Agent, AgentId, Decided, Effect, FollowUp, Issue, IssueStatus, Release, Removal, Run, RunError,
    RunStatus, StopReason, Subject, Timestamp, Turn, Uuid, WakeReason, Wakeup, WorkerId, agents, authorize,
    seconds,
};
use crate::liveness::{ATTEMPTS, retry_delay, uses_allowance};

/// How long a fallback stands in for a provider that wants credit, before that is tried again.
const WITHOUT_CREDIT: Duration = Duration::from_hours(1);

/// How a run ended, as its worker saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// It ended well, and has no exit code to show for it.
    Finished,
    /// Its model used all the turns that one run may take.
    TurnLimit,
    /// Its conversation has outgrown what its model can read.
    ContextFull,
    /// It stopped itself at the budget that it was told was left.
    OutOfBudget,
    /// With the cause, as a sentence.
    Failed(String),
    /// Its task's files cannot be had until somebody acts. The agent's other work is not at fault.
    Obstructed(String),
    /// No attempt can work until somebody acts. The sentence says how, and does not name the agent.
    Unusable(RunError, String),
    /// The same, since its provider's account is empty.
    OutOfCredit(String),
    /// The worker was shutting down, or was told to stop the run.
    Interrupted,
    /// The answer to its claim was lost, so nothing was started.
    NeverReceived,
    LeaseLapsed,
    /// Its provider asked it to wait this long.
    RateLimited(Duration),
}

impl Ending {
    /// `asked` is the wait that the provider named, if it did.
    pub fn rate_limited(asked: Option<Duration>) -> Self {
        Self::RateLimited(asked.unwrap_or(seconds(60)).clamp(seconds(1), seconds(24 * 3600)))
    }
}

/// Something that a program's own permissions kept its agent from doing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub attempt: String,
    /// The entries of `allowedTools` that would let it through.
    pub rules: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    pub stdout_excerpt: Option<String>,
    pub stderr_excerpt: Option<String>,
    pub denials: Vec<Denial>,
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        Self { ending, stdout_excerpt: None, stderr_excerpt: None, denials: Vec::new() }
    }
}

/// How much of its subject's allowance a run uses, if it made no progress.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toll {
    Free,
    One,
    /// The board stopped it, and would not want it straight back.
    All,
}

impl Toll {
    pub(in crate::control) fn add_to(self, idle_runs: u32) -> u32 {
        match self {
            Self::Free => idle_runs,
            Self::One => idle_runs.saturating_add(1),
            Self::All => u32::MAX,
        }
    }
}

/// Kills a live run's token. The run keeps its slot and its task until its process is gone.
pub fn stop(turn: &mut Turn, run: Run, reason: StopReason) {
    // A run that cancels or hands on its own task is only finishing its work.
    let own_doing =
        matches!(reason, StopReason::IssueCancelled | StopReason::GoalCancelled | StopReason::Reassigned)
            && turn.actor.run_id() == Some(run.id);
    if own_doing || run.finished_at.is_some() || run.stop_reason.is_some() {
        return;
    }
    let (error_code, error) = match reason {
        StopReason::Paused => (RunError::Stopped, "Stopped by a pause. The work starts again on resume."),
        StopReason::OutOfBudget => {
            (RunError::Stopped, "Stopped by a spent budget. The work starts again when that is raised.")
        }
        StopReason::RoutineBudget => (RunError::Stopped, "Stopped because its routine has spent its budget."),
        StopReason::Board => (RunError::Stopped, "Stopped by the board."),
        StopReason::Reassigned => (RunError::Reassigned, "Stopped because its task was reassigned."),
        StopReason::IssueCancelled => (RunError::Stopped, "Stopped because its task was cancelled."),
        StopReason::IssueFinished => {
            (RunError::Stopped, "Stopped because somebody else marked its task done.")
        }
        StopReason::IssueHeld => (RunError::Stopped, "Stopped because the board blocked or parked its task."),
        StopReason::GoalCancelled => (RunError::Stopped, "Stopped because its goal was cancelled."),
        StopReason::AgentLeft => (RunError::Stopped, "Stopped because its agent was terminated."),
    };
    turn.push(Effect::RevokeRunToken(run.id));
    turn.log("run.stopped", run.id, json!({"agentId": run.agent_id, "reason": reason}));
    let (status, error_code, error) = (RunStatus::Cancelled, Some(error_code), Some(error.to_owned()));
    turn.update(Run { status, stop_reason: Some(reason), error_code, error, ..run });
}

/// The stop button. `standing` is that of the run's task.
pub fn stop_on_request(turn: &mut Turn, run: Run, standing: Option<&Standing>) -> Decided<()> {
    authorize(&turn.actor, Action::CancelRun)?;
    if run.finished_at.is_none() && run.stop_reason.is_none() {
        hold_for_the_board(turn, run.agent_id, standing);
        stop(turn, run, StopReason::Board);
    }
    Ok(())
}

/// Blocks the task of a run that the board cancelled, which would otherwise be continued at once.
fn hold_for_the_board(turn: &mut Turn, agent: AgentId, standing: Option<&Standing>) {
    let workable = |standing: &&Standing| standing.issue.status.is_active() && !standing.review_pending();
    if let Some(before) = standing
        .filter(workable)
        .map(|standing| &standing.issue)
        .filter(|issue| issue.assignee_agent_id == Some(agent))
    {
        let mut issue = Issue { idle_runs: 0, wake_at: None, ..before.clone() };
        issue.set_status(IssueStatus::Blocked, turn.now);
        issue.is_held = true;
        issues::save(turn, before, &issue, "issue.updated");
    }
}

/// Cancels a run that has not started, and keeps it as a record.
pub fn cancel_queued(turn: &mut Turn, wakeup: Wakeup, standing: Option<&Standing>) -> Decided<()> {
    authorize(&turn.actor, Action::CancelRun)?;
    hold_for_the_board(turn, wakeup.agent_id, standing);
    turn.push(Effect::Remove(Removal::Wakeup(wakeup.id)));
    let run = Run {
        status: RunStatus::Cancelled,
        stop_reason: Some(StopReason::Board),
        error_code: Some(RunError::Stopped),
        error: Some("Cancelled by the board before it started.".to_owned()),
        finished_at: Some(turn.now),
        ..wakeup.into_run(WorkerId(Uuid::nil()), turn.now)
    };
    turn.log("run.stopped", run.id, json!({"agentId": run.agent_id, "reason": StopReason::Board}));
    turn.insert(run.clone());
    follow_up(turn, &run, Some(Toll::All));
    Ok(())
}

#[derive(Debug, Clone)]
pub struct EndFacts {
    pub agent: Option<Agent>,
    /// The run's task, and any others that it checked out.
    pub issues: Vec<Issue>,
}

/// Records a live run's end, and frees what it held.
/// Returns the run as it has ended, unless it had ended before.
pub fn finish(turn: &mut Turn, mut run: Run, facts: EndFacts, mut outcome: Outcome) -> Decided<Option<Run>> {
    if turn.actor.run_id() != Some(run.id) {
        authorize(&turn.actor, Action::EndRun)?;
    }
    turn.actor.check_reaches(run.company_id)?;
    if run.finished_at.is_some() {
        return Ok(None);
    }
    turn.origin = run.origin_id;
    let has_fallback =
        |agent: &Agent| matches!(fallback(agent.adapter_type, &agent.adapter_config), Ok(Some(_)));
    let falls_back = !run.is_on_fallback && facts.agent.as_ref().is_some_and(has_fallback);
    if falls_back && matches!(outcome.ending, Ending::OutOfCredit(_)) {
        outcome.ending = Ending::RateLimited(WITHOUT_CREDIT);
    }
    let pause = if let Ending::RateLimited(pause) = outcome.ending { Some(pause) } else { None };
    let obstacle = if let Ending::Obstructed(cause) = &outcome.ending { Some(cause.clone()) } else { None };
    let files_are_lost = matches!(outcome.ending, Ending::LeaseLapsed | Ending::Obstructed(_));
    let denials = std::mem::take(&mut outcome.denials);
    record(&mut run, outcome, turn.now);
    if falls_back && run.error_code == Some(RunError::RateLimited) {
        run.error = Some("Its provider is out of quota. Its fallback takes over.".to_owned());
    }
    turn.update(run.clone());
    turn.push(Effect::RevokeRunToken(run.id));
    turn.log(
        "run.finished",
        run.id,
        json!({"agentId": run.agent_id, "status": run.status, "error": run.error}),
    );

    let issue = facts.issues.iter().find(|issue| run.subject == Subject::Issue(issue.id));
    let put_off = issue
        .filter(|issue| issue.wake_set_at >= Some(run.started_at))
        .and_then(|issue| issue.wake_at)
        .map(|at| at.since(run.started_at));
    let counts = uses_allowance(turn.now.since(run.started_at), seconds(turn.company.long_run_sec), put_off);
    let again = WakeRequest {
        agent_id: run.agent_id,
        subject: run.subject,
        goal_id: run.goal_id,
        causes: run.causes.clone(),
        priority: issue.map_or(run.priority, |issue| issue.priority),
        cut_short: true,
        failures: run.failures,
        due_at: None,
    };
    let workable = issue.filter(|issue| {
        issue.assignee_agent_id == Some(run.agent_id)
            && matches!(issue.status, IssueStatus::Todo | IssueStatus::InProgress)
    });
    // None: the same work is queued again, so this run was not its turn.
    let toll = match (run.status, run.stop_reason) {
        // The person is there, and says whether to try again.
        (status, _) if run.subject.chat().is_some() && status != RunStatus::Interrupted => Some(Toll::Free),
        (RunStatus::Failed, _) if let Some((issue, cause)) = workable.zip(obstacle.as_ref()) => {
            turn.then(FollowUp::Escalate(issue.id, Escalation::for_its_workspace(cause)));
            Some(Toll::Free)
        }
        // The fault is the files', and the task's next run or job meets it too.
        (RunStatus::Failed, _) if obstacle.is_some() => Some(Toll::One),
        (RunStatus::Succeeded, _) if counts => Some(Toll::One),
        (RunStatus::Failed | RunStatus::TimedOut, _) => {
            retry(turn, &run, facts.agent, again);
            None
        }
        (RunStatus::Interrupted, _) if let Some(pause) = pause => {
            let until = turn.now.plus(pause);
            let resumes_at =
                facts.agent.map_or(until, |agent| wait_for_quota(turn, agent, until, falls_back));
            turn.wake(again.retried_at(resumes_at));
            None
        }
        (RunStatus::Interrupted, _) | (_, Some(StopReason::Paused | StopReason::OutOfBudget)) => {
            turn.wake(again);
            None
        }
        (_, Some(StopReason::Board)) => Some(Toll::All),
        _ => Some(Toll::Free),
    };

    for before in facts.issues {
        let mut issue = Issue {
            checkout_run_id: before.checkout_run_id.filter(|&holder| holder != run.id),
            ..before.clone()
        };
        if run.subject != Subject::Issue(issue.id) {
            turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
        } else if toll != Some(Toll::One) {
            issue.idle_runs = issue.idle_runs.saturating_sub(1);
        }
        if files_are_lost && issue.awaits_its_files() && issue.branch.is_none() {
            // Its files never arrived, so it has to be handed in again.
            issue.set_status(IssueStatus::Todo, turn.now);
        }
        if issue != before {
            turn.update(issue);
        }
    }
    if !denials.is_empty() && run.stop_reason.is_none() {
        turn.then(FollowUp::AskToAllow { agent: run.agent_id, issue: run.subject.issue(), denials });
    }
    follow_up(turn, &run, toll);
    Ok(Some(run))
}

/// A provider has no quota `until` then. Returns when the agent can run again.
fn wait_for_quota(turn: &mut Turn, agent: Agent, until: Timestamp, falls_back: bool) -> Timestamp {
    if falls_back {
        turn.update(Agent { falls_back_until: agent.falls_back_until.max(Some(until)), ..agent });
        return turn.now;
    }
    // If it is the fallback that has none, the first provider may be back sooner.
    let until = agent.falls_back_until.filter(|&back| back > turn.now).map_or(until, |back| back.min(until));
    turn.update(Agent { rate_limited_until: agent.rate_limited_until.max(Some(until)), ..agent });
    until
}

fn follow_up(turn: &mut Turn, run: &Run, toll: Option<Toll>) {
    for cause in run.causes.iter().filter(|_| toll.is_some()) {
        let review = ReviewTurn { agent: run.agent_id, cause: cause.clone(), toll };
        if let Some(id) = cause.approval_id {
            turn.then(FollowUp::SettleApproval(id, review.clone()));
        }
    }
    if let Some(issue) = run.subject.issue() {
        turn.then(FollowUp::SettleIssue(issue, IssueEvent::RunEnded));
    }
    if let Some(chat) = run.subject.chat() {
        turn.then(FollowUp::SettleChat(chat, run.id));
    }
    let event = GoalEvent::RunEnded(run.agent_id, toll.unwrap_or(Toll::Free));
    if let Some(goal) = run.goal_id {
        turn.then(FollowUp::SettleGoal(goal, event));
    }
    turn.push(Effect::Release(Release::NextOfAgent(run.agent_id)));
    turn.push(Effect::Release(Release::NextOfCompany));
}

fn record(run: &mut Run, outcome: Outcome, now: Timestamp) {
    (run.finished_at, run.stdout_excerpt, run.stderr_excerpt) =
        (Some(now), outcome.stdout_excerpt, outcome.stderr_excerpt);
    let failed = |error: String| (RunStatus::Failed, Some((RunError::AdapterFailed, error)));
    let (status, error) = match outcome.ending {
        Ending::Exited(code) => {
            run.exit_code = Some(code);
            if code == 0 {
                (RunStatus::Succeeded, None)
            } else {
                failed(format!("The process exited with code {code}."))
            }
        }
        Ending::Signalled(signal) => {
            run.signal = Some(signal);
            failed(format!("The process was killed by signal {signal}."))
        }
        Ending::Finished => (RunStatus::Succeeded, None),
        Ending::TurnLimit => (
            RunStatus::Succeeded,
            Some((
                RunError::TurnLimit,
                "It reached its `maxTurnsPerRun`. What is left is continued.".to_owned(),
            )),
        ),
        Ending::ContextFull => (
            RunStatus::Succeeded,
            Some((
                RunError::TurnLimit,
                "Its conversation outgrew the model's context. What is left is continued in a new one."
                    .to_owned(),
            )),
        ),
        Ending::OutOfBudget => (
            RunStatus::Succeeded,
            Some((
                RunError::OutOfBudget,
                "It stopped at the end of its budget. What is left is continued.".to_owned(),
            )),
        ),
        Ending::Failed(cause) | Ending::Obstructed(cause) => failed(cause),
        Ending::Unusable(code, cause) => (RunStatus::Failed, Some((code, cause))),
        Ending::OutOfCredit(cause) => (RunStatus::Failed, Some((RunError::MissingCredential, cause))),
        Ending::TimedOut => (
            RunStatus::TimedOut,
            Some((RunError::Timeout, "The run took longer than its `timeoutSec`.".to_owned())),
        ),
        Ending::Interrupted => (
            RunStatus::Interrupted,
            Some((RunError::Shutdown, "Its worker shut down. The work is queued again.".to_owned())),
        ),
        Ending::NeverReceived => (
            RunStatus::Interrupted,
            Some((RunError::Shutdown, "It never reached its worker. The work is queued again.".to_owned())),
        ),
        Ending::RateLimited(_) => (
            RunStatus::Interrupted,
            Some((
                RunError::RateLimited,
                "Its provider asked it to wait. The work is queued again.".to_owned(),
            )),
        ),
        Ending::LeaseLapsed => (
            RunStatus::Failed,
            Some((RunError::LeaseLapsed, "Its worker stopped renewing its lease.".to_owned())),
        ),
    };
    if run.stop_reason.is_none() {
        run.status = status;
        (run.error_code, run.error) = error.unzip();
    }
}

fn retry(turn: &mut Turn, run: &Run, agent: Option<Agent>, mut again: WakeRequest) {
    again.causes.retain(|cause| cause.reason != WakeReason::RunRetry);
    let failures = run.failures.saturating_add(1);
    let hopeless = run.error_code.is_some_and(RunError::is_setup);
    let backoff = match run.error_code {
        // The lease was its wait. Any more, and its agent would begin another task and leave this one half done.
        Some(RunError::LeaseLapsed) => Duration::ZERO,
        _ => Duration::from_millis(turn.company.retry_backoff_ms.into()),
    };
    if let Some(delay) = retry_delay(failures, backoff).filter(|_| !hopeless) {
        return turn.wake(WakeRequest { failures, ..again.retried_at(turn.now.plus(delay)) });
    }
    // The work waits, with fresh attempts and behind the rest, for the board to let the agent try again.
    turn.wake(WakeRequest { failures: 0, cut_short: false, ..again });
    let last_words =
        run.stderr_excerpt.as_deref().and_then(|stderr| stderr.lines().rfind(|line| !line.trim().is_empty()));
    let last_words =
        last_words.map(|line| format!(" It last printed: {}", excerpt(line.trim(), 300))).unwrap_or_default();
    let cause = run.error.clone().unwrap_or_default();
    let reason = if hopeless { cause } else { format!("{ATTEMPTS} attempts failed. {cause}{last_words}") };
    if let Some(agent) = agent {
        agents::fail(turn, agent, run.error_code, reason.clone());
    }
}
