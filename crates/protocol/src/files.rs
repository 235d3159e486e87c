//! What the calls about a task's files carry. In each, `holder` names a run or a job.

use base64::prelude::{BASE64_STANDARD, Engine};
use paperclip_core::control::work::{Checkout, JobResult, Save};
use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{
    AdapterType, AgentId, BlobId, CompanyId, JobKind, Object, RunId, Sandbox, SecretRef,
};
use serde::{Deserialize, Serialize};

/// A job that has started in the database.
#[derive(Serialize, Deserialize)]
pub struct JobClaim {
    pub id: RunId,
    pub kind: JobKind,
    pub company_id: CompanyId,
    /// None if it has been deleted.
    pub author: Option<Author>,
}

/// The agent that last had a task's files.
#[derive(Serialize, Deserialize)]
pub struct Author {
    pub id: AgentId,
    pub url_key: String,
    pub adapter_type: AdapterType,
    pub adapter_config: Object,
    pub sandbox: Sandbox,
    /// Or why they cannot be had.
    pub secrets: Result<Vec<(SecretRef, String)>, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Files {
    pub checkout: Checkout,
    /// Its value if the project has one, or why that cannot be had.
    pub push_secret: Result<Option<String>, String>,
}

/// In JSON it is base64.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Payload(pub Vec<u8>);

impl From<Payload> for String {
    fn from(Payload(bytes): Payload) -> Self {
        BASE64_STANDARD.encode(bytes)
    }
}

impl TryFrom<String> for Payload {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ChunkRef {
    pub holder: RunRef,
    pub blob: BlobId,
    /// From 0.
    pub number: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Chunk {
    pub at: ChunkRef,
    pub bytes: Payload,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Saving {
    pub holder: RunRef,
    pub save: Save,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobEnd {
    pub holder: RunRef,
    pub result: JobResult,
}

/// An attachment that a run is to find on disk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Handout {
    /// It leads only downwards.
    pub path: String,
    pub blob: BlobId,
    pub byte_size: u32,
}

/// What a run has made in its folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Collection {
    pub run: RunRef,
    /// Each with its path there.
    pub files: Vec<(String, BlobId)>,
    /// A sentence for each file that could not be brought.
    pub left_out: Vec<String>,
}
