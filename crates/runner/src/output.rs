//! A run's output on its way to the log: decoded, cleared of tokens, and capped.

use std::sync::LazyLock;

use encoding_rs::{Decoder, UTF_8};
use paperclip_core::control::{LogChunk, Stream, Timestamp};
use paperclip_store::{TOKEN_DIGITS, TOKEN_PREFIX};
use regex::Regex;

const MAX_LOG_BYTES: usize = 4 * 1024 * 1024;
const MAX_CHUNKS: u32 = 100_000;
const MAX_CHUNK_BYTES: usize = 32 * 1024;
const EXCERPT_BYTES: usize = 2048;
const TRUNCATED: &str = "The log is full, and the rest of this run's output is not kept.\n";

#[allow(clippy::expect_used, reason = "the pattern is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("{TOKEN_PREFIX}[0-9a-f]{{{TOKEN_DIGITS}}}")).expect("a valid pattern")
});

/// One of the process's two streams.
struct Pipe {
    decoder: Decoder,
    /// The end of what has come so far, if it could be the start of a token.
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
    fn clean(&mut self, bytes: &[u8]) -> String {
        let mut text = std::mem::take(&mut self.withheld);
        text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut text, bytes.is_empty());
        // PostgreSQL cannot store NUL.
        let mut text = TOKEN.replace_all(&text, "[redacted]").replace('\0', "\u{FFFD}");
        if !bytes.is_empty() {
            let window =
                text.floor_char_boundary(text.len().saturating_sub(TOKEN_PREFIX.len() + TOKEN_DIGITS));
            let start = text[window..]
                .char_indices()
                .map(|(at, _)| window + at)
                .find(|&at| starts_a_token(&text[at..]));
            self.withheld = start.map(|at| text.split_off(at)).unwrap_or_default();
        }
        self.tail.push_str(&text);
        self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(EXCERPT_BYTES)));
        text
    }
}

fn starts_a_token(text: &str) -> bool {
    let digits = text.strip_prefix(TOKEN_PREFIX);
    TOKEN_PREFIX.starts_with(text)
        || digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

#[derive(Default)]
pub(crate) struct Output {
    stdout: Pipe,
    stderr: Pipe,
    unsent: Vec<LogChunk>,
    chunks: u32,
    bytes: usize,
    full: bool,
}

impl Output {
    /// Takes what one read returned. No bytes mean the end of the stream, and may come only once.
    pub(crate) fn push(&mut self, stream: Stream, bytes: &[u8], now: Timestamp) {
        let mut text =
            if stream == Stream::Stderr { &mut self.stderr } else { &mut self.stdout }.clean(bytes);
        if self.full || text.is_empty() {
            return;
        }
        self.full = self.bytes + text.len() > MAX_LOG_BYTES || self.chunks >= MAX_CHUNKS;
        text.truncate(text.floor_char_boundary(MAX_LOG_BYTES - self.bytes));
        self.bytes += text.len();
        self.append(stream, text, now);
        if self.full {
            self.append(Stream::System, TRUNCATED.to_owned(), now);
        }
    }

    fn append(&mut self, stream: Stream, chunk: String, ts: Timestamp) {
        match self.unsent.last_mut() {
            Some(last) if last.stream == stream && last.chunk.len() < MAX_CHUNK_BYTES => {
                last.chunk.push_str(&chunk)
            }
            _ => {
                self.chunks += 1;
                self.unsent.push(LogChunk { ts, stream, chunk, seq: self.chunks });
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

    fn logged(reads: &[&[u8]]) -> (Vec<LogChunk>, Output) {
        let mut output = Output::default();
        for read in reads.iter().filter(|read| !read.is_empty()).chain([&&b""[..]]) {
            output.push(Stream::Stdout, read, Timestamp::from_micros(0));
        }
        (output.take_unsent(), output)
    }

    #[test]
    fn the_log_is_the_same_wherever_a_read_ends() {
        let token = paperclip_store::new_token().unwrap();
        let printed = [format!("é pcp_ {token}{token}\0").as_bytes(), b"\xFF pcp_12"].concat();
        for cut in 0..printed.len() {
            let (chunks, _) = logged(&[&printed[..cut], &printed[cut..]]);
            assert_eq!(chunks[0].chunk, "é pcp_ [redacted][redacted]\u{FFFD}\u{FFFD} pcp_12", "cut at {cut}");
        }
    }

    #[test]
    fn a_full_log_says_so_and_keeps_the_last_words() {
        let page = [b'x'; 8192];
        let (chunks, output) = logged(&[vec![&page[..]; 600], vec![b"the end"]].concat());
        let (notice, kept) = chunks.split_last().unwrap();
        assert_eq!(kept.iter().map(|chunk| chunk.chunk.len()).sum::<usize>(), MAX_LOG_BYTES);
        assert_eq!((notice.stream, notice.chunk.as_str()), (Stream::System, TRUNCATED));
        assert!(output.excerpts().0.unwrap().ends_with("xxthe end"));
    }
}
