//! What a run has done, until the server has confirmed it. So a failed report is only a late one.

use std::collections::VecDeque;

use paperclip_core::control::{Entry, LogChunk, Stream};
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
    pub(crate) fn add(&mut self, chunks: Vec<LogChunk>, session: Option<Session>, reply: Option<String>) {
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
        if reply.is_some() {
            self.last().reply = reply;
        }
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

    /// The first batch will never be taken as it is. Its text gives way to the `notice`, so that its costs may pass.
    /// If that has been done before, it is given up.
    pub(crate) fn salvage_first(&mut self, notice: Entry) {
        let Some(Progress { chunks, .. }) = self.batches.front_mut() else { return };
        let is_text = |chunk: &LogChunk| !matches!(chunk.entry, Entry::Usage(_)) && chunk.entry != notice;
        let Some(first) = chunks.iter().position(is_text) else { return self.confirm_first() };
        (chunks[first].stream, chunks[first].entry) = (Stream::System, notice.clone());
        chunks.retain(|chunk| !is_text(chunk));
    }

    pub(crate) fn confirm_first(&mut self) {
        self.batches.pop_front();
        if self.batches.is_empty() {
            self.bytes = 0;
        }
    }
}
