//! What happens because time passes. Any number of processes may sweep at once: each step checks again,
//! under its company's lock, that it is still due.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::wakeups::News;
use paperclip_core::control::work::JobOutcome;
use paperclip_core::control::{
    Actor, AgentId, ApprovalId, CompanyId, Release, Timestamp, TriggerCaller, Uuid, WebhookId, WorkerId,
    approvals, budgets, diagnosis, imports, wakeups, webhooks, workers,
};
use paperclip_protocol::HeldRun;

use crate::engine::{Db, Fate, Lane};
use crate::leases::Leases;
use crate::queue::log_end;
use crate::{Caller, Error, Pending, Result, Store, Writer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Chore {
    Reclaim(WorkerId),
    ReleaseDue(CompanyId),
    Tick(AgentId),
    EndRateLimit(AgentId),
    TimeOut(ApprovalId),
    NewMonth(CompanyId),
    Digest(WebhookId),
    ApplyDefault(ApprovalId),
    FireRoutines(CompanyId),
    FillInIndex,
    UndoImport(Uuid),
    CarryOn(CompanyId),
}

fn agenda(db: &mut Db, leases: &Leases) -> Result<Vec<(Timestamp, Chore)>> {
    db.keep_in_touch()?;
    let mut agenda: Vec<_> = db
        .next_to_lapse()?
        .iter()
        .map(|worker| (leases.lapse_of(worker), Chore::Reclaim(worker.id)))
        .collect();
    agenda.extend(db.next_wakeup_times()?.into_iter().map(|(company, at)| (at, Chore::ReleaseDue(company))));
    agenda.extend(db.next_ticks()?.into_iter().map(|(agent, at)| (at, Chore::Tick(agent))));
    agenda.extend(db.next_rate_limits()?.into_iter().map(|(agent, at)| (at, Chore::EndRateLimit(agent))));
    agenda
        .extend(db.next_review_deadlines()?.into_iter().map(|(approval, at)| (at, Chore::TimeOut(approval))));
    agenda
        .extend(db.next_incident_expiries()?.into_iter().map(|(company, at)| (at, Chore::NewMonth(company))));
    agenda.extend(db.next_digests()?.into_iter().map(|(webhook, at)| (at, Chore::Digest(webhook))));
    agenda.extend(db.next_defaults()?.into_iter().map(|(question, at)| (at, Chore::ApplyDefault(question))));
    agenda
        .extend(db.next_firing_times()?.into_iter().map(|(company, at)| (at, Chore::FireRoutines(company))));
    let imports = db.unfinished_imports()?.into_iter();
    agenda.extend(
        imports.map(|(import, moved)| (moved.plus(imports::ABANDONED_AFTER), Chore::UndoImport(import))),
    );
    let at_once = Timestamp::from_micros(0);
    agenda.extend(db.unindexed(1)?.first().map(|_| (at_once, Chore::FillInIndex)));
    agenda.extend(
        db.companies_with_remainders()?.into_iter().map(|company| (at_once, Chore::CarryOn(company))),
    );
    Ok(agenda)
}

impl Store {
    /// Does what is due, and says when to sweep next. A worker never reclaims its `own` runs: if its lease
    /// lapsed while the machine slept, they are still alive.
    pub async fn sweep(&self, own: WorkerId) -> Result<Option<Timestamp>> {
        self.follow_the_clock_back().await?;
        let leases = Arc::clone(&self.leases);
        let mut agenda = self.read(Caller::SYSTEM, move |reader| agenda(reader.db, &leases)).await?;
        agenda.retain(|&(_, chore)| chore != Chore::Reclaim(own));
        let now = self.now();
        let due: BTreeSet<_> = agenda.iter().filter(|&&(at, _)| at <= now).map(|&(_, chore)| chore).collect();
        let (mut due, mut outcomes) = (due.into_iter(), Vec::new());
        while !matches!(outcomes.last(), Some(Err(Error::Busy)))
            && let Some(chore) = due.next()
        {
            outcomes.push(self.attend_to(chore).await);
        }
        // A company is locked. The rest go together, so that its other chores do not each make the next one wait.
        outcomes.extend(join_all(due.map(|chore| self.attend_to(chore))).await);
        // A refusal means that the record was deleted meanwhile. What was too busy stays due.
        let mut failures = outcomes.into_iter().filter_map(Result::err);
        let failure = failures.find(|error| !matches!(error, Error::Refused(_) | Error::Busy));
        failure.map_or(Ok(agenda.iter().map(|&(at, _)| at).min()), Err)
    }

    pub(crate) fn chore<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Pending<'_, T> {
        self.transact(Lane::Chores, Fate::Keep, Caller::SYSTEM, work)
    }

    async fn attend_to(&self, chore: Chore) -> Result<()> {
        match chore {
            Chore::Reclaim(worker) => self.reclaim(worker).await,
            Chore::FillInIndex => self.fill_in_index().await,
            Chore::UndoImport(import) => self.undo_part_of_import(import).await.map(drop),
            Chore::CarryOn(company) => self.chore(move |writer| writer.carry_on(company).map(drop)).await,
            Chore::FireRoutines(company) => self.chore(move |writer| writer.fire_due(company)).await,
            Chore::ApplyDefault(question) => self.chore(move |writer| writer.apply_default(question)).await,
            Chore::Digest(webhook) => self.chore(move |writer| writer.send_digest(webhook)).await,
            Chore::ReleaseDue(company) => self.chore(move |writer| writer.release_due(company)).await,
            Chore::NewMonth(company) => self.chore(move |writer| writer.new_month(company)).await,
            Chore::Tick(agent) => self.chore(move |writer| writer.tick(agent)).await,
            Chore::EndRateLimit(agent) => self.chore(move |writer| writer.end_rate_limit(agent)).await,
            Chore::TimeOut(approval) => self.chore(move |writer| writer.time_out(approval)).await,
        }
    }

    /// Puts the first of each held line before the gate again, in case an edit made with SQL has freed it.
    pub async fn recheck_holds(&self) -> Result<()> {
        for company in self.read(Caller::SYSTEM, |reader| reader.db.companies_with_wakeups()).await? {
            let rechecked = self.chore(move |writer| {
                writer.db.lock_company(company)?;
                writer.db.release(company, Release::NextOfEveryAgent)?;
                writer.db.release(company, Release::NextOfCompany)
            });
            // One that is locked has its turn next time.
            rechecked
                .await
                .or_else(|error| if matches!(error, Error::Busy) { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    async fn reclaim(&self, worker: WorkerId) -> Result<()> {
        let leases = Arc::clone(&self.leases);
        let lapsed = move |db: &mut Db, now| {
            Ok(db.worker(worker)?.is_none_or(|worker| leases.lapse_of(&worker) <= now))
        };
        // A company that is locked must not keep the worker's runs in other companies waiting.
        let (began, mut outcome) = (self.now(), Ok(()));
        for (HeldRun { id: run, .. }, _) in
            self.read(Caller::SYSTEM, move |reader| reader.db.runs_held_by(worker)).await?
        {
            let lapsed = lapsed.clone();
            match self.chore(move |writer| writer.finish(run, Ending::LeaseLapsed.into(), lapsed)).await {
                Ok(Some(ended)) => log_end(&ended),
                Ok(None) => {}
                Err(error) => outcome = Err(error),
            }
        }
        for job in self.read(Caller::SYSTEM, move |reader| reader.db.jobs_held_by(worker)).await? {
            let lapsed = lapsed.clone();
            let ended = self.chore(move |writer| {
                let now = writer.turn(job.company_id)?.now;
                if lapsed(writer.db, now)? {
                    writer.finish_job(&job, JobOutcome::LeaseLapsed.into())
                } else {
                    Ok(())
                }
            });
            outcome = ended.await.and(outcome);
        }
        outcome?;
        self.chore(move |writer| {
            // A worker that is spared must stay on the agenda, in case it never renews.
            if !lapsed(writer.db, began)? {
                return Ok(());
            }
            writer.db.notices.add(crate::Notice::Stop);
            writer.db.delete_workers_silent_since(began.minus(workers::SILENCE_SHOWN))?;
            match writer.db.worker(worker)?.filter(workers::has_fallen_silent) {
                Some(_) => writer.db.mark_silent(worker, began),
                None => writer.db.delete_lapsed_worker(worker, began),
            }
        })
        .await
    }
}

impl Writer<'_> {
    fn release_due(&mut self, company: CompanyId) -> Result<()> {
        let now = self.turn(company)?.now;
        self.db.release_due(company, now)
    }

    fn send_digest(&mut self, id: WebhookId) -> Result<()> {
        let (mut turn, webhook) = self.turn_on(|reader| reader.reachable(|db| db.webhook(id)))?;
        let Some(since) = webhook.digest_since(turn.now) else { return Ok(()) };
        let findings = diagnosis::diagnose(&self.db.company_snapshot(turn.company.clone(), turn.now)?);
        let digest = self.db.digest(&turn.company, since..turn.now, findings)?;
        webhooks::send_digest(&mut turn, webhook, &digest)?;
        self.db.apply(&mut turn)
    }

    fn apply_default(&mut self, id: ApprovalId) -> Result<()> {
        let (mut turn, question) = self.turn_on(|reader| reader.reachable(|db| db.approval(id)))?;
        approvals::apply_default(&mut turn, self.db.case(question)?)?;
        self.db.apply(&mut turn)
    }

    fn new_month(&mut self, company: CompanyId) -> Result<()> {
        let mut turn = self.turn(company)?;
        budgets::expire(&mut turn, &self.db.incidents(company)?)?;
        self.db.apply(&mut turn)
    }

    fn tick(&mut self, id: AgentId) -> Result<()> {
        let (mut turn, agent) = self.turn_on(|reader| reader.reachable(|db| db.agent(id)))?;
        // The sweep only finds the timer. What follows is the timer's own doing.
        turn.actor = Actor::Trigger(TriggerCaller { company_id: agent.company_id });
        let last_run_ended = self.db.last_run_of(id)?.and_then(|(_, ended)| ended);
        let news = News {
            changed_issue: self.db.last_change_to_issues_of(id)? > last_run_ended,
            engaged: self.db.has_wakeup(id)? || self.db.count_live_runs_of(id)? > 0,
        };
        wakeups::tick(&mut turn, &agent, &self.db.staff(agent.company_id, [Some(id)])?, news)?;
        self.db.apply(&mut turn)
    }

    fn end_rate_limit(&mut self, id: AgentId) -> Result<()> {
        let (mut turn, agent) = self.turn_on(|reader| reader.reachable(|db| db.agent(id)))?;
        wakeups::end_rate_limit(&mut turn, agent)?;
        self.db.apply(&mut turn)
    }

    fn time_out(&mut self, id: ApprovalId) -> Result<()> {
        let (mut turn, approval) = self.turn_on(|reader| reader.reachable(|db| db.approval(id)))?;
        let reviewer = approval.reviewer_agent_id.map(|agent| self.db.agent(agent)).transpose()?.flatten();
        let is_free = match reviewer {
            Some(agent) => agent.has_free_slot(self.db.count_working_runs_of(agent.id)?),
            None => true,
        };
        approvals::time_out(&mut turn, self.db.case(approval)?, is_free)?;
        self.db.apply(&mut turn)
    }
}
