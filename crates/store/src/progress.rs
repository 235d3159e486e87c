//! What a worker reports while a run of its own lives.

use paperclip_core::control::budgets::NewCost;
use paperclip_core::control::workers::{self, RunRef};
use paperclip_core::control::{Actor, Conversation, Entry, LogChunk, Refusal, Run, chats, excerpt, topic};
use paperclip_protocol::{Progress, Receipt, Session};

use crate::engine::{Db, Saved};
use crate::{Reader, Result, Writer};

impl Db {
    pub(crate) fn run_held_by(&mut self, worker: &Actor, named: RunRef) -> Result<Run> {
        let run = self.run(named.id)?.ok_or_else(workers::not_its_run)?;
        workers::check_holds(worker, named.worker, &run)?;
        Ok(run)
    }
}

impl Reader<'_> {
    pub(crate) fn held_run(&mut self, run: RunRef) -> Result<Run> {
        self.db.run_held_by(&self.actor, run)
    }
}

impl Writer<'_> {
    pub fn report(&mut self, named: RunRef, progress: Progress) -> Result<Receipt> {
        let run = self.held_run(named)?;
        self.remember(&run, &progress)?;
        self.append_log(&run, progress.chunks)?;
        let run = self.held_run(named)?;
        Ok(Receipt {
            may_go_on: run.finished_at.is_none() && run.stop_reason.is_none(),
            renewed_at: run.renewed_at,
        })
    }

    /// Makes the calling run's numbered tool call, unless it has been made, and returns its answer.
    pub fn tool_call(
        &mut self,
        number: u32,
        call: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<String> {
        let run = self.actor.run().ok_or_else(Refusal::unauthenticated)?;
        let (id, company) = (run.id, run.company_id);
        // A first try may still be under way.
        self.turn(company)?;
        match self.db.last_tool_call(id)? {
            Some((Some(last), Some(answer))) if last == number => Ok(answer),
            Some((Some(last), _)) if last > number => {
                Err(Refusal::conflict("call_overtaken", "A later call of this run has been made.").into())
            }
            _ => {
                let answer = call(self)?;
                self.db.set_last_tool_call(id, number, &answer).map(|()| answer)
            }
        }
    }

    /// Call it before the chunks of `progress` are stored.
    pub(crate) fn remember(&mut self, run: &Run, progress: &Progress) -> Result<()> {
        if let Some(reply) =
            progress.reply.as_deref().filter(|_| run.subject.chat().is_some() && run.finished_at.is_none())
        {
            return self.db.set_reply(run, Some(excerpt(reply, chats::MAX_MESSAGE).replace('\0', "")));
        }
        let Some((session, subject)) = progress.session.clone().zip(topic(run.subject, run.goal_id)) else {
            return Ok(());
        };
        let Session { adapter_type, id: session_id, charged, state } = session;
        let conversation = Conversation {
            agent_id: run.agent_id,
            subject,
            adapter_type,
            session_id,
            charged,
            state,
            updated_at: self.now(),
        };
        self.db.lock_company(run.company_id)?;
        let is_live = self.db.run(run.id)?.is_some_and(|run| run.finished_at.is_none());
        // A report that was held up on its way can arrive after the next.
        let newest = self.db.log_end(run.id)?.map_or(0, |(last, _)| last);
        let is_overtaken = progress.chunks.last().is_some_and(|chunk| chunk.seq < newest);
        match self.db.conversation(run.agent_id, subject)? {
            None if self.db.agent_brief(run.agent_id)?.is_none() => Ok(()),
            None => conversation.insert(self.db),
            Some(_) if is_live && !is_overtaken => conversation.update(self.db),
            Some(stored) => stored.with_late_word(&conversation).update(self.db),
        }
    }

    /// Skips the chunks that are already stored, which is what charges each usage exactly once.
    pub(crate) fn append_log(&mut self, run: &Run, chunks: Vec<LogChunk>) -> Result<()> {
        if chunks.is_empty() {
            return Ok(());
        }
        if chunks.iter().any(|chunk| matches!(chunk.entry, Entry::Usage(_))) {
            self.db.lock_company(run.company_id)?;
        }
        let (stored, mut offset) = self.db.log_end(run.id)?.unwrap_or((0, 0));
        for mut chunk in chunks.into_iter().filter(|chunk| chunk.seq > stored) {
            if let Entry::Usage(usage) = &mut chunk.entry {
                if usage.cost_cents.is_none() {
                    usage.cost_cents = self.db.prices(run.company_id)?.cost(&usage.model, usage.tokens);
                }
                self.report_cost(run.company_id, NewCost::of_run(run, usage.clone()))?;
            }
            offset = offset.saturating_add(chunk.line().len().try_into().unwrap_or(u32::MAX));
            self.db.insert_log_chunk(run.id, &chunk, offset)?;
        }
        Ok(())
    }
}
