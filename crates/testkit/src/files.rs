//! A worker's part in a task's files, with made-up commits in the place of git's.

use paperclip_core::control::work::{Checkout, JobOutcome, JobResult, Save};
use paperclip_core::control::{
    Blob, BlobId, BranchState, Check, Commit, Diff, FileChange, FileStatus, JobKind, Uuid,
};
use paperclip_protocol::RunRef;
use paperclip_store::{Caller, Result};

use crate::TestServer;

/// A run or a job that has started.
pub struct Holder<'a> {
    pub(crate) server: &'a TestServer,
    pub(crate) worker: Caller,
    pub(crate) at: RunRef,
}

pub struct TestJob<'a> {
    pub kind: JobKind,
    pub holder: Holder<'a>,
}

fn new_commit() -> Commit {
    format!("{:040x}", Uuid::now_v7().as_u128().reverse_bits()).try_into().unwrap()
}

/// Of files that are new.
fn diff_of(files: &[(&str, &str)]) -> (Diff, Vec<u8>) {
    let (mut diff, mut patch) = (Diff::default(), String::new());
    for &(path, content) in files {
        let (start, additions) = (patch.len(), content.lines().count() as u32);
        patch += &format!(
            "diff --git a/{path} b/{path}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{additions} @@\n"
        );
        patch.extend(content.lines().flat_map(|line| ["+", line, "\n"]));
        let (status, patch_bytes) = (FileStatus::Added, (patch.len() - start) as u32);
        diff.files.push(FileChange {
            path: path.into(),
            old_path: None,
            status,
            additions,
            deletions: 0,
            binary: false,
            patch_bytes,
        });
        (diff.files_changed, diff.additions) = (diff.files_changed + 1, diff.additions + additions);
    }
    (diff, patch.into_bytes())
}

impl Holder<'_> {
    /// None if it has no files, or has lost its hold on them.
    pub fn checkout(&self) -> Option<Checkout> {
        let (TestServer { runtime, store, .. }, at) = (self.server, self.at);
        Some(
            runtime
                .block_on(store.read(self.worker.clone(), move |reader| reader.files_for(at)))
                .ok()??
                .checkout,
        )
    }

    /// Merges what the branch lacks, and makes these files its changes, if there are any.
    pub fn save(&self, files: &[(&str, &str)]) -> Option<BranchState> {
        self.save_with(files, |_| {})
    }

    pub fn save_with(&self, files: &[(&str, &str)], adjust: impl FnOnce(&mut Save)) -> Option<BranchState> {
        let Checkout { project_id, own, lacking, .. } = self.checkout()?;
        let (base, onto) = (new_commit(), Some("main".to_owned()));
        let fresh = BranchState {
            onto,
            head: base.clone(),
            base,
            packs: vec![],
            snapshot: None,
            holds: vec![],
            conflict: None,
        };
        let mut state = own.state.unwrap_or(fresh);
        state.holds.extend(lacking.iter().map(|part| part.held()));
        if !files.is_empty() {
            (state.head, state.conflict) = (new_commit(), None);
        }
        let ((diff, patch), blob, at) = (diff_of(files), BlobId(Uuid::now_v7()), self.at);
        let diff = (!files.is_empty()).then_some((diff, Some(blob)));
        let mut save = Save {
            project_id,
            branch: own.branch,
            state,
            diff,
            left_out: None,
            is_unsaved: false,
            was_lost: false,
        };
        adjust(&mut save);
        let state = save.state.clone();
        let saved = self.write(move |writer| {
            for (bytes, number) in patch.chunks(Blob::CHUNK_BYTES).zip(0..) {
                writer.put_chunk(at, blob, number, bytes.to_vec())?;
            }
            writer.save_work(at, save).map(drop)
        });
        saved.then_some(state)
    }

    /// Returns false if it is refused.
    fn write(
        &self,
        command: impl FnOnce(&mut paperclip_store::Writer) -> Result<()> + Clone + Send + 'static,
    ) -> bool {
        match self.server.runtime.block_on(self.server.store.write(self.worker.clone(), command)) {
            Err(paperclip_store::Error::Refused(_)) => false,
            done => done.map(|()| true).unwrap(),
        }
    }
}

impl TestJob<'_> {
    pub fn end(&self, result: impl Into<JobResult>) {
        let (at, result) = (self.holder.at, result.into());
        self.holder.write(move |writer| writer.end_job(at, result));
    }

    /// Does all that it is for. The project's check, if it has one, ends so.
    pub fn carry_out(&self, passed: bool) {
        let (Some(state), Some(checkout)) = (self.holder.save(&[]), self.holder.checkout()) else {
            return self.end(JobOutcome::Saved);
        };
        let is_checked = matches!(self.kind, JobKind::Check | JobKind::Land) && state.conflict.is_none();
        let check = checkout.workspace.check_command.filter(|_| is_checked).map(|command| {
            let output = if passed { "2 passed" } else { "1 failed: <b>adds</b>" }.to_owned();
            Check { commit: state.head.clone(), command, passed, failed_before: false, output, seconds: 1 }
        });
        let lands =
            self.kind == JobKind::Land && is_checked && check.as_ref().is_none_or(|check| check.passed);
        let outcome = if lands {
            JobOutcome::Landed(BranchState { base: new_commit(), ..state })
        } else {
            JobOutcome::Saved
        };
        self.end(JobResult { outcome, check });
    }
}
