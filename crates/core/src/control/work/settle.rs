//! The one place that gives a finished task's files the job that they need next. Settling twice does no more than
//! settling once.

use std::time::Duration;

use serde_json::json;

use super::WorkFacts;
use super::hand_in::close;
use crate::control::issues::{self, IssueEvent, Standing};
use crate::control::{
    Action, Company, CompanyStatus, DEFAULT_POOL, Decided, Effect, EventType, FollowUp, Issue, IssueStatus,
    Job, JobKind, Landing, Refusal, Removal, Stage, Turn, Work, authorize,
};

/// An open pull request is asked about after a tenth of its age, within these bounds.
const SOONEST_LOOK: Duration = Duration::from_secs(2);
const LATEST_LOOK: Duration = Duration::from_secs(120);

/// If not, [`settle`] reads no facts.
pub fn may_have_job(status: IssueStatus) -> bool {
    !status.is_open() || status == IssueStatus::InReview
}

impl WorkFacts {
    fn is_behind(&self) -> bool {
        self.is(|work| work.is_unsaved) || self.is_incomplete()
    }

    fn needs_check(&self) -> bool {
        let is_new =
            |work: &Work| work.has_changes && work.passed.as_ref() != self.state().map(|state| &state.head);
        // What a branch of format 1 changes is not known yet.
        self.state().map_or(self.issue.branch.is_some(), |_| {
            self.workspace.check_command.is_some() && self.is(is_new)
        })
    }

    /// Of a finished task whose branch is whole.
    fn stage_at_rest(&self, company: &Company) -> Option<Stage> {
        let work = self.work.as_ref().filter(|_| !self.sources.has_taker)?;
        let by_itself = self.workspace.landing() != Landing::Ask && company.status == CompanyStatus::Active;
        match () {
            () if work.obstacle.is_some() => Some(Stage::Ready),
            () if !work.has_changes => work.landed.as_ref().map(|_| Stage::Landed),
            () if by_itself => Some(Stage::Landing),
            () => Some(Stage::Ready),
        }
    }

    /// Whether a run or another job has to end first.
    fn must_wait(&self, standing: &Standing) -> bool {
        standing.lock.is_some() || standing.held_by().is_some() || self.awaits_work_beneath()
    }

    fn job_for(&self, stage: Option<Stage>) -> Option<JobKind> {
        match stage {
            _ if self.issue.status == IssueStatus::Cancelled => {
                self.is(|work| work.is_unsaved && work.obstacle.is_none()).then_some(JobKind::Save)
            }
            Some(Stage::Checking) => (self.is_behind() || self.needs_check()).then_some(JobKind::Check),
            Some(Stage::Landing) => Some(JobKind::Land),
            _ if self.is_behind() => Some(JobKind::Save),
            Some(Stage::PullRequest) => Some(JobKind::Follow),
            _ => None,
        }
    }
}

/// `job` is the task's own. `facts` are None if it is in no project with a workspace, or [`may_have_job`] is false.
/// `pool` is that of its [author](WorkFacts::author).
pub fn settle(
    turn: &mut Turn,
    standing: &Standing,
    job: Option<&Job>,
    facts: Option<&WorkFacts>,
    pool: Option<String>,
) {
    let before = &standing.issue;
    let Some(facts) = facts.filter(|_| !before.status.is_open() || before.awaits_its_files()) else {
        if let Some(job) = job {
            turn.push(Effect::Remove(Removal::Job(job.id)));
        }
        return let_go(turn, standing);
    };
    if job.is_some_and(|job| job.worker_id.is_some() && is_still_wanted(job, facts))
        && standing.lock.is_none()
    {
        return;
    }
    let must_wait = facts.must_wait(standing);
    let stage = match before.stage {
        Some(Stage::Checking | Stage::Landing | Stage::PullRequest) => before.stage,
        _ if !before.status.is_resolved() || must_wait || facts.is_behind() => before.stage,
        _ => facts.stage_at_rest(&turn.company),
    };
    set_stage(turn, before, stage);
    let wanted = facts.job_for(stage).filter(|_| !must_wait);
    if wanted.is_none() && stage == Some(Stage::Checking) && !must_wait {
        turn.then(FollowUp::Conclude(before.id));
    }
    if job.map(|job| (job.kind, job.project_id)) != wanted.map(|kind| (kind, facts.project_id)) {
        if let Some(job) = job {
            turn.push(Effect::Remove(Removal::Job(job.id)));
        }
        if let Some(kind) = wanted {
            queue(turn, facts, kind, pool.clone());
        }
    }
}

