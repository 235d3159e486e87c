//! Where each record's page is.

use paperclip_core::control::{
    AgentId, ApprovalId, AttachmentId, CommentId, CompanyId, DocumentId, GoalId, Issue, IssueBrief, IssueId,
    KeyId, PolicyId, PriceId, ProjectId, RoutineId, RunId, SecretId, SkillId, TriggerId, WebhookId,
};

pub(crate) trait Linked {
    fn href(&self) -> String;

    /// Something beneath its page.
    fn at(&self, path: &str) -> String {
        self.href() + path
    }
}

macro_rules! linked {
    ($($id:ty => $list:literal),+) => {$(
        impl Linked for $id {
            fn href(&self) -> String {
                format!("/{}/{self}", $list)
            }
        }
    )+};
}

linked!(
    AgentId => "agents",
    ApprovalId => "approvals",
    AttachmentId => "attachments",
    CommentId => "chat-messages",
    CompanyId => "companies",
    DocumentId => "documents",
    GoalId => "goals",
    IssueId => "issues",
    KeyId => "tokens",
    PolicyId => "policies",
    PriceId => "prices",
    ProjectId => "projects",
    RoutineId => "routines",
    RunId => "runs",
    SecretId => "secrets",
    SkillId => "skills",
    TriggerId => "routine-triggers",
    WebhookId => "webhooks"
);

impl Linked for IssueBrief {
    fn href(&self) -> String {
        format!("/issues/{}", self.identifier)
    }
}

impl Linked for Issue {
    fn href(&self) -> String {
        format!("/issues/{}", self.identifier)
    }
}
