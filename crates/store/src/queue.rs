//! What a worker asks of the store: claim briefly, work outside the transaction, and report back.

use paperclip_core::control::runs::{EndFacts, GateFacts, Launch, Outcome, SubjectFacts};
use paperclip_core::control::work::JobOutcome;
use paperclip_core::control::{
    Company, CompanyId, Hold, Job, Refusal, Run, RunError, RunId, RunStatus, Subject, Timestamp, Wakeup,
    WorkerId, runs, workers,
};
use paperclip_protocol::{Claim, End, HeldRun, JobClaim, Lease};

use crate::engine::{Db, Fate, Lane};
use crate::{Caller, Error, Reader, Result, Store, Writer, tokens};

/// Wake-ups that one transaction puts before the gate, so that a long line delays no other write.
const MAX_EXAMINED: usize = 64;

/// Runs that have started in the database, and whose processes are for the worker to start.
#[derive(Default)]
pub struct Started {
    pub runs: Vec<(Launch, Claim)>,
    pub jobs: Vec<JobClaim>,
    /// Whether more wake-ups may be ready.
    pub more: bool,
}

/// What a claim does about a company that is locked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfLocked {
    Wait,
    PassOver,
}

fn distinct<T: Ord>(mut some: Vec<T>, more: impl Iterator<Item = T>) -> Vec<T> {
    some.extend(more);
    some.sort();
    some.dedup();
    some
}

impl Store {
    /// Starts a job, or else at most `slots` runs, in order of priority and then age.
    pub async fn claim(&self, worker: Caller, lease: Lease, slots: usize) -> Result<Started> {
        // A worker on another machine must not make a key, which would match nobody's.
        let may_make_key = self.board_token_hash.is_some() || self.vault.is_beside_the_database();
        let claim = |locked| {
            let lease = lease.clone();
            let claim = move |writer: &mut Writer| writer.claim(lease, slots, may_make_key, locked);
            self.transact(Lane::Chores, Fate::Keep, worker.clone(), claim)
        };
        match claim(IfLocked::Wait).await {
            Err(Error::Busy) => claim(IfLocked::PassOver).await,
            claimed => claimed,
        }
    }

    /// The pools in which a wake-up or a job is ready.
    pub async fn ready_pools(&self) -> Result<Vec<String>> {
        let ready = self.read(Caller::SYSTEM, |reader| {
            let now = reader.now();
            reader.db.at_once(|db| Ok((db.ready_pools()?, db.ready_jobs(now)?)))
        });
        let (pools, jobs) = ready.await?;
        Ok(distinct(pools, jobs.into_iter().map(|job| job.pool)))
    }

    pub async fn ready_companies(&self, pool: String) -> Result<Vec<CompanyId>> {
        self.read(Caller::SYSTEM, move |reader| {
            let now = reader.now();
            let jobs = reader.db.ready_jobs(now)?.into_iter().filter(|job| job.pool == pool);
            Ok(distinct(reader.db.ready_companies(pool.clone())?, jobs.map(|job| job.company_id)))
        })
        .await
    }

