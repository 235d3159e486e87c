//! Workers, their tokens, and the runs that they hold.

use paperclip_core::control::workers::HAND_IN;
use paperclip_protocol::HeldRun;

use super::prelude::*;

impl Db {
    pub(crate) fn worker_token(&mut self, id: KeyId) -> Result<Option<WorkerToken>> {
        self.first(worker_tokens::table.find(id.raw()).select(WorkerToken::COLUMNS))
    }

    pub(crate) fn worker_token_hashed(&mut self, hash: &str) -> Result<Option<WorkerToken>> {
        self.first(worker_tokens::table.filter(worker_tokens::hash.eq(hash)).select(WorkerToken::COLUMNS))
    }

    pub(crate) fn worker_tokens(&mut self, page: Page) -> Result<Vec<WorkerToken>> {
        let all = worker_tokens::table.select(WorkerToken::COLUMNS).order(worker_tokens::id);
        self.all(all.limit(page.limit).offset(page.offset))
    }

    /// Kills the tokens of its live runs, and leaves its live workers the time to hand those in.
    pub(crate) fn cut_off_workers(&mut self, token: KeyId, now: Timestamp) -> Result<()> {
        let live = runs::table.filter(runs::finished_at.is_null().and(runs::worker_token_id.eq(token.raw())));
        self.execute(delete(tokens::table.filter(tokens::id.eq_any(live.select(runs::id)))))?;
        let (theirs, until) = (workers::token_id.eq(token.raw()), now.plus(HAND_IN));
        let alive = theirs.and(workers::lease_expires_at.gt(now.raw()));
        self.execute(update(workers::table.filter(alive)).set(workers::lease_expires_at.eq(until.raw())))
    }

    /// Each with the token that it was claimed with.
    pub(crate) fn runs_held_by(&mut self, worker: WorkerId) -> Result<Vec<(HeldRun, Option<KeyId>)>> {
        let held = runs::table.filter(runs::finished_at.is_null().and(runs::worker_id.eq(worker.raw())));
        let rows: Vec<((_, _), _)> =
            self.all(held.select(((runs::id, runs::stop_reason.is_not_null()), runs::worker_token_id)))?;
        Ok(rows.into_iter().map(|((id, is_stopped), token)| (HeldRun { id, is_stopped }, token)).collect())
    }

    pub(crate) fn live_run_counts(&mut self) -> Result<Vec<(WorkerId, u32)>> {
        let live = runs::table.filter(runs::finished_at.is_null());
        self.all(live.group_by(runs::worker_id).select((runs::worker_id, count_star())))
    }

    /// Those that lapse first.
    pub(crate) fn next_to_lapse(&mut self) -> Result<Vec<Worker>> {
        self.all(
            workers::table
                .filter(workers::is_silent.eq(false))
                .select(Worker::COLUMNS)
                .order(workers::lease_expires_at)
                .limit(100),
        )
    }

    pub(crate) fn worker(&mut self, id: WorkerId) -> Result<Option<Worker>> {
        self.first(workers::table.find(id.raw()).select(Worker::COLUMNS))
    }

    /// Those that fell silent and have had their runs taken back, or else all the others.
    pub(crate) fn workers(&mut self, silent: bool) -> Result<Vec<Worker>> {
        self.all(
            workers::table.filter(workers::is_silent.eq(silent)).select(Worker::COLUMNS).order(workers::id),
        )
    }

    pub(crate) fn live_workers(&mut self, now: Timestamp) -> Result<Vec<Worker>> {
        self.all(workers::table.filter(workers::lease_expires_at.gt(now.raw())).select(Worker::COLUMNS))
    }

    pub(crate) fn renew_lease(&mut self, worker: &Worker) -> Result<()> {
        let renewed = || {
            (
                workers::last_seen_at.eq(worker.last_seen_at.raw()),
                workers::lease_expires_at.eq(worker.lease_expires_at.raw()),
                workers::is_silent.eq(false),
            )
        };
        let described = (
            workers::id.eq(worker.id.raw()),
            workers::pools.eq(worker.pools.raw()),
            workers::token_id.eq(worker.token_id.raw()),
            workers::company_ids.eq(worker.company_ids.raw()),
            workers::slots.eq(worker.slots.raw()),
            workers::ready_adapters.eq(worker.ready_adapters.raw()),
            workers::has_sandbox.eq(worker.has_sandbox),
        );
        let upsert = insert_into(workers::table).values((described, renewed())).on_conflict(workers::id);
        self.execute(upsert.do_update().set(renewed()))
    }

    /// Like the next, it does nothing if the worker has renewed its lease meanwhile.
    pub(crate) fn mark_silent(&mut self, worker: WorkerId, now: Timestamp) -> Result<()> {
        let lapsed = workers::table.find(worker.raw()).filter(workers::lease_expires_at.le(now.raw()));
        self.execute(update(lapsed).set(workers::is_silent.eq(true)))
    }

    pub(crate) fn delete_lapsed_worker(&mut self, worker: WorkerId, now: Timestamp) -> Result<()> {
        self.execute(delete(
            workers::table.find(worker.raw()).filter(workers::lease_expires_at.le(now.raw())),
        ))
    }

    pub(crate) fn delete_workers_silent_since(&mut self, since: Timestamp) -> Result<()> {
        let forgotten = workers::is_silent.eq(true).and(workers::last_seen_at.lt(since.raw()));
        self.execute(delete(workers::table.filter(forgotten)))
    }

    /// The number of a run's latest tool call that changed anything, and its answer.
    pub(crate) fn last_tool_call(&mut self, run: RunId) -> Result<Option<(Option<u32>, Option<String>)>> {
        self.first(tokens::table.find(run.raw()).select((tokens::last_call, tokens::last_answer)))
    }

    pub(crate) fn set_last_tool_call(&mut self, run: RunId, number: u32, answer: &str) -> Result<()> {
        let call = (tokens::last_call.eq(number.raw()), tokens::last_answer.eq(answer));
        self.execute(update(tokens::table.find(run.raw())).set(call))
    }
}
