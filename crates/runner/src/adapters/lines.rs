//! Lines of JSON, from a stream or from a file that grows, in bounded memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

/// No event that matters comes near this. One with a picture in it may pass it.
const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

#[derive(Default)]
pub(super) struct Lines {
    line: Vec<u8>,
    too_long: bool,
}

impl Lines {
    /// A line that is too long is given as None. No bytes mean the end of the stream.
    pub(super) fn split(&mut self, bytes: &[u8], mut each: impl FnMut(Option<&str>)) {
        for piece in
            bytes.split_inclusive(|&byte| byte == b'\n').chain(bytes.is_empty().then_some(&b"\n"[..]))
        {
            self.too_long |= self.line.len() + piece.len() > MAX_LINE_BYTES;
            if !self.too_long {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                let Self { line, too_long } = std::mem::take(self);
                each((!too_long).then(|| String::from_utf8_lossy(&line)).as_deref());
            }
        }
    }
}

/// A file that another program is writing.
pub(super) struct Tail {
    file: File,
    lines: Lines,
}

impl Tail {
    pub(super) fn open(path: &Path, skip_what_is_there: bool) -> Option<Self> {
        // An agent could have put a pipe or a link there, and the worker may be root.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        file.seek(if skip_what_is_there { SeekFrom::End(0) } else { SeekFrom::Start(0) }).ok()?;
        Some(Self { file, lines: Lines::default() })
    }

    /// The whole lines that have been added, up to a few megabytes at a time.
    pub(super) fn read(&mut self, mut each: impl FnMut(&str)) {
        let mut bytes = Vec::new();
        if (&self.file).take(2 * MAX_LINE_BYTES as u64).read_to_end(&mut bytes).is_ok_and(|count| count > 0) {
            self.lines.split(&bytes, |line| line.into_iter().for_each(&mut each));
        }
    }
}
