//! What differs between coding agents: their arguments, their settings, and what each of their events means.

use std::path::PathBuf;

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::{Cents, Uuid};

use super::session::Signal;
use super::stage::{Profile, Stage};
use crate::duty::Step;
use crate::environment::Environment;

/// The variable that holds the run's token, which is never put into an argument or a file.
pub(super) const TOKEN_VARIABLE: &str = "PAPERCLIP_API_KEY";

pub(super) struct Start<'a> {
    pub(super) stage: &'a Stage<'a>,
    pub(super) resume: Option<Uuid>,
    pub(super) budget_left: Option<Cents>,
}

impl Start<'_> {
    /// Whether our sandbox is its boundary, so that it needs none of its own.
    pub(super) fn is_sandboxed(&self) -> bool {
        self.stage.workspace.confinement.is_kept
    }
}

/// How one program is spoken to and understood.
pub(super) trait Dialect {
    const PROFILE: Profile;
    const PROVIDER: &str;

    fn program(&self) -> &Program;
    /// What its usage is charged under, until it names its model.
    fn model(&self) -> &str;
    /// It may write settings that they name.
    fn arguments(&self, start: &Start) -> Step<Vec<String>>;
    /// None if the line is not an event.
    fn read(line: &str) -> Option<Vec<Signal>>;
    /// What its last words on stderr mean, if it ended without a closing event.
    fn read_stderr(text: &str) -> Option<Signal>;

    /// Changes what it inherits.
    fn adjust(_: &mut Stage) {}

    /// The file in which it writes down what its events leave out.
    fn journal(_: &Environment, _session: Uuid) -> Option<PathBuf> {
        None
    }

    fn read_journal(_line: &str) -> Option<Signal> {
        None
    }
}
