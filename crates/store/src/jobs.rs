//! What a worker asks about the files of a run or a job that it holds.

use paperclip_core::control::work::{JobResult, Save};
use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{AgentId, CompanyId, IssueId, Job, Refusal, WorkerId, work, workers};
use paperclip_protocol::{Files, JobClaim};

use crate::{Error, Reader, Result, Writer};

/// A live run or job.
pub(crate) struct Holding {
    pub(crate) company: CompanyId,
    /// With whether it only reviews it.
    task: Option<(IssueId, bool)>,
    /// None for a job.
    agent: Option<AgentId>,
}

impl Reader<'_> {
    pub(crate) fn holding(&mut self, named: RunRef) -> Result<Holding> {
        if let Some(job) = self.db.job(named.id)? {
            work::check_holds(&self.actor, named.worker, &job)?;
            return Ok(Holding { company: job.company_id, task: Some((job.issue_id, false)), agent: None });
        }
        let run = self.held_run(named)?;
        if run.finished_at.is_some() {
            return Err(Refusal::unauthenticated().into());
        }
        let approval = run.approval_id().map(|id| self.db.approval(id)).transpose()?.flatten();
        let task = work::task_to_check_out(&run, approval.as_ref());
        Ok(Holding { company: run.company_id, task, agent: Some(run.agent_id) })
    }

    /// None if it is not about a task of a project that has a workspace.
    pub fn files_for(&mut self, holder: RunRef) -> Result<Option<Files>> {
        workers::serving(&self.actor, &[])?;
        let Holding { company, task: Some((issue, for_review)), agent } = self.holding(holder)? else {
            return Ok(None);
        };
        let Some(facts) = self.db.work_facts_of(issue)? else { return Ok(None) };
        let snapshot = self.db.latest_state_in(facts.project_id)?.and_then(|state| state.snapshot);
        let checkout = match agent {
            Some(_) => facts.checkout_for_run(for_review, snapshot),
            None => Some(facts.checkout_for_job(snapshot)),
        };
        let push_secret =
            facts.workspace.push_secret.map(|name| self.push_secret(company, &name)).transpose()?;
        Ok(checkout.map(|checkout| Files { checkout, push_secret: push_secret.transpose() }))
    }

    fn push_secret(&mut self, company: CompanyId, name: &str) -> Result<Result<String, String>> {
        let Some(secret) = self.db.secrets(company)?.into_iter().find(|secret| secret.name == name) else {
            return Ok(Err(format!(
                "The company has no secret `{name}`. Add it, or correct the project's `workspace.pushSecret`."
            )));
        };
        match self.vault.open(&secret) {
            Err(Error::Refused(no_key)) => Ok(Err(no_key.message)),
            opened => opened.map(Ok),
        }
    }
}

impl Writer<'_> {
    /// Returns whether the task's folder is still needed.
    pub fn save_work(&mut self, holder: RunRef, save: Save) -> Result<bool> {
        let company = self.holding(holder)?.company;
        let mut turn = self.turn(company)?;
        // Under the lock, so that a holder which has been replaced saves nothing.
        let Holding { task, agent, .. } = self.holding(holder)?;
        let facts =
            task.filter(|&(_, for_review)| !for_review).map(|(issue, _)| self.db.work_facts_of(issue));
        let facts = facts.transpose()?.flatten().ok_or_else(|| {
            Refusal::conflict(
                "no_workspace",
                "The task has been deleted, or is no longer in a project with files.",
            )
        })?;
        let is_needed = work::save(&mut turn, &facts, self.db.changes(facts.issue.id)?, agent, save)?;
        self.db.apply(&mut turn).map(|()| is_needed)
    }

    /// A job that is gone has ended before, or is no longer wanted.
    pub fn end_job(&mut self, holder: RunRef, result: JobResult) -> Result<()> {
        workers::caller(&self.actor)?;
        let Some(job) = self.db.job(holder.id)? else { return Ok(()) };
        work::check_holds(&self.actor, holder.worker, &job)?;
        self.finish_job(&job, result)
    }

    /// `job` was read before the lock.
    pub(crate) fn finish_job(&mut self, job: &Job, result: JobResult) -> Result<()> {
        let mut turn = self.turn(job.company_id)?;
        let Some(job) = self.db.job(job.id)? else { return Ok(()) };
        let (facts, shown) = (self.db.work_facts_of(job.issue_id)?, self.db.changes(job.issue_id)?);
        work::end_job(&mut turn, job, facts.as_ref(), shown, result)?;
        self.db.apply(&mut turn)
    }

    /// None if another worker has been quicker.
    pub(crate) fn claim_job(&mut self, job: &Job, worker: WorkerId) -> Result<Option<JobClaim>> {
        let Some(company) = self.db.lock_company(job.company_id)? else { return Ok(None) };
        let mut turn = self.next_turn(company);
        let Some(job) = self.db.ready_jobs(turn.now)?.into_iter().find(|ready| ready.id == job.id) else {
            return Ok(None);
        };
        let job = work::start_job(&mut turn, job, worker)?;
        self.db.apply(&mut turn)?;
        self.claim_of_job(&job).map(Some)
    }
}