/// A job that has started is left to end, unless the task has been taken out of its hands.
fn is_still_wanted(job: &Job, facts: &WorkFacts) -> bool {
    let stage = facts.issue.stage;
    job.project_id == facts.project_id
        && match job.kind {
            JobKind::Save => true,
            JobKind::Check => stage == Some(Stage::Checking),
            JobKind::Land => stage == Some(Stage::Landing),
            JobKind::Follow => stage == Some(Stage::PullRequest),
        }
}

/// With no workspace, there is nothing to check or to land.
fn let_go(turn: &mut Turn, standing: &Standing) {
    let before = &standing.issue;
    match before.stage {
        None | Some(Stage::Landed) => {}
        // Its worker attaches what the run has made before it ends.
        Some(Stage::Checking) if standing.lock.is_some() => {}
        Some(Stage::Checking) => turn.then(FollowUp::Conclude(before.id)),
        Some(_) if before.status.is_open() => drop(close(turn, before, IssueStatus::Done)),
        Some(_) => set_stage(turn, before, None),
    }
}

pub(super) fn set_stage(turn: &mut Turn, before: &Issue, stage: Option<Stage>) {
    if stage == before.stage {
        return;
    }
    let issue = Issue { stage, ..before.clone() };
    issues::save(turn, before, &issue, "issue.updated");
    if stage == Some(Stage::Ready) {
        announce(turn, EventType::IssueReady, &issue, "waits for you to land it");
    }
}

pub(super) fn announce(turn: &mut Turn, event: EventType, issue: &Issue, news: &str) {
    let summary = format!("{} \"{}\" {news}.", issue.identifier, issue.title);
    turn.notify(event, issue, format!("/issues/{}", issue.identifier), &summary);
}

fn queue(turn: &mut Turn, facts: &WorkFacts, kind: JobKind, pool: Option<String>) {
    let open = facts.work.as_ref().and_then(|work| work.pull_request.as_ref());
    let pause = open.filter(|_| kind == JobKind::Follow).map_or(Duration::ZERO, |open| {
        (turn.now.since(open.pushed_at) / 10).clamp(SOONEST_LOOK, LATEST_LOOK)
    });
    let job = Job {
        id: turn.new_id(),
        company_id: facts.issue.company_id,
        project_id: facts.project_id,
        issue_id: facts.issue.id,
        kind,
        author_id: facts.author(),
        pool: pool.unwrap_or_else(|| DEFAULT_POOL.to_owned()),
        origin_id: turn.origin,
        worker_id: None,
        worker_token_id: None,
        failures: 0,
        due_at: turn.now.plus(pause),
    };
    turn.insert(job);
}

/// Puts a task in its project's queue. One that is there, or has landed, is left as it is.
pub fn land(turn: &mut Turn, issue: &Issue, facts: Option<&WorkFacts>) -> Decided<()> {
    authorize(&turn.actor, Action::LandWork)?;
    let refuse =
        |code, problem: &str| Err(Refusal::conflict(code, format_args!("{} {problem}", issue.identifier)));
    let Some(facts) = facts else {
        return refuse(
            "nothing_to_land",
            "is in no project with a folder or a repository, so it has no files.",
        );
    };
    let may_change = facts.is_behind() || facts.awaits_work_beneath();
    let is_of_format_1 = issue.branch.is_some() && facts.state().is_none();
    match issue.stage {
        Some(Stage::PullRequest) => {
            let waiting = facts.job().filter(|job| job.worker_id.is_none());
            if let Some(job) = waiting {
                turn.update(Job { due_at: turn.now, ..job.clone() });
            }
            return Ok(());
        }
        Some(Stage::Landing) => return Ok(()),
        Some(Stage::Landed) if !may_change => return Ok(()),
        _ if facts.sources.has_taker => {
            return refuse(
                "not_top_level",
                "is part of a larger task, which takes up its work. Land that one.",
            );
        }
        Some(Stage::Ready) => {}
        _ if !issue.status.is_resolved() => {
            return refuse("not_finished", "is not finished. Land it once it is `done`.");
        }
        _ if may_change || is_of_format_1 || facts.is(|work| work.has_changes) => {}
        _ => return refuse("nothing_to_land", "has changed no file."),
    }
    turn.log("issue.landing_requested", issue.id, json!({"identifier": issue.identifier}));
    turn.update(Issue { stage: Some(Stage::Landing), ..issue.clone() });
    facts.store(turn, Work { obstacle: None, failures: 0, ..facts.record(turn) });
    turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
    Ok(())
}
