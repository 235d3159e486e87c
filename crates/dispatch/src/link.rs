//! Each call of the protocol, as a transaction of the store.

use std::collections::HashMap;
use std::time::Duration;

use paperclip_core::control::deliverables::{Collected, Upload};
use paperclip_core::control::{RefusalKind, workers};
use paperclip_protocol::{
    Brief, Chunk, ChunkRef, Claimed, Collection, End, Enrolment, Fault, FaultKind, Files, Handout, HeldRun,
    JobEnd, Lease, Link, Payload, Prompt, Receipt, Reminder, Reply, Report, RunRef, Saving, SkillFileRef,
    SkillFolder, ToolAnswer, ToolCall, Vacancy, Wait, Watch,
};
use paperclip_store::{Caller, Error, Notice, Started, Store, Writer};
use tokio::time::timeout;

use crate::Dispatch;

/// The backstop for a lost notice.
const WATCH_FOR: Duration = Duration::from_secs(1);

pub struct LocalLink {
    pub(crate) dispatch: Dispatch,
    pub(crate) caller: Caller,
}

impl LocalLink {
    fn store(&self) -> &Store {
        &self.dispatch.store
    }

    fn reply<'a, T>(&'a self, work: impl Future<Output = Result<T, Error>> + Send + 'a) -> Reply<'a, T> {
        Box::pin(async { work.await.map_err(|error| self.fault(error)) })
    }

    fn fault(&self, error: Error) -> Fault {
        let kind = match &error {
            Error::Refused(refusal) if refusal.code == workers::DISMISSED => FaultKind::Dismissed,
            Error::Refused(refusal) if refusal.kind == RefusalKind::Unauthenticated => FaultKind::RunOver,
            _ if error.is_transient() => FaultKind::Unavailable,
            _ => FaultKind::Refused,
        };
        if matches!(error, Error::Refused(_) | Error::Busy) || self.caller.is_own_worker() {
            return Fault::new(kind, error);
        }
        // The cause may name hosts and tables, which are the operator's business alone.
        tracing::error!("{error}");
        Fault::new(kind, "The server's database could not do that. The server's log has the cause.")
    }
}