    /// Records a run's end with the last of its output. Of a run that was reclaimed, only that is kept.
    pub async fn end(&self, worker: Caller, End { run, outcome, progress }: End) -> Result<()> {
        let ended = self.write(worker, move |writer| {
            workers::caller(&writer.actor)?;
            let (named, worker) = (run, run.worker);
            // Its company has been deleted, or it is a job whose claim the worker never saw.
            let Some(run) = writer.db.run(run.id)? else {
                return writer.end_job(named, JobOutcome::GivenBack.into()).map(|()| None);
            };
            workers::check_holds(&writer.actor, worker, &run)?;
            writer.remember(&run, &progress)?;
            // The end comes first, so that a budget which its last cost spends does not stop a run that is done.
            let ended = writer.finish_loaded(run.clone(), outcome, |_, _| Ok(true))?;
            writer.append_log(&run, progress.chunks).map(|()| ended)
        });
        if let Some(ended) = ended.await? {
            log_end(&ended);
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// The calling worker's live runs and jobs.
    pub fn held_runs(&mut self, worker: WorkerId) -> Result<Vec<HeldRun>> {
        let token = workers::serving(&self.actor, &[])?.token_id();
        let (runs, jobs) = self.db.at_once(|db| Ok((db.runs_held_by(worker)?, db.jobs_held_by(worker)?)))?;
        let jobs =
            jobs.into_iter().map(|job| (HeldRun { id: job.id, is_stopped: false }, job.worker_token_id));
        let own = runs.into_iter().chain(jobs).filter(|&(_, claimed_with)| claimed_with == token);
        Ok(own.map(|(run, _)| run).collect())
    }
}

/// Called once the end is committed, so each run has one such line, from whichever process ended it.
pub(crate) fn log_end(run: &Run) {
    let about = tracing::warn_span!(parent: None, "run", run = %run.id, agent = %run.agent_id, company = %run.company_id);
    let (status, code, error) =
        (run.status.as_str(), run.error_code.map(RunError::as_str), run.error.as_deref());
    match run.status {
        RunStatus::Failed | RunStatus::TimedOut => {
            tracing::warn!(parent: &about, status, code, error, "run ended")
        }
        _ => tracing::info!(parent: &about, status, code, error, "run ended"),
    }
}

impl Writer<'_> {
    fn claim(&mut self, lease: Lease, slots: usize, may_make_key: bool, locked: IfLocked) -> Result<Started> {
        let served = workers::serving(&self.actor, &lease.pools)?.companies().map(<[_]>::to_vec);
        let served = served.as_deref();
        let now = self.now();
        let (first, jobs) =
            self.db.at_once(|db| Ok((db.next_wakeup(&lease.pools, served)?, db.ready_jobs(now)?)))?;
        // Finishing work comes before beginning more.
        let is_ours = |job: &&Job| lease.pools.contains(&job.pool) && self.actor.reaches(job.company_id);
        if let Some(job) = jobs.iter().find(is_ours).filter(|_| slots > 0 && locked == IfLocked::Wait) {
            let jobs = Vec::from_iter(self.claim_job(job, lease.worker)?);
            return self.renew(lease).map(|()| Started { runs: Vec::new(), jobs, more: true });
        }
        let Some(first) = first else { return Ok(Started::default()) };
        let mut claimed = Started { more: true, ..Started::default() };
        let locked = self.db.lock_company_in_line(&lease.pools, served, first.company_id, locked);
        let Some(mut company) = self.db.unless_corrupt(first.id, locked)?.flatten() else {
            return Ok(claimed);
        };
        let out_of_turn = (company.id != first.company_id).then_some([company.id]);
        for _ in 0..MAX_EXAMINED {
            if claimed.runs.len() >= slots {
                break;
            }
            let next =
                self.db.next_wakeup(&lease.pools, out_of_turn.as_ref().map(|only| &only[..]).or(served))?;
            claimed.more = next.is_some() || out_of_turn.is_some();
            let Some(wakeup) = next else { break };
            if wakeup.company_id != company.id {
                // Two workers that each locked several companies could deadlock.
                if self.db.has_concurrent_writers() {
                    break;
                }
                let locked = self.db.lock_company(wakeup.company_id);
                let Some(other) = self.db.unless_corrupt(wakeup.id, locked)?.flatten() else { break };
                company = other;
            }
            let facts = self.db.gate_facts(&company, &wakeup);
            let Some(facts) = self.db.unless_corrupt(wakeup.id, facts)? else { continue };
            let (mut turn, token) = (self.next_turn(company.clone()), tokens::new_token()?);
            let launch = runs::admit(&mut turn, wakeup, facts, lease.worker, tokens::hash(&token))?;
            self.db.apply(&mut turn)?;
            if let Some(launch) = launch {
                let claim = self.claim_of(&launch, token, may_make_key)?;
                claimed.runs.push((launch, claim));
            }
        }
        if !claimed.runs.is_empty() {
            self.renew(lease)?;
        }
        Ok(claimed)
    }

    /// `still_due` is asked under the company's lock.
    pub(crate) fn finish(
        &mut self,
        id: RunId,
        outcome: Outcome,
        still_due: impl FnOnce(&mut Db, Timestamp) -> Result<bool>,
    ) -> Result<Option<Run>> {
        self.db.run(id)?.map_or(Ok(None), |run| self.finish_loaded(run, outcome, still_due))
    }

    /// `run` was read before the lock.
    fn finish_loaded(
        &mut self,
        run: Run,
        outcome: Outcome,
        still_due: impl FnOnce(&mut Db, Timestamp) -> Result<bool>,
    ) -> Result<Option<Run>> {
        let id = run.id;
        let Some(company) = self.db.lock_company(run.company_id)? else { return Ok(None) };
        let mut turn = self.next_turn(company);
        if !still_due(self.db, turn.now)? {
            return Ok(None);
        }
        let (again, mut issues, subject, agent) = self.db.at_once(|db| {
            let again = if db.may_have_changed(run.company_id) { db.run(id)? } else { None };
            let subject = run.subject.issue().map(|subject| db.issue(subject)).transpose()?.flatten();
            Ok((again, db.issues_checked_out_by(id)?, subject, db.agent(run.agent_id)?))
        })?;
        issues.extend(subject.filter(|subject| subject.checkout_run_id != Some(id)));
        let (run, facts) = (again.unwrap_or(run), EndFacts { agent, issues });
        let ended = runs::finish(&mut turn, run, facts, outcome)?;
        self.db.apply(&mut turn).map(|()| ended)
    }
}

impl Db {
    /// The first company's lock, unless it is taken and that of another near the head of the line is free.
    fn lock_company_in_line(
        &mut self,
        pools: &[String],
        served: Option<&[CompanyId]>,
        first: CompanyId,
        locked: IfLocked,
    ) -> Result<Option<Company>> {
        if let Some(company) = self.lock_company_if_free(first)? {
            return Ok(Some(company));
        }
        // A busy company is never free, so its runs would wait for those of every other.
        if locked == IfLocked::Wait && self.has_line_for(first) {
            return self.lock_company(first);
        }
        let is_other =
            |other: &CompanyId| *other != first && served.is_none_or(|served| served.contains(other));
        for other in self.companies_in_line(pools)?.into_iter().filter(is_other) {
            if let Ok(Some(company)) = self.lock_company_if_free(other) {
                return Ok(Some(company));
            }
        }
        if locked == IfLocked::Wait { self.lock_company(first) } else { Ok(None) }
    }

