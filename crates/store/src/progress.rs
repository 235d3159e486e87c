//! What a worker reads for a run that it holds, and what it reports while that run lives.

use std::collections::BTreeMap;

use paperclip_core::control::budgets::{NewCost, Prices};
use paperclip_core::control::projects::Checkout;
use paperclip_core::control::runs::Launch;
use paperclip_core::control::*;

use crate::engine::Saved;
use crate::{Caller, Result, Store, Writer};

/// What a run has done since it was last heard of. Reporting it twice changes nothing.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub chunks: Vec<LogChunk>,
    /// Kept together with the usage among the chunks, so that its total is what has been charged.
    pub conversation: Option<Conversation>,
}

impl Progress {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty() && self.conversation.is_none()
    }
}

impl Store {
    /// The values of those of these secrets that the company has.
    pub async fn reveal(
        &self,
        company: CompanyId,
        wanted: Vec<SecretRef>,
    ) -> Result<BTreeMap<SecretRef, String>> {
        self.read(Caller::SYSTEM, move |reader| {
            let secrets = reader.db.secrets(company)?;
            let found = wanted.into_iter().filter_map(|wanted| Some((wanted.find(&secrets)?, wanted)));
            found.map(|(secret, wanted)| Ok((wanted, reader.vault.open(secret)?))).collect()
        })
        .await
    }

    /// A worker on another machine must not make a key, which would match nobody's.
    pub fn signing_secret(&self, agent: AgentId) -> Result<String> {
        self.vault
            .signing_secret(agent, self.board_token_hash.is_some() || self.vault.is_beside_the_database())
    }

    /// The conversation that a run takes up, if any, and the prices by which it is charged.
    pub async fn recall(&self, launch: &Launch) -> Result<(Option<Conversation>, Prices)> {
        let Agent { id, company_id, adapter_type, .. } = launch.agent;
        let topic = topic(launch.run.subject, launch.run.goal_id);
        self.read(Caller::SYSTEM, move |reader| {
            let last = topic.map(|topic| reader.db.conversation(id, topic)).transpose()?.flatten();
            Ok((last.filter(|last| last.adapter_type == adapter_type), reader.db.prices(company_id)?))
        })
        .await
    }

    /// None if the run is not about a task of a project that has a workspace.
    pub async fn checkout(&self, launch: &Launch) -> Result<Option<Checkout>> {
        let Some((id, review)) = projects::task_to_check_out(launch) else { return Ok(None) };
        self.read(Caller::SYSTEM, move |reader| reader.db.checkout(id, review)).await
    }

    pub async fn record_branch(&self, checkout: &Checkout) -> Result<()> {
        if checkout.is_recorded {
            return Ok(());
        }
        let (id, branch) = (checkout.issue_id, checkout.branch.clone());
        self.write(Caller::WORKER, move |writer| {
            let (mut turn, issue) = writer.turn_on(|reader| reader.reachable(|db| db.issue(id)))?;
            projects::record_branch(&mut turn, issue, branch)?;
            writer.db.apply(&mut turn)
        })
        .await
    }

    /// Returns whether the run may go on. It may not once what it has used has spent a budget.
    pub async fn report(&self, run: RunId, progress: Progress) -> Result<bool> {
        self.write(Caller::WORKER, move |writer| {
            writer.remember(run, progress.conversation.as_ref())?;
            writer.append_log(run, progress.chunks)?;
            Ok(writer.db.run(run)?.is_some_and(|run| run.finished_at.is_none() && run.stop_reason.is_none()))
        })
        .await
    }

    pub async fn renewed_at(&self, run: RunId) -> Result<Option<Timestamp>> {
        self.read(Caller::SYSTEM, move |reader| Ok(reader.db.run(run)?.and_then(|run| run.renewed_at))).await
    }
}

impl Writer<'_> {
    pub(crate) fn remember(&mut self, run: RunId, conversation: Option<&Conversation>) -> Result<()> {
        let Some(conversation) = conversation else { return Ok(()) };
        let Some(Run { company_id, .. }) = self.db.run(run)? else { return Ok(()) };
        self.db.lock_company(company_id)?;
        let live = self.db.run(run)?.is_some_and(|run| run.finished_at.is_none());
        let stored = self.db.conversation(conversation.agent_id, conversation.subject)?;
        match stored {
            None if self.db.agent_brief(conversation.agent_id)?.is_none() => Ok(()),
            None => conversation.insert(self.db),
            Some(_) if live => conversation.update(self.db),
            Some(stored) => stored.with_late_word(conversation).update(self.db),
        }
    }

    /// Skips the chunks that are already stored, which is what charges each usage exactly once.
    pub(crate) fn append_log(&mut self, run: RunId, chunks: Vec<LogChunk>) -> Result<()> {
        let Some(run) = (!chunks.is_empty()).then(|| self.db.run(run)).transpose()?.flatten() else {
            return Ok(());
        };
        if chunks.iter().any(|chunk| matches!(chunk.entry, Entry::Usage(_))) {
            self.db.lock_company(run.company_id)?;
        }
        let (stored, mut offset) = self.db.log_end(run.id)?.unwrap_or((0, 0));
        for mut chunk in chunks.into_iter().filter(|chunk| chunk.seq > stored) {
            if let Entry::Usage(usage) = &mut chunk.entry {
                if usage.cost_cents.is_none() {
                    usage.cost_cents = self.db.prices(run.company_id)?.cost(&usage.model, usage.tokens);
                }
                self.report_cost(run.company_id, NewCost::of_run(&run, usage.clone()))?;
            }
            offset = offset.saturating_add(chunk.line().len().try_into().unwrap_or(u32::MAX));
            self.db.insert_log_chunk(run.id, &chunk, offset)?;
        }
        Ok(())
    }
}
