//! The caps on what a run may use, as flags and in words.

use bytesize::ByteSize;
use paperclip_sandbox::Cap;

/// A number with no unit is bytes, and so is probably a mistake.
const LEAST_MEMORY: ByteSize = ByteSize::mb(16);

/// Parses a flag such as `4GiB`, into bytes.
pub(crate) fn memory(given: &str) -> Result<u64, &'static str> {
    let size = given.parse::<ByteSize>().ok().filter(|size| *size >= LEAST_MEMORY);
    size.map(|size| size.as_u64()).ok_or("it must be 16MB or more, with a unit, as in 4GiB")
}

/// Why a program was ended, and the way out, as sentences.
pub(crate) fn passed(cap: Cap) -> String {
    let (used, flag) = match cap {
        Cap::Memory(bytes) => {
            // In the kind of unit that it was most likely given in.
            let size = ByteSize(bytes).display();
            let size = if bytes % 1_000_000 == 0 { size.si() } else { size.iec() };
            (format!("{size} of memory"), "--max-run-memory")
        }
        Cap::Processes(count) if cfg!(target_os = "linux") => {
            (format!("{count} processes and threads"), "--max-run-processes")
        }
        Cap::Processes(count) => (format!("{count} processes"), "--max-run-processes"),
    };
    format!(
        "It was killed for passing its worker's cap of {used}. Make it use less, or raise the worker's {flag}."
    )
}
