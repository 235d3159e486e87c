//! Carrying out what the core has decided.

use paperclip_core::control::search::Indexed;
use paperclip_core::control::{
    Agent, Approval, CompanyId, Effect, FollowUp, Job, KeyId, Owner, Record, Refusal, Removal,
    RoutineTrigger, Run, Scope, Turn, Wakeup,
};

use crate::engine::{Db, Saved};
use crate::{Notice, Result, follow_up};

impl Db {
    /// Applies a turn's effects, then each follow-up with all that follows from it, before the next.
    /// Depth first, a decision always sees the results of those before it.
    pub(crate) fn apply(&mut self, turn: &mut Turn) -> Result<()> {
        let mut pending = Vec::new();
        loop {
            let earlier = pending.len();
            for effect in turn.take_effects() {
                pending.extend(self.write(turn.company.id, effect)?);
            }
            pending[earlier..].reverse();
            let Some(next) = pending.pop() else { return Ok(()) };
            let more = follow_up::decide(self, turn, next)?;
            pending.extend(more.into_iter().rev());
        }
    }

    fn write(&mut self, company: CompanyId, effect: Effect) -> Result<Option<FollowUp>> {
        match effect {
            Effect::Then(follow_up) => return Ok(Some(follow_up)),
            Effect::Insert(record) => {
                self.note(company, &record)?;
                row(&record).insert(self)?;
                self.follow_in_index(&record, true)?;
                if let Record::Issue(issue) = &record {
                    self.set_issue_counter(company, issue.issue_number)?;
                }
            }
            Effect::Update(record) => {
                self.note(company, &record)?;
                row(&record).update(self)?;
                self.follow_in_index(&record, false)?;
            }
            Effect::Log(activity) => {
                self.notices.add_for(company, Notice::Activity);
                activity.insert(self)?;
            }
            Effect::Charge(more) => match self.spend(Scope(more.scope_type, more.scope_id), more.month)? {
                Some(total) => total.plus(&more).update(self)?,
                None => more.insert(self)?,
            },
            Effect::Remove(removal) => self.remove(company, removal)?,
            Effect::Reindex(issue) => self.reindex_stored(Indexed::Issue, issue.0)?,
            Effect::SetBlockers { issue, blockers } => self.set_blockers(issue, &blockers)?,
            Effect::LinkIssues { approval, issues } => self.link_issues(approval, &issues)?,
            Effect::SetTimer { agent, ticked_at, next_tick_at } => {
                self.set_timer(agent, ticked_at, next_tick_at)?
            }
            Effect::Repool { agent, pool } => self.repool(agent, &pool)?,
            Effect::KeepBlobs(blobs) => {
                for blob in blobs {
                    self.keep_blob(company, blob)?.then_some(()).ok_or_else(|| Refusal::not_found("blob"))?;
                }
            }
            Effect::RevokeAgentTokens(agent) => self.delete_tokens_of(agent)?,
            Effect::RevokeRunToken(run) => self.delete_token(KeyId(run.0))?,
            Effect::Release(release) => self.release(company, release)?,
        }
        Ok(None)
    }

    /// What follows from a row's new state, besides the row.
    fn note(&mut self, company: CompanyId, record: &Record) -> Result<()> {
        let notice = match record {
            Record::Wakeup(Wakeup { hold: None, .. }) | Record::Job(Job { worker_id: None, .. }) => {
                Notice::Work
            }
            Record::Run(Run { stop_reason: Some(_), finished_at: None, .. }) => Notice::Stop,
            Record::Wakeup(Wakeup { due_at: Some(_), .. })
            | Record::Agent(Agent { next_tick_at: Some(_), .. })
            | Record::Agent(Agent { rate_limited_until: Some(_), .. })
            | Record::RoutineTrigger(RoutineTrigger { next_run_at: Some(_), .. })
            | Record::Approval(Approval { default_at: Some(_), .. })
            | Record::Approval(Approval { review_due_at: Some(_), .. }) => Notice::Timer,
            Record::ChatMessage(_) => {
                self.notices.add_for(company, Notice::Chat);
                return Ok(());
            }
            Record::Delivery(_) => Notice::Delivery,
            // A run that has ended is never written again.
            Record::Run(run @ Run { finished_at: Some(_), .. }) => return self.count_ended(run),
            _ => return Ok(()),
        };
        self.notices.add(notice);
        Ok(())
    }

