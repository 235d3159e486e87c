//! The token by which the board first gets in.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use paperclip_store::{Location, new_token};

pub(crate) struct BoardToken {
    pub(crate) secret: String,
    /// Where it is kept, unless it came from the environment.
    pub(crate) file: Option<PathBuf>,
}

/// There is no flag for it, because every user of a machine can read a process's arguments.
pub(crate) fn find_or_make(location: &Location) -> Result<BoardToken> {
    if let Some(given) = std::env::var_os("PAPERCLIP_BOARD_TOKEN").filter(|token| !token.is_empty()) {
        return Ok(BoardToken {
            secret: checked(&given.to_string_lossy(), "PAPERCLIP_BOARD_TOKEN")?,
            file: None,
        });
    }
    let folder = location.data_dir()?;
    let file = folder.join("board-token");
    let unusable = |error| {
        anyhow!(
            "{} cannot be read or written: {error}. Choose another folder with --data-dir.",
            file.display()
        )
    };
    if !file.exists() {
        create(&folder, &file, &new_token()?).map_err(unusable)?;
    }
    let secret = checked(&std::fs::read_to_string(&file).map_err(unusable)?, &file.to_string_lossy())?;
    Ok(BoardToken { secret, file: Some(file) })
}

fn checked(token: &str, source: &str) -> Result<String> {
    let token = token.trim_start_matches('\u{FEFF}').trim();
    let fits_a_header = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(
        fits_a_header,
        "{source} must hold one word of printable ASCII. Correct it, or remove it to get a new token."
    );
    Ok(token.to_owned())
}

/// The file appears whole, for its owner alone, and the first of two racing servers wins.
fn create(folder: &Path, file: &Path, token: &str) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
