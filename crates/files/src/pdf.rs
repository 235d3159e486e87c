//! A PDF's text. A broken or hostile file can make the parser loop, panic or take any memory, so it runs in a process
//! of its own: this same binary, started again.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use paperclip_core::control::Attachment;
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;

const FLAG: &str = "--read-pdf";
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_MEMORY: u64 = 1 << 30;

/// It is set only in a program that answers [`FLAG`].
static READER: OnceLock<PathBuf> = OnceLock::new();
static AT_ONCE: Semaphore = Semaphore::const_new(2);

/// If this process was started to read a PDF, it does that and exits. Call it first in `main`.
pub fn become_pdf_reader_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == FLAG) {
        std::process::exit(read().is_none().into());
    }
    // On Linux this stays the same binary even after an upgrade has replaced the file.
    let own = if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() };
    own.map(|own| READER.set(own)).ok();
}

fn read() -> Option<()> {
    // macOS refuses the first, and then only the time is limited.
    for (resource, limit) in
        [(Resource::Data, MAX_MEMORY), (Resource::Cpu, PATIENCE.as_secs()), (Resource::Core, 0)]
    {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }).ok();
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).ok()?;
    let pages = pdf_extract::extract_text_from_mem_by_pages(&bytes).ok()?;
    std::io::stdout().write_all(pages.join("\n\n").as_bytes()).ok()
}

/// None if it has none, as a scan has, or if it cannot be read. It is cut a little after what an attachment keeps.
pub(crate) async fn text_of(file: impl Stream<Item = paperclip_store::Result<Vec<u8>>>) -> Option<String> {
    let _turn = AT_ONCE.acquire().await.ok()?;
    let mut reader = tokio::process::Command::new(READER.get()?);
    reader.arg(FLAG).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = reader
        .kill_on_drop(true)
        .spawn()
        .inspect_err(|error| tracing::warn!("No PDF can be read: {error}"))
        .ok()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take())?;
    let conversation = async move {
        let (mut file, mut text) = (std::pin::pin!(file), Vec::new());
        while let Some(bytes) = file.next().await {
            stdin.write_all(&bytes.ok()?).await.ok()?;
        }
        drop(stdin);
        stdout.take(2 * Attachment::MAX_TEXT_BYTES as u64).read_to_end(&mut text).await.ok().map(|_| text)
    };
    let text = tokio::time::timeout(PATIENCE, conversation).await.ok()??;
    Some(String::from_utf8_lossy(&text).replace('\0', "").trim().to_owned()).filter(|text| !text.is_empty())
}
