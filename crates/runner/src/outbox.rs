//! What a run has done, until the server has confirmed it. So a failed report is only a late one.

use std::collections::VecDeque;

use paperclip_core::control::LogChunk;
use paperclip_protocol::{Progress, Session};

/// With its last chunk, a report stays under the 1 MiB that proxies usually take.
const BATCH_BYTES: usize = 384 * 1024;

#[derive(Default)]
pub(crate) struct Outbox {
    batches: VecDeque<Progress>,
    /// Of the last batch.
    bytes: usize,
}

impl Outbox {
    /// `session` accounts for the usage up to the end of `chunks`, and so travels with the last of them.
    pub(crate) fn add(&mut self, chunks: Vec<LogChunk>, session: Option<Session>) {
        for chunk in chunks {
            if self.bytes >= BATCH_BYTES {
                self.batches.push_back(Progress::default());
                self.bytes = 0;
            }
            self.bytes += serde_json::to_vec(&chunk).map_or(0, |json| json.len());
            self.last().chunks.push(chunk);
        }
        if session.is_some() {
            self.last().session = session;
        }
    }

    pub(crate) fn add_branch(&mut self, branch: String) {
        self.last().branch = Some(branch);
    }

    fn last(&mut self) -> &mut Progress {
        if self.batches.is_empty() {
            self.batches.push_back(Progress::default());
        }
        let last = self.batches.len() - 1;
        &mut self.batches[last]
    }

    pub(crate) fn batches(&self) -> usize {
        self.batches.len()
    }

    pub(crate) fn first(&self) -> Progress {
        self.batches.front().cloned().unwrap_or_default()
    }

    pub(crate) fn confirm_first(&mut self) {
        self.batches.pop_front();
        if self.batches.is_empty() {
            self.bytes = 0;
        }
    }
}
