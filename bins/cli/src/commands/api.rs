//! `paperclip api`: every route that has no command of its own.

use anyhow::{Result, bail};

use crate::failure::Failure;
use crate::session::Session;
use crate::{harmless, input, terminal};

#[derive(clap::Args)]
pub(crate) struct Call {
    #[arg(ignore_case = true, value_parser = ["GET", "POST", "PUT", "PATCH", "DELETE"])]
    method: String,
    /// The path after /api, such as /companies
    path: String,
    /// JSON, or - to read it from standard input
    #[arg(value_parser = input::text)]
    body: Option<String>,
}

impl Call {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        if self.path.contains(|c: char| c.is_whitespace() || c.is_control()) {
            bail!(Failure::Usage(
                "A path holds no spaces or control characters. Write a space as %20.".into()
            ));
        }
        let path = self.path.trim_start_matches('/');
        let path = format!("/{}", path.strip_prefix("api/").unwrap_or(path));
        relay(session, &self.method.to_uppercase(), &path, self.body.unwrap_or_default())
    }
}

pub(super) fn relay(session: &Session, method: &str, path: &str, body: String) -> Result<()> {
    let answer = session.client.bytes(method, path, &[], body.into_bytes())?;
    match serde_json::from_slice(&answer) {
        Ok(json) => terminal::print_json(&json),
        // A tall org is nested deeper than the parser goes.
        Err(_) => terminal::print(&harmless::escaped(&String::from_utf8_lossy(&answer))),
    }
}
