//! What the calls carry.

use std::time::Duration;

use paperclip_core::control::budgets::Prices;
use paperclip_core::control::runs::{Ending, Outcome};
use paperclip_core::control::view::RunView;
pub use paperclip_core::control::workers::{Lease, RunRef};
use paperclip_core::control::{
    AdapterType, ApprovalId, ApprovalStatus, Cents, GoalId, LogChunk, Object, RunId, Sandbox, SecretRef,
    Subject, Tally, Timestamp, Uuid, WorkerId,
};
use serde::{Deserialize, Serialize};

use crate::files::JobClaim;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Enrolment {
    /// With none, it serves all of its token's.
    pub pools: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wait {
    pub pools: Vec<String>,
    pub patience: Duration,
}

impl Wait {
    /// Most proxies let a connection idle for longer.
    pub const LONGEST: Duration = Duration::from_secs(25);
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vacancy {
    pub lease: Lease,
    pub free_slots: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Claimed {
    pub runs: Vec<Claim>,
    pub jobs: Vec<JobClaim>,
    /// Whether more wake-ups may be ready.
    pub more: bool,
}

/// A run that has started in the database, with all that its worker needs to start its program.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub run: RunView,
    pub token: String,
    pub agent_url_key: String,
    pub adapter_type: AdapterType,
    pub adapter_config: Object,
    pub sandbox: Sandbox,
    pub subject: Subject,
    pub has_files: bool,
    /// If not, there is no need to ask for them.
    pub has_skills: bool,
    /// The same.
    pub has_attachments: bool,
    /// Whether files of its folder may become its task's attachments.
    pub collects_files: bool,
    pub goal_id: Option<GoalId>,
    pub approval: Option<(ApprovalId, ApprovalStatus)>,
    /// The wake-up as JSON, for the program's environment.
    pub digest: String,
    /// If not, there is no need to ask for a checkout.
    pub may_have_checkout: bool,
    /// Or else how the run ends, unstarted.
    pub supplies: Result<Supplies, Ending>,
}

/// What the run's adapter needs of the company, and no more.
#[derive(Default, Serialize, Deserialize)]
pub struct Supplies {
    /// Those that the adapter names, and the company has.
    pub secrets: Vec<(SecretRef, String)>,
    /// For an `http` agent that names none of its own.
    pub signing_secret: Option<String>,
    /// The conversation that its model takes up.
    pub session: Option<Session>,
    pub prices: Prices,
}

/// A model's conversation, and how much of what it has used is paid for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub adapter_type: AdapterType,
    pub id: Uuid,
    pub charged: Tally,
    /// What only its adapter reads.
    pub state: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watch {
    pub worker: WorkerId,
    /// What the worker believes that it holds.
    pub runs: Vec<HeldRun>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldRun {
    pub id: RunId,
    pub is_stopped: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub run: RunRef,
    pub surroundings: Surroundings,
    /// A program finds them by itself, over MCP.
    pub with_tools: bool,
}

/// What only the worker knows about a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Surroundings {
    /// Whether it has a folder, and tools to work in it.
    pub has_files: bool,
    /// Whether it can write only there.
    pub is_confined: bool,
    /// The one that its folder holds, or that it can read with tools.
    pub branch: Option<String>,
    pub for_review: bool,
    /// The end of what the project's `setupCommand` printed, if it failed.
    pub setup_failure: Option<String>,
    /// Whether its program tells the model of its skills, and loads them.
    pub finds_own_skills: bool,
    /// The folder that holds its attachments.
    pub attachments: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// The same in every run of an agent, so that a provider can cache it.
    pub role: String,
    pub briefing: String,
    /// The least that is left of the budgets that cap the agent.
    pub budget_left: Option<Cents>,
    pub tools: Vec<ToolOffer>,
}

impl Prompt {
    /// For a program that takes one text.
    pub fn whole(&self) -> String {
        format!("{}\n\n{}\n", self.role, self.briefing)
    }
}

/// With this query, the MCP server lists only the tools that suit the calling run.
pub const RUN_QUERY: &str = "offer=run";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolOffer {
    pub name: String,
    pub description: String,
    pub schema: Object,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub run: RunRef,
    /// It counts up within the run, so that a repeat is known.
    pub number: u32,
    pub name: String,
    /// As JSON. They are a model's, and it is for the tool to say what is wrong with them.
    pub arguments: String,
}

/// Either way it is for the model to read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolAnswer {
    pub text: String,
    pub failed: bool,
    /// Whether the run can end with it, if nothing is left undone.
    pub closes: bool,
}

impl ToolAnswer {
    /// From a tool that ends nothing.
    pub fn of(answer: Result<String, String>) -> Self {
        let (failed, Ok(text) | Err(text)) = (answer.is_err(), answer);
        Self { text, failed, closes: false }
    }
}

/// Tells a model what its run has yet to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reminder {
    pub text: String,
    /// Those that would do it.
    pub tools: Vec<String>,
}

/// One of an agent's skills, as its program is to find it on disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkillFolder {
    pub name: String,
    pub changed_at: Timestamp,
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkillFileRef {
    pub run: RunRef,
    pub folder: String,
    pub path: String,
}

/// What a run has done since it was last heard of. The chunks are numbered, so reporting it twice changes nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub chunks: Vec<LogChunk>,
    /// Kept together with the usage among the chunks, so that its total is what has been charged.
    pub session: Option<Session>,
    /// In a chat, the whole reply so far. None if it has not changed.
    #[serde(default)]
    pub reply: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub run: RunRef,
    pub progress: Progress,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Receipt {
    /// It may not once it has been stopped, as it is when what it has used spends a budget.
    pub may_go_on: bool,
    /// When an `http` agent's service last said that it is still working.
    pub renewed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    pub run: RunRef,
    pub outcome: Outcome,
    pub progress: Progress,
}
