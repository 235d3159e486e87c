use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, BlobId, CompanyId, Decided, IssueId, KeyId, OriginId, ProjectId, Refusal, RunId, Timestamp,
    WorkerId,
};

/// A git object's full name, which is safe to pass to git.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Commit(String);

impl TryFrom<String> for Commit {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name = matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_name.then_some(Self(name)).ok_or("expected the full name of a commit")
    }
}

impl std::ops::Deref for Commit {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Commit {
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self)
    }
}

words! {
    /// How far a task's finished files have come on their way to the project's base.
    pub enum Stage {
        /// Its assignee has finished. Its files are being saved, merged and checked.
        Checking = "checking",
        /// It waits for the board to land it.
        Ready = "ready",
        Landing = "landing",
        PullRequest = "pull_request",
        Landed = "landed",
    }
}

/// A task's branch, as its last worker left it. With the project's repository, `packs` hold all its objects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BranchState {
    /// The project's branch that it grew from, if that has a name.
    pub onto: Option<String>,
    /// What its changes are measured against.
    pub base: Commit,
    /// With a `conflict` it is a draft of the merge, which the next save replaces.
    pub head: Commit,
    pub packs: Vec<BlobId>,
    /// For a plain folder, which has no commits of its own.
    pub snapshot: Option<FolderSnapshot>,
    /// The other tasks' work that is in it.
    pub holds: Vec<Held>,
    pub conflict: Option<Conflict>,
}

impl BranchState {
    /// Its last commit that is no draft.
    pub fn tip(&self) -> &Commit {
        self.conflict.as_ref().map_or(&self.head, |conflict| &conflict.ours)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FolderSnapshot {
    pub commit: Commit,
    pub packs: Vec<BlobId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Held {
    pub issue_id: IssueId,
    /// None for a branch of format 1, which only its worker has.
    pub tip: Option<Commit>,
}

/// A merge that git could not finish.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    /// A task's identifier, or the project's branch.
    pub with: String,
    pub ours: Commit,
    pub theirs: Commit,
    /// Those that are not settled yet.
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u32,
    pub url: String,
    /// What was pushed for it last.
    pub commit: Commit,
    pub pushed_at: Timestamp,
}

/// A task's files in one project.
#[derive(Debug, Clone, PartialEq)]
pub struct Work {
    pub issue_id: IssueId,
    pub project_id: ProjectId,
    pub company_id: CompanyId,
    /// The last agent that had the files. Jobs run in its pool and its sandbox.
    pub author_id: Option<AgentId>,
    pub state: Option<BranchState>,
    /// Whether its head differs from its base.
    pub has_changes: bool,
    /// A run has the files, or died with them.
    pub is_unsaved: bool,
    /// The head that last passed the check.
    pub passed: Option<Commit>,
    /// How often in a row it has gone back to its assignee.
    pub failures: u32,
    /// The commit that it last landed as.
    pub landed: Option<Commit>,
    /// The one that is open.
    pub pull_request: Option<PullRequest>,
    /// Why its last job could not be done.
    pub obstacle: Option<String>,
    pub updated_at: Timestamp,
}

words! {
    pub enum FileStatus {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
        Renamed = "renamed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    pub path: String,
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub additions: u32,
    pub deletions: u32,
    pub binary: bool,
    /// The size of its part of the patch. It is 0 if the patch ends before it.
    pub patch_bytes: u32,
}

/// What a branch changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The first 2,000, in the patch's order.
    pub files: Vec<FileChange>,
    pub files_changed: u32,
    pub additions: u32,
    pub deletions: u32,
}

impl Diff {
    pub const MAX_FILES: usize = 2000;
    pub const MAX_PATCH_BYTES: usize = 32 * 1024 * 1024;

    pub fn lists_every_file(&self) -> bool {
        self.files.len() >= self.files_changed as usize
    }

    /// Each file, with its place in the patch.
    pub fn parts(&self) -> impl Iterator<Item = (&FileChange, std::ops::Range<usize>)> {
        self.files.iter().scan(0, |end, file| {
            let start = *end;
            *end += file.patch_bytes as usize;
            Some((file, start..*end))
        })
    }

    pub fn part_of(&self, path: &str) -> Decided<std::ops::Range<usize>> {
        match self.parts().find(|(file, _)| file.path == path) {
            Some((_, part)) if !part.is_empty() => Ok(part),
            Some(_) => Err(Refusal::invalid(
                "limit_exceeded",
                "Only the first 32 MiB of a patch are kept, and this file is past them. Read it on the task's branch.",
            )),
            None => Err(Refusal::field("path", "is not among the task's changed files. Check its spelling.")),
        }
    }
}

words! {
    pub enum LeftOutReason {
        Secret = "secret",
        TooLarge = "too_large",
        /// It is inside a submodule, or another repository.
        Repository = "repository",
        /// It is a stash, or another branch that the agent made.
        Aside = "aside",
        /// The agent began a merge of its own, and left it unfinished.
        Conflicted = "conflicted",
        Ignored = "ignored",
        Generated = "generated",
    }
}

impl LeftOutReason {
    /// Completes "It is left out because …".
    pub fn words(self) -> &'static str {
        match self {
            Self::Secret => "it holds a secret",
            Self::TooLarge => "it is larger than 10 MiB, and not in Git LFS",
            Self::Repository => "it is a submodule or a repository of its own",
            Self::Aside => "it is not on the task's branch",
            Self::Conflicted => "it holds a conflict",
            Self::Ignored => "git ignores it",
            Self::Generated => "it holds dependencies or caches",
        }
    }

    /// Whether its author probably expected it on the branch.
    pub fn is_surprising(self) -> bool {
        !matches!(self, Self::Ignored | Self::Generated)
    }
}

/// Something in a task's folder that is not on its branch.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    pub path: String,
    pub reason: LeftOutReason,
}