    pub(crate) fn remove(&mut self, company: CompanyId, removal: Removal) -> Result<()> {
        match removal {
            Removal::Agent(id) => self.unindex(id.0).and_then(|()| self.delete_agent(id)),
            Removal::Attachment(id) => {
                self.attachment(id)?.map_or(Ok(()), |file| self.delete_attachment(&file))
            }
            Removal::Document(id) => self.delete_document(id),
            Removal::WorkProduct(id) => self.delete_work_product(id),
            Removal::Company(id) => {
                self.notices.add(Notice::Stop);
                self.notices.add_for(company, Notice::Activity);
                self.delete_company(id)
            }
            Removal::Blob(id) => self.delete_blob(id),
            Removal::Job(id) => {
                // Its worker has to stop, and the next in its project's queue may start.
                self.notices.add(Notice::Stop);
                self.notices.add(Notice::Work);
                self.delete_job(id)
            }
            Removal::Goal(id) => {
                self.delete_attachments_of(company, Owner::Goal(id))?;
                self.unindex(id.0)?;
                self.delete_goal(id)
            }
            Removal::Issue(id) => {
                self.delete_attachments_of(company, Owner::Issue(id))?;
                self.delete_issue(id)
            }
            Removal::Policy(id) => self.delete_policy(id),
            Removal::Price(id) => self.delete_price(id),
            Removal::Project(id) => self.unindex(id.0).and_then(|()| self.delete_project(id)),
            Removal::Secret(id) => self.delete_secret(id),
            Removal::Skill(id) => self.delete_skill(id),
            Removal::FilesOfSkill(id) => self.delete_files_of_skill(id),
            Removal::ConversationsOf(agent) => self.delete_conversations_of(agent),
            Removal::Webhook(id) => self.delete_webhook(id),
            Removal::Trigger(id) => self.delete_trigger(id),
            Removal::Wakeup(id) => self.delete_wakeup(id),
            Removal::WakeupsFor(goal) => self.delete_wakeups_for(goal),
            Removal::WakeupsOf(agent) => self.delete_wakeups_of(agent),
        }
    }
}

fn row(record: &Record) -> &dyn Saved {
    match record {
        Record::Agent(row) => row,
        Record::Approval(row) => row,
        Record::ApprovalRevision(row) => row,
        Record::Attachment(row) => row,
        Record::AttachmentText(row) => row,
        Record::Document(row) => row,
        Record::DocumentRevision(row) => row,
        Record::WorkProduct(row) => row,
        Record::Chat(row) => row,
        Record::ChatMessage(row) => row,
        Record::Firing(row) => row,
        Record::Routine(row) => row,
        Record::RoutineRevision(row) => row,
        Record::RoutineTrigger(row) => row,
        Record::Changes(row) => row,
        Record::Job(row) => row,
        Record::LibrarySkill(row) => row,
        Record::SkillFile(row) => row,
        Record::Work(row) => row,
        Record::Comment(row) => row,
        Record::Company(row) => row,
        Record::CostEvent(row) => row,
        Record::Delivery(row) => row,
        Record::EarlierResult(row) => row,
        Record::Goal(row) => row,
        Record::Incident(row) => row,
        Record::Policy(row) => row,
        Record::Webhook(row) => row,
        Record::Issue(row) => row,
        Record::Origin(row) => row,
        Record::Price(row) => row,
        Record::Project(row) => row,
        Record::Secret(row) => row,
        Record::Run(row) => row,
        Record::Token(row) => row,
        Record::Wakeup(row) => row,
    }
}
