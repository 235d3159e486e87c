use std::collections::HashMap;

use paperclip_core::control::view::{WorkerTokenView, WorkerView};
use paperclip_core::control::workers::{self, NewWorkerToken};
use paperclip_core::control::{Action, KeyId, Refusal, Worker, authorize};

use crate::engine::Saved;
use crate::{Notice, Page, Reader, Result, Writer, tokens};

impl Reader<'_> {
    /// Oldest first.
    pub fn workers(&mut self) -> Result<Vec<WorkerView>> {
        let workers = self.db.workers(false)?;
        self.worker_views(workers)
    }

    /// Those that have lately stopped answering, with no goodbye.
    pub fn silent_workers(&mut self) -> Result<Vec<WorkerView>> {
        let (mut workers, since) = (self.db.workers(true)?, self.now().minus(workers::SILENCE_SHOWN));
        workers.retain(|worker| worker.last_seen_at >= since);
        self.worker_views(workers)
    }

    fn worker_views(&mut self, workers: Vec<Worker>) -> Result<Vec<WorkerView>> {
        authorize(&self.actor, Action::ListWorkers)?;
        let now = self.now();
        let live_runs: HashMap<_, _> = self.db.live_run_counts()?.into_iter().collect();
        let names: HashMap<_, _> =
            self.db.worker_tokens(Page::ALL)?.into_iter().map(|token| (token.id, token.name)).collect();
        let view = |worker: Worker| WorkerView {
            alive: worker.lease_expires_at > now,
            live_runs: live_runs.get(&worker.id).copied().unwrap_or(0),
            name: worker.token_id.and_then(|token| names.get(&token).cloned()),
            worker,
        };
        Ok(workers.into_iter().map(view).collect())
    }

    /// Oldest first.
    pub fn worker_tokens(&mut self, page: Page) -> Result<Vec<WorkerTokenView>> {
        authorize(&self.actor, Action::ManageWorkerTokens)?;
        Ok(self
            .db
            .worker_tokens(page)?
            .into_iter()
            .map(|record| WorkerTokenView { record, token: None })
            .collect())
    }
}

impl Writer<'_> {
    /// A repeated request gets the same token, without its secret.
    pub fn create_worker_token(&mut self, input: &NewWorkerToken) -> Result<WorkerTokenView> {
        authorize(&self.actor, Action::ManageWorkerTokens)?;
        self.db.lock_company_list()?;
        let secret = tokens::new_token()?;
        let hash = tokens::hash(&secret);
        let id = self.once_applied(|writer| {
            let mut found = Vec::new();
            for company in input.companies()? {
                found.extend(writer.db.company(company)?.map(|company| company.id));
            }
            let (id, now) = (KeyId(writer.time.new_id()), writer.now());
            workers::token(&writer.actor, id, hash.clone(), input, found, now)?.insert(writer.db).map(|()| id)
        })?;
        let record = self.db.worker_token(id)?.ok_or_else(|| Refusal::not_found("token"))?;
        Ok(WorkerTokenView { token: (record.hash == hash).then_some(secret), record })
    }

    pub fn revoke_worker_token(&mut self, id: KeyId) -> Result<()> {
        let (token, now) = (self.db.worker_token(id)?, self.now());
        workers::revoked(&self.actor, token, now)?.update(self.db)?;
        self.db.notices.add(Notice::Stop);
        self.db.cut_off_workers(id, now)
    }
}
