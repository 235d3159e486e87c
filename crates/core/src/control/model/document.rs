use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AgentId, CompanyId, DocumentId, IssueId, Owner, RevisionId, Timestamp};

words! {
    #[derive(Default)]
    pub enum DocumentFormat {
        #[default]
        Markdown = "markdown",
    }
}

/// Markdown on a task. One that is on no task is part of the company's memory. Its text is in its latest revision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub id: DocumentId,
    pub company_id: CompanyId,
    pub issue_id: Option<IssueId>,
    pub key: String,
    pub title: Option<String>,
    pub format: DocumentFormat,
    pub latest_revision_id: RevisionId,
    pub latest_revision_number: u32,
    pub word_count: u32,
    pub locked_at: Option<Timestamp>,
    pub locked_by_user_id: Option<String>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub updated_by_agent_id: Option<AgentId>,
    pub updated_by_user_id: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Document {
    pub const MAX_CHARACTERS: usize = 524_288;

    pub fn owner(&self) -> Owner {
        self.issue_id.map_or(Owner::Company(self.company_id), Owner::Issue)
    }

    pub fn heading(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.key)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocumentRevision {
    pub id: RevisionId,
    pub company_id: CompanyId,
    pub document_id: DocumentId,
    pub issue_id: Option<IssueId>,
    pub key: String,
    pub revision_number: u32,
    pub title: Option<String>,
    pub format: DocumentFormat,
    pub body: String,
    #[serde(skip)]
    pub byte_size: u32,
    pub change_summary: Option<String>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub created_at: Timestamp,
}
