//! The token by which the board first gets in.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use paperclip_store::{Location, new_token};

pub(crate) struct BoardToken {
    pub(crate) secret: String,
    /// Where it is kept, unless it came from the environment.
    pub(crate) file: Option<PathBuf>,
}

impl BoardToken {
    pub(crate) fn is_short(&self) -> bool {
        self.secret.len() < 16
    }
}

/// There is no flag for it, because every user of a machine can read a process's arguments.
pub(crate) fn find_or_make(location: &Location) -> Result<BoardToken> {
    if let Some(given) = std::env::var_os("PAPERCLIP_BOARD_TOKEN").filter(|token| !token.is_empty()) {
        return Ok(BoardToken {
            secret: checked(&given.to_string_lossy(), "PAPERCLIP_BOARD_TOKEN")?,
            file: None,
        });
    }
    let (text, file) = location.private_file("board-token", &new_token()?)?;
    let secret = checked(&text, &file.to_string_lossy())?;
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
