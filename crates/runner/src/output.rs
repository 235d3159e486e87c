//! A run's transcript on its way to the server: decoded, redacted, and capped.

use encoding_rs::{Decoder, UTF_8};
use paperclip_core::control::{Entry, LogChunk, Stream, Timestamp, excerpt};

use crate::redaction::Redactor;

const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;
const MAX_CHUNKS: u32 = 100_000;
const MAX_CHUNK_BYTES: usize = 32 * 1024;
const MAX_ENTRY_CHARS: usize = 16_000;
const EXCERPT_BYTES: usize = 2048;
const TRUNCATED: &str = "The log is full, and the rest of this run's output is not kept.\n";

/// One of a process's two streams.
struct Pipe {
    decoder: Decoder,
    /// The end of what has come so far, if it could be the start of a secret.
    withheld: String,
    tail: String,
}

impl Default for Pipe {
    fn default() -> Self {
        Self {
            decoder: UTF_8.new_decoder_without_bom_handling(),
            withheld: String::new(),
            tail: String::new(),
        }
    }
}

impl Pipe {
    /// No bytes mean the end of the stream.
    fn clean(&mut self, bytes: &[u8], redactor: &Redactor) -> String {
        let mut text = std::mem::take(&mut self.withheld);
        text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut text, bytes.is_empty());
        if bytes.is_empty() {
            self.decoder = Self::default().decoder;
        } else {
            self.withheld = text.split_off(redactor.settled(&text));
        }
        let text = redactor.clean(&text);
        self.keep_tail(&text);
        text
    }

    fn keep_tail(&mut self, text: &str) {
        self.tail.push_str(text);
        self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(EXCERPT_BYTES)));
    }
}

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) redactor: Redactor,
    stdout: Pipe,
    stderr: Pipe,
    unsent: Vec<LogChunk>,
    chunks: u32,
    bytes: usize,
    full: bool,
}

impl Output {
    /// Takes what one read returned, and gives back its cleaned text. No bytes mean the end of the stream.
    pub(crate) fn push(&mut self, stream: Stream, bytes: &[u8], now: Timestamp) -> String {
        let pipe = if stream == Stream::Stderr { &mut self.stderr } else { &mut self.stdout };
        let text = pipe.clean(bytes, &self.redactor);
        if !self.full && !text.is_empty() {
            let kept = text[..text.floor_char_boundary(MAX_LOG_BYTES - self.bytes)].to_owned();
            self.append(stream, Entry::Log { text: kept }, now);
            self.count(text.len(), now);
        }
        text
    }

    pub(crate) fn add(&mut self, stream: Stream, mut entry: Entry, now: Timestamp) {
        // Usage is money, and is kept when nothing else is.
        if self.full && !matches!(entry, Entry::Usage(_) | Entry::Text { .. }) {
            return;
        }
        let mut length = 0;
        for text in entry.texts() {
            *text = excerpt(&self.redactor.clean(text), MAX_ENTRY_CHARS);
            length += text.len();
        }
        if let Entry::Text { text } = &entry {
            self.stdout.tail.clear();
            self.stdout.keep_tail(text);
        }
        if !self.full {
            self.append(stream, entry, now);
            self.count(length, now);
        } else if matches!(entry, Entry::Usage(_)) {
            self.append(stream, entry, now);
        }
    }

    fn count(&mut self, length: usize, now: Timestamp) {
        self.bytes += length;
        self.full = self.bytes > MAX_LOG_BYTES || self.chunks >= MAX_CHUNKS;
        if self.full {
            self.append(Stream::System, Entry::Log { text: TRUNCATED.to_owned() }, now);
        }
    }

    fn append(&mut self, stream: Stream, entry: Entry, ts: Timestamp) {
        let last = self.unsent.last_mut().filter(|last| last.stream == stream).map(|last| &mut last.entry);
        match (last, entry) {
            (Some(Entry::Log { text }), Entry::Log { text: more }) if text.len() < MAX_CHUNK_BYTES => {
                text.push_str(&more)
            }
            (_, entry) => {
                self.chunks += 1;
                self.unsent.push(LogChunk { ts, stream, entry, seq: self.chunks });
            }
        }
    }

    pub(crate) fn take_unsent(&mut self) -> Vec<LogChunk> {
        std::mem::take(&mut self.unsent)
    }

    /// The ends of stdout and stderr, which are kept even when the log is full.
    pub(crate) fn excerpts(&self) -> (Option<String>, Option<String>) {
        [&self.stdout, &self.stderr]
            .map(|pipe| Some(pipe.tail.clone()).filter(|tail| !tail.is_empty()))
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(secrets: &[&str], reads: &[&[u8]]) -> (Vec<String>, Output) {
        let mut output = Output::default();
        output.redactor.conceal(secrets.iter().copied());
        for read in reads.iter().filter(|read| !read.is_empty()).chain([&&b""[..]]) {
            output.push(Stream::Stdout, read, Timestamp::from_micros(0));
        }
        (output.take_unsent().iter().map(|chunk| chunk.entry.to_string()).collect(), output)
    }

    #[test]
    fn the_log_is_the_same_wherever_a_read_ends() {
        let token = format!("pcp_{}", "0a".repeat(24));
        let secrets = ["abab", "ababé-longer", "first line of a key\n\"second\""];
        let text = format!(
            "é pcp_ {token}{token}\0 abababé ababé-longer first line of a key\\n\\\"second\\\" first line of a key\r\n"
        );
        let printed = [text.as_bytes(), b"\xFF pcp_12 aba"].concat();
        let expected = "é pcp_ [redacted][redacted]\u{FFFD} [redacted]abé [redacted] [redacted] [redacted]\r\n\u{FFFD} pcp_12 aba";
        for cut in 0..printed.len() {
            assert_eq!(logged(&secrets, &[&printed[..cut], &printed[cut..]]).0, [expected], "cut at {cut}");
        }
        assert_eq!(logged(&secrets, &printed.chunks(1).collect::<Vec<_>>()).0, [expected]);
    }

    #[test]
    fn a_full_log_says_so_and_keeps_the_last_words() {
        let page = [b'x'; 8192];
        let (chunks, output) = logged(&[], &[vec![&page[..]; 600], vec![b"the end"]].concat());
        let (notice, kept) = chunks.split_last().unwrap();
        assert_eq!(kept.concat().len(), MAX_LOG_BYTES);
        assert_eq!(notice, TRUNCATED);
        assert!(output.excerpts().0.unwrap().ends_with("xxthe end"));
    }
}
