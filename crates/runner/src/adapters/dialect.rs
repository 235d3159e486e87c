//! What differs between coding agents: their arguments, their settings, and what each of their events means.

use std::path::PathBuf;

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::{Cents, Uuid};

use super::session::Signal;
use crate::duty::Step;
use crate::environment::Environment;
use crate::login::{Folder, Keeping};

/// The name under which our MCP server is attached.
pub(super) const SERVER: &str = "paperclip";

/// The variable that holds the run's token, which is never put into an argument or a file.
pub(super) const TOKEN_VARIABLE: &str = "PAPERCLIP_API_KEY";

pub(super) struct Start<'a> {
    pub(super) mcp_url: &'a str,
    pub(super) resume: Option<Uuid>,
    pub(super) budget_left: Option<Cents>,
    /// Whether our sandbox is its boundary, so that it needs none of its own.
    pub(super) is_sandboxed: bool,
    /// What [`Dialect::settle_in`] has returned.
    pub(super) settings: &'a [String],
}

/// How one program is spoken to and understood.
pub(super) trait Dialect {
    const NAME: &str;
    const COMMAND: &str;
    const PACKAGE: &str;
    const PROVIDER: &str;
    /// The worker's variables by which it finds its login.
    const VARIABLES: &[&str];
    /// What it is given inside our sandbox.
    const SANDBOX_VARIABLES: &[(&str, &str)] = &[];
    const KEEPING: Keeping;

    fn program(&self) -> &Program;
    /// What its usage is charged under, until it names its model.
    fn model(&self) -> &str;
    fn arguments(&self, start: &Start) -> Vec<String>;
    /// None if the line is not an event.
    fn read(line: &str) -> Option<Vec<Signal>>;
    /// What its last words on stderr mean, if it ended without a closing event.
    fn read_stderr(text: &str) -> Option<Signal>;

    /// Keeps from it what the user has connected in their own settings, and returns the arguments that this takes.
    /// `agents` is its own folder for settings, if it has one.
    fn settle_in(_users: Option<&Folder>, _agents: Option<&Folder>) -> Step<Vec<String>> {
        Ok(Vec::new())
    }

    /// The file in which it writes down what its events leave out.
    fn journal(_: &Environment, _session: Uuid) -> Option<PathBuf> {
        None
    }

    fn read_journal(_line: &str) -> Option<Signal> {
        None
    }
}
