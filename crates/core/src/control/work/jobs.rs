//! A job in a worker's hands, and what its end means for its task.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::WorkFacts;
use super::hand_in::{Fault, close, reopen, send_back};
use super::save::keep_packs;
use super::settle::{announce, set_stage};
use crate::control::approvals::Escalation;
use crate::control::issues::IssueEvent;
use crate::control::{
    Action, Actor, BranchState, Changes, Check, Decided, Effect, EventType, FollowUp, Issue, IssueStatus,
    Job, JobKind, Landing, PullRequest, Removal, Stage, Turn, Work, WorkerId, authorize, comments, workers,
};
use crate::liveness::ATTEMPTS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum JobOutcome {
    /// It got as far as the branch's state and the check let it.
    Saved,
    /// The files of the task's last run are on another machine.
    Lost,
    /// With the branch as it is now, whose base is the commit that holds its work.
    Landed(BranchState),
    Proposed(BranchState, PullRequest),
    PullRequestOpen,
    /// It was not merged.
    PullRequestClosed,
    /// It cannot be done until somebody acts. The sentence says how.
    Obstructed(String),
    /// Its worker is shutting down, or never heard of it.
    GivenBack,
    LeaseLapsed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobResult {
    pub outcome: JobOutcome,
    pub check: Option<Check>,
}

impl From<JobOutcome> for JobResult {
    fn from(outcome: JobOutcome) -> Self {
        Self { outcome, check: None }
    }
}

pub fn start_job(turn: &mut Turn, job: Job, worker: WorkerId) -> Decided<Job> {
    let worker_token_id = workers::caller(&turn.actor)?.token_id();
    turn.actor.check_reaches(job.company_id)?;
    let job = Job { worker_id: Some(worker), worker_token_id, ..job };
    turn.update(job.clone());
    Ok(job)
}

/// Refuses a job that this worker did not claim.
pub fn check_holds(actor: &Actor, worker: WorkerId, job: &Job) -> Decided<()> {
    let is_own = job.worker_id == Some(worker) && job.worker_token_id == workers::caller(actor)?.token_id();
    is_own.then_some(()).ok_or_else(workers::not_its_run)
}

pub fn end_job(
    turn: &mut Turn,
    job: Job,
    facts: Option<&WorkFacts>,
    shown: Option<Changes>,
    JobResult { outcome, check }: JobResult,
) -> Decided<()> {
    authorize(&turn.actor, Action::EndJob)?;
    turn.origin = job.origin_id;
    turn.push(Effect::Remove(Removal::Job(job.id)));
    let failures = job.failures + u32::from(outcome == JobOutcome::LeaseLapsed);
    let outcome = match outcome {
        JobOutcome::LeaseLapsed if failures >= ATTEMPTS => JobOutcome::Obstructed(format!(
            "{ATTEMPTS} workers in a row died while they had this task's files. Read their logs."
        )),
        JobOutcome::GivenBack | JobOutcome::LeaseLapsed => {
            let again = Job { id: turn.new_id(), worker_id: None, worker_token_id: None, failures, ..job };
            turn.insert(again);
            return Ok(());
        }
        outcome => outcome,
    };
    if let Some(facts) = facts {
        let mut work = Work { obstacle: None, ..facts.record(turn) };
        if let Some(check) = &check {
            record_check(turn, facts, shown, &mut work, check);
        }
        follow_outcome(turn, job.kind, facts, &mut work, outcome, check.filter(|check| !check.passed));
        facts.store(turn, work);
    }
    turn.then(FollowUp::SettleIssue(job.issue_id, IssueEvent::Touched));
    Ok(())
}

fn record_check(turn: &mut Turn, facts: &WorkFacts, shown: Option<Changes>, work: &mut Work, check: &Check) {
    let issue = &facts.issue;
    turn.log("issue.checked", issue.id, json!({"identifier": issue.identifier, "passed": check.passed}));
    if let Some(shown) = shown {
        turn.update(Changes { last_check: Some(check.clone()), ..shown });
    }
    work.passed = check.passed.then(|| check.commit.clone());
    // Where no person comes between, a check that passes and a landing that fails could take turns for ever.
    if check.passed && facts.workspace.landing() == Landing::Ask {
        work.failures = 0;
    }
}

fn follow_outcome(
    turn: &mut Turn,
    kind: JobKind,
    facts: &WorkFacts,
    work: &mut Work,
    outcome: JobOutcome,
    failed: Option<Check>,
) {
    let issue = &facts.issue;
    let conflict = facts.state().and_then(|state| state.conflict.as_ref());
    match outcome {
        JobOutcome::Obstructed(cause) => obstruct(turn, kind, issue, work, cause),
        _ if issue.status == IssueStatus::Cancelled => {}
        JobOutcome::Lost => send_back(turn, issue, work, &Fault::Lost),
        JobOutcome::Saved => match conflict.map(Fault::Conflict).or(failed.as_ref().map(Fault::Check)) {
            Some(fault) => send_back(turn, issue, work, &fault),
            // Its pull request lacks what has just been merged.
            None if issue.stage == Some(Stage::PullRequest) => set_stage(turn, issue, Some(Stage::Landing)),
            None => {}
        },
        JobOutcome::Landed(state) => {
            keep_packs(turn, facts.state(), &state);
            record_landing(turn, issue, &state);
            (work.landed, work.pull_request) = (Some(state.base.clone()), None);
            (work.state, work.has_changes, work.failures) = (Some(state), false, 0);
        }
        JobOutcome::Proposed(state, opened) => {
            keep_packs(turn, facts.state(), &state);
            turn.log("issue.proposed", issue.id, json!({"identifier": issue.identifier, "url": opened.url}));
            set_stage(turn, issue, Some(Stage::PullRequest));
            (work.state, work.failures) = (Some(state), 0);
            work.pull_request = Some(PullRequest { pushed_at: turn.now, ..opened });
        }
        JobOutcome::PullRequestClosed => {
            let url = work.pull_request.take().map(|closed| closed.url).unwrap_or_default();
            reopen(turn, issue);
            turn.then(FollowUp::Escalate(issue.id, Escalation::for_its_pull_request(&url)));
        }
        JobOutcome::PullRequestOpen | JobOutcome::GivenBack | JobOutcome::LeaseLapsed => {}
    }
}

fn record_landing(turn: &mut Turn, before: &Issue, state: &BranchState) {
    let closed =
        if before.status.is_open() { close(turn, before, IssueStatus::Done) } else { before.clone() };
    let issue = Issue { stage: Some(Stage::Landed), ..closed };
    turn.update(issue.clone());
    turn.log("issue.landed", issue.id, json!({"identifier": issue.identifier, "commit": state.base}));
    announce(turn, EventType::IssueLanded, &issue, "has landed");
}

fn obstruct(turn: &mut Turn, kind: JobKind, issue: &Issue, work: &mut Work, cause: String) {
    match kind {
        JobKind::Follow => {}
        // The work itself is finished, and the board can try again.
        JobKind::Land => set_stage(turn, issue, Some(Stage::Ready)),
        _ if issue.status == IssueStatus::Cancelled => comments::notice(turn, issue, cause.clone()),
        _ => {
            reopen(turn, issue);
            return turn.then(FollowUp::Escalate(issue.id, Escalation::for_its_workspace(&cause)));
        }
    }
    work.obstacle = Some(cause);
}