impl LeftOut {
    pub const MAX_BYTES: u64 = 10 * 1024 * 1024;
    pub const MAX_LISTED: usize = 100;
}

/// One run of a project's `checkCommand`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub commit: Commit,
    pub command: String,
    pub passed: bool,
    /// Whether it fails on the base too, without the task's changes.
    pub failed_before: bool,
    /// Its last 32 KiB.
    pub output: String,
    pub seconds: u32,
}

impl Check {
    /// Completes "The check …".
    pub fn verdict(&self) -> &'static str {
        match (self.passed, self.failed_before) {
            (true, _) => "passed",
            (false, false) => "failed",
            (false, true) => "failed, as it did before these changes",
        }
    }

    /// At most so many bytes of its output.
    pub fn last_words(&self, bytes: usize) -> &str {
        self.output[self.output.ceil_char_boundary(self.output.len().saturating_sub(bytes))..].trim_end()
    }
}

/// What people and reviewers are shown of a task's files. It needs no git to read.
#[derive(Debug, Clone, PartialEq)]
pub struct Changes {
    pub issue_id: IssueId,
    pub company_id: CompanyId,
    pub diff: Diff,
    pub patch_id: Option<BlobId>,
    pub left_out: Vec<LeftOut>,
    pub last_check: Option<Check>,
}

words! {
    pub enum JobKind {
        /// Saves what a dead run left, and merges the finished work that the branch lacks.
        Save = "save",
        /// The same, and then the project's check.
        Check = "check",
        Land = "land",
        /// Asks what has become of a pull request.
        Follow = "follow",
    }
}

/// Work on a task's branch that needs a worker, and no agent. A task has at most one.
#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    /// A worker holds it as it does a run. Each attempt has another.
    pub id: RunId,
    pub company_id: CompanyId,
    pub project_id: ProjectId,
    pub issue_id: IssueId,
    pub kind: JobKind,
    pub author_id: Option<AgentId>,
    pub pool: String,
    pub origin_id: OriginId,
    pub worker_id: Option<WorkerId>,
    pub worker_token_id: Option<KeyId>,
    /// Attempts that have lost their worker.
    pub failures: u32,
    pub due_at: Timestamp,
}

/// Bytes of any size, stored in chunks.
#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub id: BlobId,
    pub company_id: CompanyId,
    /// Until a record names it, it may be half written, and is soon forgotten.
    pub is_kept: bool,
    pub created_at: Timestamp,
}

impl Blob {
    /// Of each chunk but the last. As base64, one stays under the 1 MiB that proxies usually take.
    pub const CHUNK_BYTES: usize = 512 * 1024;
    pub const MAX_CHUNKS: u32 = 2048;
}

words! {
    #[derive(Default)]
    pub enum Side {
        #[default]
        New = "new",
        Old = "old",
    }
}

/// The line of a diff that a comment is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub path: String,
    pub line: u32,
    /// `old` for a line that was deleted.
    #[serde(default)]
    pub side: Side,
    /// What the line said, by which it is found after it has moved.
    pub text: Option<String>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let which = if self.side == Side::Old { "deleted line" } else { "line" };
        write!(f, "{}, {which} {}", self.path, self.line)
    }
}
