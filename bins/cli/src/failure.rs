//! How a command fails: one message, and an exit code that a script can act on.

use std::io::ErrorKind;
use std::process::ExitCode;

use console::style;
use paperclip_client::Error;

use crate::{connection, harmless, terminal};

const FAILED: u8 = 1;
pub(crate) const USAGE: u8 = 2;
const NOT_FOUND: u8 = 3;
const NOT_ALLOWED: u8 = 4;
const NO_SERVER: u8 = 5;

/// What goes wrong on this side, and has an exit code of its own.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    NoToken(String),
}

pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    // The reader has had all that it wanted, as `head` does.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let message = match error.downcast_ref() {
        Some(Error::Refused { status: 401, .. }) => connection::token_refused().to_owned(),
        _ => harmless::text(&format!("{error:#}")),
    };
    terminal::remark(&format!("{} {message}", style("paperclip:").for_stderr().red().bold()));
    ExitCode::from(match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Failure::Usage(_)), _) => USAGE,
        (Some(Failure::NotFound(_)), _) | (_, Some(Error::Refused { status: 404, .. })) => NOT_FOUND,
        (Some(Failure::NoToken(_)), _) | (_, Some(Error::Refused { status: 401 | 403, .. })) => NOT_ALLOWED,
        (_, Some(Error::Unreachable { .. })) => NO_SERVER,
        _ => FAILED,
    })
}
