//! What a launcher is told on its standard input, which is a socket, and what it answers there.
//!
//! One byte comes first, with the program's standard input if it has one. An [`Order`] follows as a line of JSON. Any
//! further byte asks the program to end, and the socket's closing kills it, as happens however the worker dies.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::bounds::{Bounds, Means};
use crate::caps::{Cap, Caps};

pub(crate) const LAUNCHER_NAME: &str = "paperclip-sandbox";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    /// Its full path.
    pub file: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The whole of it. None of it reaches the launcher, which `LD_PRELOAD` could turn.
    #[serde(with = "pairs")]
    pub environment: BTreeMap<OsString, OsString>,
    pub has_stdin: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// It is answered with [`Means`].
    Probe,
    /// It is answered with [`Exit`], once every descendant is gone.
    Run { program: Box<Program>, bounds: Option<Box<Bounds>>, means: Means, caps: Caps },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// The system would not start the program.
    NotStarted(String),
    /// The sandbox could not be made, or was broken.
    SandboxFailed(String),
    /// It was killed, with all that it had started, for passing this cap.
    OverCap(Cap),
}

/// A key in JSON must be text, and a variable's name need not be.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BTreeMap, OsString};

    type Variables = BTreeMap<OsString, OsString>;

    pub(super) fn serialize<S: Serializer>(variables: &Variables, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(variables)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Variables, D::Error> {
        Ok(Vec::<(OsString, OsString)>::deserialize(input)?.into_iter().collect())
    }
}
