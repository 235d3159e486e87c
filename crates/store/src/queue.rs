//! What a worker asks of the store: claim briefly, work outside the transaction, and report back.

use std::sync::atomic::Ordering;
use std::time::Duration;

use paperclip_core::control::runs::{EndFacts, GateFacts, Launch, Outcome, SubjectFacts};
use paperclip_core::control::*;

use crate::engine::{Db, Fate, Lane};
use crate::{Caller, Error, Progress, Result, Store, Writer, tokens};

/// Wake-ups that one transaction puts before the gate, so that a long line delays no other write.
const MAX_EXAMINED: usize = 64;

/// A worker's hold on its runs.
#[derive(Debug, Clone)]
pub struct Lease {
    pub worker: WorkerId,
    pub pools: Vec<String>,
    pub duration: Duration,
    /// These two are only shown to the board.
    pub slots: u32,
    pub ready_adapters: Vec<AdapterType>,
}

impl Lease {
    pub fn new(pools: Vec<String>, duration: Duration) -> Self {
        Self { worker: WorkerId(Uuid::now_v7()), pools, duration, slots: 0, ready_adapters: Vec::new() }
    }
}

/// A run that has started in the database, and whose process is for the worker to start.
pub struct Claim {
    pub launch: Launch,
    pub token: String,
}

#[derive(Default)]
pub struct Claimed {
    pub runs: Vec<Claim>,
    /// Whether more wake-ups may be ready.
    pub more: bool,
}

impl Store {
    /// Starts at most `slots` runs, in order of priority and then age.
    pub async fn claim(&self, lease: &Lease, slots: usize) -> Result<Claimed> {
        let lease = lease.clone();
        self.write(Caller::WORKER, move |writer| writer.claim(&lease, slots)).await
    }

    /// A lease that has lapsed can be renewed too, for the runs that nobody has reclaimed.
    pub async fn renew(&self, lease: &Lease) -> Result<()> {
        let lease = lease.clone();
        let renewal =
            move |writer: &mut Writer| writer.db.keep_in_touch().and_then(|()| writer.renew(&lease));
        let renewed = self.transact(Lane::Leases, Fate::Keep, Caller::WORKER, renewal).await;
        self.unwritable.store(renewed.is_err(), Ordering::Relaxed);
        renewed
    }

    /// Gives up a lease, so that any run still under it is reclaimed at once.
    pub async fn resign(&self, lease: &Lease) -> Result<()> {
        self.renew(&Lease { duration: Duration::ZERO, ..lease.clone() }).await
    }

    /// The live runs under a lease, each with whether it has been told to stop.
    pub async fn held_runs(&self, worker: WorkerId) -> Result<Vec<(RunId, bool)>> {
        self.read(Caller::SYSTEM, move |reader| reader.db.runs_held_by(worker)).await
    }

    /// Records a run's end with the last of its output. Of a run that was reclaimed, only that is kept.
    pub async fn finish(&self, run: RunId, outcome: Outcome, progress: Progress) -> Result<()> {
        let ended = self.write(Caller::WORKER, move |writer| {
            writer.remember(run, progress.conversation.as_ref())?;
            // The end comes first, so that a budget which its last cost spends does not stop a run that is done.
            let ended = writer.finish(run, outcome, |_, _| Ok(true))?;
            writer.append_log(run, progress.chunks).map(|()| ended)
        });
        ended.await?.iter().for_each(log_end);
        Ok(())
    }
}

/// What every line of the log about a run carries.
pub fn run_span(run: &Run) -> tracing::Span {
    tracing::warn_span!(parent: None, "run", run = %run.id, agent = %run.agent_id, company = %run.company_id)
}

/// Called once the end is committed, so each run has one such line, from whichever process ended it.
pub(crate) fn log_end(run: &Run) {
    let about = run_span(run);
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
    fn renew(&mut self, lease: &Lease) -> Result<()> {
        let (Lease { worker: id, pools, duration, slots, ready_adapters }, now) = (lease.clone(), self.now());
        let lease_expires_at = now.plus(duration);
        self.db.renew_lease(&Worker { id, pools, slots, ready_adapters, last_seen_at: now, lease_expires_at })
    }

    fn claim(&mut self, lease: &Lease, slots: usize) -> Result<Claimed> {
        let Some(first) = self.db.next_wakeup(&lease.pools, None)? else { return Ok(Claimed::default()) };
        let mut claimed = Claimed { runs: Vec::new(), more: true };
        let locked = self.db.lock_company_in_line(&lease.pools, first.company_id);
        let Some(mut company) = self.db.unless_corrupt(first.id, locked)?.flatten() else {
            return Ok(claimed);
        };
        let out_of_turn = (company.id != first.company_id).then_some(company.id);
        for _ in 0..MAX_EXAMINED {
            if claimed.runs.len() >= slots {
                break;
            }
            let next = self.db.next_wakeup(&lease.pools, out_of_turn)?;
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
            claimed.runs.extend(launch.map(|launch| Claim { launch, token }));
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
        let Some(run) = self.db.run(id)? else { return Ok(None) };
        let Some(company) = self.db.lock_company(run.company_id)? else { return Ok(None) };
        let mut turn = self.next_turn(company);
        if !still_due(self.db, turn.now)? {
            return Ok(None);
        }
        let (again, mut issues, subject, agent) = self.db.at_once(|db| {
            let again = if db.has_concurrent_writers() { db.run(id)? } else { None };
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
    fn lock_company_in_line(&mut self, pools: &[String], first: CompanyId) -> Result<Option<Company>> {
        if let Some(company) = self.lock_company_if_free(first)? {
            return Ok(Some(company));
        }
        for other in self.companies_in_line(pools)?.into_iter().filter(|&other| other != first) {
            if let Ok(Some(company)) = self.lock_company_if_free(other) {
                return Ok(Some(company));
            }
        }
        self.lock_company(first)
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
                    .map(|id| Ok::<_, Error>((db.issue(id)?, db.ties(company.id, id)?)));
                let issue = issue.transpose()?;
                Ok((
                    db.agent(wakeup.agent_id)?,
                    db.staff(company.id, [Some(wakeup.agent_id)])?,
                    db.count_live_runs_of(wakeup.agent_id)?,
                    GateFacts::company_live_runs_needed(company).load(|()| db.count_live_runs(company.id))?,
                    db.incidents(company.id)?,
                    db.origin(wakeup.origin_id)?,
                    issue.and_then(|(issue, ties)| Some((issue?, ties))),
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
                .map(|(issue, ties)| self.standing_with(issue, ties))
                .transpose()?
                .map(|found| SubjectFacts::Issue(found, stalled)),
            Subject::Goal(id) => {
                self.goal(id)?.map(|goal| self.goal_standing(goal)).transpose()?.map(SubjectFacts::Goal)
            }
            Subject::Approval(_) | Subject::Agent => Some(SubjectFacts::Other),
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