    /// A row that somebody has spoiled with SQL must not stop the line. Held wake-ups are tried again each minute.
    fn unless_corrupt<T>(&mut self, wakeup: RunId, loaded: Result<T>) -> Result<Option<T>> {
        let Err(error @ Error::Corrupt(_)) = loaded else { return loaded.map(Some) };
        tracing::error!(run = %wakeup, "A run cannot start. {error}");
        self.hold_wakeup(wakeup, Hold::Agent).map(|()| None)
    }

    fn gate_facts(&mut self, company: &Company, wakeup: &Wakeup) -> Result<GateFacts> {
        let (agent, staff, agent_live_runs, company_live_runs, incidents, origin, issue) =
            self.at_once(|db| {
                let issue = wakeup
                    .subject
                    .issue()
                    .map(|id| Ok::<_, Error>((db.issue(id)?, db.relations(company.id, id)?)));
                let issue = issue.transpose()?;
                Ok((
                    db.agent(wakeup.agent_id)?,
                    db.staff(company.id, [Some(wakeup.agent_id)])?,
                    db.count_working_runs_of(wakeup.agent_id)?,
                    GateFacts::company_live_runs_needed(company)
                        .load(|()| db.count_working_runs(company.id))?,
                    db.incidents(company.id)?,
                    db.origin(wakeup.origin_id)?,
                    issue.and_then(|(issue, relations)| Some((issue?, relations))),
                ))
            })?;
        let agent = agent.ok_or_else(|| Refusal::not_found("agent"))?;
        let (mut approvals, mut stalled) = (Vec::new(), Vec::new());
        for cause in &wakeup.causes {
            approvals.extend(cause.approval_id.map(|id| self.approval(id)).transpose()?.flatten());
            stalled.extend(cause.stalled_issue().map(|id| self.issue(id)).transpose()?.flatten());
        }
        let subject = match wakeup.subject {
            Subject::Issue(_) => issue
                .map(|(issue, relations)| self.standing_with(issue, relations))
                .transpose()?
                .map(|found| SubjectFacts::Issue(found, stalled)),
            Subject::Goal(id) => {
                self.goal(id)?.map(|goal| self.goal_standing(goal)).transpose()?.map(SubjectFacts::Goal)
            }
            Subject::Approval(_) | Subject::Chat(_) | Subject::Agent => Some(SubjectFacts::Other),
        };
        let subject = subject.unwrap_or(SubjectFacts::Gone);
        let policies = GateFacts::policies_needed(&subject).load(|()| self.policies(company.id))?;
        let secrets = GateFacts::secrets_needed(&agent).load(|()| self.secrets(company.id))?;
        Ok(GateFacts {
            agent,
            staff,
            agent_live_runs,
            company_live_runs,
            subject,
            approvals,
            origin,
            incidents,
            policies,
            secrets,
        })
    }
}
