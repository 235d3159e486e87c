//! The calls, and their form as JSON.

use std::pin::Pin;

use paperclip_core::control::{Object, check_storable};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fault::{Fault, FaultKind};
use crate::files::{Chunk, ChunkRef, Collection, Files, Handout, JobEnd, Payload, Saving};
use crate::messages::{
    Brief, Claimed, End, Enrolment, HeldRun, Lease, Prompt, Receipt, Reminder, Report, RunRef, SkillFileRef,
    SkillFolder, ToolAnswer, ToolCall, Vacancy, Wait, Watch,
};

/// Raise it with any change that a worker or a server of the last release would misread.
pub const VERSION: u32 = 1;

pub type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T, Fault>> + Send + 'a>>;

/// Carries a call to [`answer`], and brings back what that returns.
pub trait Wire: Send + Sync {
    fn carry(&self, call: &'static str, body: Vec<u8>) -> Reply<'_, Vec<u8>>;
}

macro_rules! calls {
    ($($(#[$doc:meta])* fn $call:ident($input:ty) -> $output:ty;)+) => {
        /// All that a worker asks. Any call but `claim` can be repeated, and then takes effect once.
        pub trait Link: Send + Sync {
            $($(#[$doc])* fn $call(&self, input: $input) -> Reply<'_, $output>;)+
        }

        impl<W: Wire> Link for W {
            $(fn $call(&self, input: $input) -> Reply<'_, $output> {
                Box::pin(async move { read_output(&self.carry(stringify!($call), write(&input)?).await?) })
            })+
        }

        /// The server's end of a [`Wire`].
        pub async fn answer(link: &dyn Link, call: &str, body: &[u8]) -> Result<Vec<u8>, Fault> {
            match call {
                $(stringify!($call) => write(&link.$call(read_input(body)?).await?),)+
                _ => Err(refused("There is no such call.")),
            }
        }
    };
}

calls! {
    /// Checks the worker's token, and returns the pools that it is to serve.
    fn enrol(Enrolment) -> Vec<String>;
    /// Takes or extends a lease. One of no length gives it up, so that any run under it is reclaimed at once.
    fn renew(Lease) -> ();
    /// Returns true when a wake-up is ready for this worker, or false when its patience is over.
    fn await_work(Wait) -> bool;
    /// Starts runs or jobs. If the answer is lost, `watch` shows them.
    fn claim(Vacancy) -> Claimed;
    /// Returns the runs that the worker holds: as soon as one may have been stopped, or else after a second.
    fn watch(Watch) -> Vec<HeldRun>;
    /// None if the run or job is not about a task of a project that has a workspace.
    fn files(RunRef) -> Option<Files>;
    fn put_chunk(Chunk) -> ();
    /// None past the blob's end.
    fn get_chunk(ChunkRef) -> Option<Payload>;
    /// Records a task's branch, and returns whether its folder is still needed.
    fn save(Saving) -> bool;
    fn end_job(JobEnd) -> ();
    fn brief(Brief) -> Prompt;
    fn call_tool(ToolCall) -> ToolAnswer;
    /// None if the run has done what it was woken for.
    fn remind(RunRef) -> Option<Reminder>;
    fn skills(RunRef) -> Vec<SkillFolder>;
    fn skill_file(SkillFileRef) -> Payload;
    fn handouts(RunRef) -> Vec<Handout>;
    /// The files that a run's agent has asked to attach.
    fn attach_paths(RunRef) -> Vec<String>;
    fn collect(Collection) -> ();
    /// Stores and charges what a run has done.
    fn report(Report) -> Receipt;
    /// Records a run's end with the last of its progress. Of a run that was reclaimed, only that is kept.
    fn end(End) -> ();
}

/// `theirs` is the version that a worker names.
pub fn check_version(theirs: &str) -> Result<(), Fault> {
    if theirs == VERSION.to_string() {
        return Ok(());
    }
    let message = format!(
        "This worker speaks version {theirs} of the worker protocol, and the server, Paperclip {}, speaks version {VERSION}. Install the same release on both.",
        env!("CARGO_PKG_VERSION")
    );
    Err(Fault::new(FaultKind::Dismissed, message))
}

fn refused(message: impl ToString) -> Fault {
    Fault::new(FaultKind::Refused, message)
}

fn write(message: &impl Serialize) -> Result<Vec<u8>, Fault> {
    serde_json::to_vec(message).map_err(refused)
}

fn read_input<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    let misfit = |error| refused(format_args!("The body does not fit this call: {error}."));
    let fields: Object = serde_json::from_slice(body).map_err(misfit)?;
    check_storable(&fields).map_err(refused)?;
    serde_json::from_value(fields.into()).map_err(misfit)
}

/// A proxy may have answered in the server's place.
fn read_output<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(body).map_err(|_| {
        Fault::new(
            FaultKind::Unavailable,
            "The answer is not one of Paperclip's. Check --api-url, and any proxy.",
        )
    })
}
