use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, AttachmentId, BlobId, CommentId, CompanyId, GoalId, IssueId, RunId, Timestamp,
};

/// What an attachment or a document belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Company(CompanyId),
    Goal(GoalId),
    Issue(IssueId),
}

impl Owner {
    pub fn issue(self) -> Option<IssueId> {
        if let Self::Issue(issue) = self { Some(issue) } else { None }
    }

    pub fn goal(self) -> Option<GoalId> {
        if let Self::Goal(goal) = self { Some(goal) } else { None }
    }
}

/// A file on a task, a goal or the company.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub id: AttachmentId,
    pub company_id: CompanyId,
    pub goal_id: Option<GoalId>,
    pub issue_id: Option<IssueId>,
    pub issue_comment_id: Option<CommentId>,
    #[serde(rename = "assetId")]
    pub blob_id: BlobId,
    /// A file from a run's folder keeps its path there.
    #[serde(rename = "originalFilename")]
    pub name: String,
    pub content_type: String,
    pub byte_size: u32,
    pub sha256: String,
    /// Whether it is text, or a PDF whose text could be read.
    pub has_text: bool,
    /// None if it may hold words that could not be counted.
    #[serde(skip)]
    pub word_count: Option<u32>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub created_by_run_id: Option<RunId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// How a file can be shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preview {
    Markdown,
    /// With the byte between its cells.
    Table(u8),
    Image,
    Pdf,
    Text,
}

impl Attachment {
    pub const MAX_BYTES: u32 = 100 * 1024 * 1024;
    /// How much of its text is kept to be read and searched.
    pub const MAX_TEXT_BYTES: usize = 1024 * 1024;

    pub fn owner(&self) -> Owner {
        let of_goal = self.goal_id.map(Owner::Goal);
        self.issue_id.map(Owner::Issue).or(of_goal).unwrap_or(Owner::Company(self.company_id))
    }

    /// Without its folders.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn preview(&self) -> Option<Preview> {
        Some(match self.content_type.as_str() {
            "application/pdf" => Preview::Pdf,
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" | "image/svg+xml" => Preview::Image,
            _ if !self.has_text => return None,
            "text/markdown" | "text/x-markdown" => Preview::Markdown,
            "text/csv" => Preview::Table(b','),
            "text/tab-separated-values" => Preview::Table(b'\t'),
            _ => Preview::Text,
        })
    }
}

/// The start of what an attachment says.
#[derive(Debug, Clone, PartialEq)]
pub struct AttachmentText {
    pub attachment_id: AttachmentId,
    pub text: String,
}