impl Link for LocalLink {
    fn enrol(&self, Enrolment { pools }: Enrolment) -> Reply<'_, Vec<String>> {
        self.reply(
            self.store().read(self.caller.clone(), |reader| Ok(workers::enrol(reader.actor(), pools)?)),
        )
    }

    fn renew(&self, lease: Lease) -> Reply<'_, ()> {
        self.reply(self.store().renew(self.caller.clone(), lease))
    }

    fn await_work(&self, Wait { pools, patience }: Wait) -> Reply<'_, bool> {
        self.reply(async move {
            let mut companies = None;
            if !self.caller.is_own_worker() {
                let pools = pools.clone();
                let served = self.store().read(self.caller.clone(), move |reader| {
                    Ok(workers::serving(reader.actor(), &pools)?.companies().map(<[_]>::to_vec))
                });
                companies = served.await?;
            }
            Ok(timeout(patience.min(Wait::LONGEST), self.dispatch.lobby.wait(pools, companies)).await.is_ok())
        })
    }

    fn claim(&self, Vacancy { lease, free_slots }: Vacancy) -> Reply<'_, Claimed> {
        self.reply(async move {
            let pools = lease.pools.clone();
            let started = self.store().claim(self.caller.clone(), lease, free_slots).await;
            let had_room = |started: &Started| started.runs.len() < free_slots && started.jobs.is_empty();
            self.dispatch.lobby.claimed(&pools, !started.as_ref().is_ok_and(had_room));
            let Started { runs, jobs, more } = started?;
            Ok(Claimed { runs: runs.into_iter().map(|(_, claim)| claim).collect(), jobs, more })
        })
    }

    fn watch(&self, Watch { worker, runs }: Watch) -> Reply<'_, Vec<HeldRun>> {
        self.reply(async move {
            let mut stops = self.store().listen(Notice::Stop);
            let look = || self.store().read(self.caller.clone(), move |reader| reader.held_runs(worker));
            let held = look().await?;
            let stopped: HashMap<_, _> = held.iter().map(|run| (run.id, run.is_stopped)).collect();
            let is_news =
                |run: &HeldRun| stopped.get(&run.id).is_none_or(|&stopped| stopped && !run.is_stopped);
            if runs.iter().any(is_news) {
                return Ok(held);
            }
            timeout(WATCH_FOR, stops.changed()).await.ok();
            look().await
        })
    }

    fn files(&self, holder: RunRef) -> Reply<'_, Option<Files>> {
        self.reply(self.store().read(self.caller.clone(), move |reader| reader.files_for(holder)))
    }

    fn put_chunk(&self, Chunk { at, bytes }: Chunk) -> Reply<'_, ()> {
        let put = move |writer: &mut Writer| writer.put_chunk(at.holder, at.blob, at.number, bytes.0);
        self.reply(self.store().write(self.caller.clone(), put))
    }

    fn get_chunk(&self, ChunkRef { holder, blob, number }: ChunkRef) -> Reply<'_, Option<Payload>> {
        self.reply(
            self.store().read(self.caller.clone(), move |reader| {
                Ok(reader.chunk(holder, blob, number)?.map(Payload))
            }),
        )
    }

    fn save(&self, Saving { holder, save }: Saving) -> Reply<'_, bool> {
        self.reply(self.store().write(self.caller.clone(), move |writer| writer.save_work(holder, save)))
    }

    fn end_job(&self, JobEnd { holder, result }: JobEnd) -> Reply<'_, ()> {
        self.reply(self.store().write(self.caller.clone(), move |writer| writer.end_job(holder, result)))
    }

    fn brief(&self, Brief { run, surroundings, with_tools }: Brief) -> Reply<'_, Prompt> {
        let agent = self.caller.as_run(run);
        self.reply(
            self.store()
                .read(agent, move |reader| paperclip_tools::prompt(reader, &surroundings, with_tools)),
        )
    }

    fn call_tool(&self, call: ToolCall) -> Reply<'_, ToolAnswer> {
        self.reply(paperclip_tools::call_for_worker(self.store(), self.caller.as_run(call.run), call))
    }

    fn remind(&self, run: RunRef) -> Reply<'_, Option<Reminder>> {
        self.reply(self.store().read(self.caller.as_run(run), paperclip_tools::reminder))
    }

    fn skills(&self, run: RunRef) -> Reply<'_, Vec<SkillFolder>> {
        self.reply(self.store().read(self.caller.as_run(run), |reader| reader.skill_folders()))
    }

    fn skill_file(&self, SkillFileRef { run, folder, path }: SkillFileRef) -> Reply<'_, Payload> {
        let agent = self.caller.as_run(run);
        self.reply(self.store().read(agent, move |reader| reader.own_skill_file(&folder, &path).map(Payload)))
    }

    fn handouts(&self, run: RunRef) -> Reply<'_, Vec<Handout>> {
        self.reply(self.store().read(self.caller.as_run(run), |reader| reader.handouts()))
    }

    fn attach_paths(&self, run: RunRef) -> Reply<'_, Vec<String>> {
        self.reply(self.store().read(self.caller.clone(), move |reader| reader.attach_paths(run)))
    }

    fn collect(&self, Collection { run, files, left_out }: Collection) -> Reply<'_, ()> {
        self.reply(async move {
            let mut uploads = Vec::new();
            for (name, blob) in files {
                // Only its own company's blob is read for it.
                self.store()
                    .read(self.caller.clone(), move |reader| reader.chunk(run, blob, u32::MAX))
                    .await?;
                uploads.push(paperclip_files::examine(self.store(), Upload::new(blob, name)).await?);
            }
            let collected = Collected { uploads, left_out };
            self.store().write(self.caller.clone(), move |writer| writer.collect(run, collected)).await
        })
    }

    fn report(&self, Report { run, progress }: Report) -> Reply<'_, Receipt> {
        self.reply(self.store().write(self.caller.clone(), move |writer| writer.report(run, progress)))
    }

    fn end(&self, end: End) -> Reply<'_, ()> {
        self.reply(self.store().end(self.caller.clone(), end))
    }
}
