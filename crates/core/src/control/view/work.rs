use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    Changes, Check, Commit, Conflict, Diff, FileChange, Issue, IssueId, Landing, LeftOut, PullRequest, Stage,
    Work, Workspace,
};

/// What a task has changed, and how far that has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangesView {
    pub issue_id: IssueId,
    pub branch: Option<String>,
    pub stage: Option<Stage>,
    /// The project's branch that it grew from.
    pub onto: Option<String>,
    pub head: Option<Commit>,
    #[serde(flatten)]
    pub diff: Diff,
    /// As git prints it, without the files in `omitted`.
    pub patch: String,
    /// The files that are binary, or too large to be in `patch`. The download has them.
    pub omitted: Vec<String>,
    /// The latest.
    pub check: Option<Check>,
    /// Whether the files have changed since that.
    pub is_check_outdated: bool,
    pub conflict: Option<Conflict>,
    /// The first 100.
    pub left_out: Vec<LeftOut>,
    pub landed_commit: Option<Commit>,
    pub pull_request: Option<PullRequest>,
    /// Why it could not be landed.
    pub obstacle: Option<String>,
}

impl ChangesView {
    pub const MAX_FILE_BYTES: usize = 512 * 1024;
    pub const MAX_BYTES: usize = 2 * 1024 * 1024;

    /// It has no patch yet.
    pub fn new(issue: &Issue, work: Option<Work>, changes: Option<Changes>) -> Self {
        let (diff, left_out, check) =
            changes.map(|changes| (changes.diff, changes.left_out, changes.last_check)).unwrap_or_default();
        let (state, landed_commit, pull_request, obstacle) =
            work.map(|work| (work.state, work.landed, work.pull_request, work.obstacle)).unwrap_or_default();
        let head = state.as_ref().map(|state| state.head.clone());
        // Landing adds a commit that changes no file.
        let is_sent = matches!(issue.stage, Some(Stage::Landed | Stage::PullRequest));
        Self {
            issue_id: issue.id,
            branch: issue.branch.clone(),
            stage: issue.stage,
            onto: state.as_ref().and_then(|state| state.onto.clone()),
            is_check_outdated: !is_sent
                && check.as_ref().is_some_and(|check| Some(&check.commit) != head.as_ref()),
            head,
            diff,
            patch: String::new(),
            omitted: Vec::new(),
            check,
            conflict: state.and_then(|state| state.conflict),
            left_out,
            landed_commit,
            pull_request,
            obstacle,
        }
    }

    /// The parts of the stored patch that belong in `patch`. It names the others as omitted.
    pub fn choose_parts(&mut self) -> Vec<Range<usize>> {
        let (mut parts, mut room) = (Vec::new(), Self::MAX_BYTES);
        for (file, part) in self.diff.parts() {
            if file.binary || part.is_empty() || part.len() > room.min(Self::MAX_FILE_BYTES) {
                self.omitted.push(file.path.clone());
            } else {
                room -= part.len();
                parts.push(part);
            }
        }
        parts
    }

    /// Each file, with its part of `patch` unless it is omitted.
    pub fn patches(&self) -> impl Iterator<Item = (&FileChange, Option<&str>)> {
        let (mut parts, mut omitted) =
            (split_patch(self.patch.as_bytes()).into_iter(), self.omitted.iter().peekable());
        self.diff.files.iter().map(move |file| match omitted.next_if_eq(&&file.path) {
            Some(_) => (file, None),
            None => (file, parts.next().and_then(|part| self.patch.get(part))),
        })
    }
}

/// Where each file's part of a patch is. Git gives a file that changes its type two, under the same heading.
pub fn split_patch(patch: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut heading, mut at) = (Vec::<Range<usize>>::new(), &[][..], 0);
    for line in patch.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b"diff --git ") && line != heading {
            heading = line;
            parts.push(at..at);
        }
        at += line.len();
        if let Some(part) = parts.last_mut() {
            part.end = at;
        }
    }
    parts
}

/// What anybody in the company may know of a project's workspace.
#[derive(Debug, Clone, PartialEq)]
pub struct ProjectTerms {
    pub check_command: Option<String>,
    pub landing: Landing,
}

impl From<&Workspace> for ProjectTerms {
    fn from(workspace: &Workspace) -> Self {
        Self { check_command: workspace.check_command.clone(), landing: workspace.landing() }
    }
}
