use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::deliverables::Paths;
use crate::control::{
    Attachment, BlobId, Document, Goal, Issue, IssueBrief, IssueId, Owner, WorkProduct, prose,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttachmentView {
    #[serde(flatten)]
    pub attachment: Attachment,
    /// Always `database`.
    pub provider: String,
    /// The same as `assetId`.
    pub object_key: BlobId,
    pub content_path: String,
    /// The same as `contentPath`.
    pub open_path: String,
    pub download_path: String,
}

impl From<Attachment> for AttachmentView {
    fn from(attachment: Attachment) -> Self {
        let content_path = format!("/api/attachments/{}/content", attachment.id);
        Self {
            provider: "database".to_owned(),
            object_key: attachment.blob_id,
            open_path: content_path.clone(),
            download_path: format!("{content_path}?download=1"),
            content_path,
            attachment,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DocumentView {
    #[serde(flatten)]
    pub document: Document,
    pub body: String,
}

/// Each list is oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deliverables {
    pub documents: Vec<Document>,
    pub attachments: Vec<Attachment>,
    pub work_products: Vec<WorkProduct>,
    /// The tasks that these are on.
    pub issues: Vec<IssueBrief>,
}

impl Deliverables {
    pub fn len(&self) -> usize {
        self.documents.len() + self.attachments.len() + self.work_products.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn issue(&self, id: Option<IssueId>) -> Option<&IssueBrief> {
        self.issues.iter().find(|issue| Some(issue.id) == id)
    }

    /// What a model and an archive call an owner: `company`, `goal`, or a task's identifier.
    pub fn folder_of(&self, owner: Owner) -> &str {
        match owner {
            Owner::Company(_) => "company",
            Owner::Goal(_) => "goal",
            Owner::Issue(id) => self.issue(Some(id)).map_or("task", |issue| &issue.identifier),
        }
    }

    /// Each attachment, with a path that no other has.
    pub fn files(&self, paths: &mut Paths) -> Vec<(String, &Attachment)> {
        self.attachments
            .iter()
            .map(|file| (paths.take(self.folder_of(file.owner()), &file.name), file))
            .collect()
    }

    /// The words in all that agents have added. None if a file's could not be counted.
    pub fn agents_words(&self) -> Option<u32> {
        let documents = self.documents.iter().filter(|document| document.updated_by_agent_id.is_some());
        let files = self.attachments.iter().filter(|file| file.created_by_agent_id.is_some());
        let products = self.work_products.iter().filter(|product| product.created_by_agent_id.is_some());
        let summaries = products.filter_map(|product| product.summary.as_deref());
        documents
            .map(|document| Some(document.word_count))
            .chain(files.map(|file| file.word_count))
            .chain(summaries.map(|summary| prose::word_count(summary).try_into().ok()))
            .try_fold(0_u32, |sum, words| Some(sum.saturating_add(words?)))
    }
}

/// A finished top-level task, with what it has changed in its project's files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FinishedTask {
    pub issue: Issue,
    pub files_changed: u32,
    pub additions: u32,
    pub deletions: u32,
}

/// What has come of a goal so far, with the goals beneath it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GoalOutcome {
    pub goal: Goal,
    /// Oldest first.
    pub tasks: Vec<FinishedTask>,
    /// The documents and work products of its tasks, and the files that agents have attached.
    pub made: Deliverables,
}

impl GoalOutcome {
    pub fn is_empty(&self) -> bool {
        self.goal.summary.is_none() && self.tasks.is_empty() && self.made.is_empty()
    }
}
