//! A project's terms and a task's changes, as a model reads them.

use askama::Template;
use paperclip_core::control::view::{ChangesView, ProjectTerms};
use paperclip_core::control::{FileChange, IssueId, Landing, Project, Reference};
use paperclip_store::{Reader, Result};

use crate::shown::render;
use crate::text::{Few, Shown};

const MAX_LISTED: usize = 30;

#[derive(Template)]
#[template(path = "project.md")]
struct Terms {
    project: Project,
    terms: Option<ProjectTerms>,
}

pub(crate) fn project(reader: &mut Reader, project: Project) -> Result<String> {
    render(&Terms { terms: reader.project_terms(project.id)?, project })
}

#[derive(Template)]
#[template(path = "changes.md")]
pub(crate) struct Work {
    changes: ChangesView,
    files: Few<String>,
    conflicts: Few<String>,
    left_out: Few<String>,
    /// Whether the reader has the task's folder.
    can_edit: bool,
    with_patch: bool,
    /// For the patch, in characters.
    room: usize,
}

impl Work {
    /// None if the task has never had files.
    pub(crate) fn outline(reader: &mut Reader, task: IssueId, can_edit: bool) -> Result<Option<Self>> {
        Ok(Self::new(reader.outline_of_changes(&Reference::Id(task))?).map(|work| Self { can_edit, ..work }))
    }

    pub(crate) fn with_patch(reader: &mut Reader, task: IssueId, room: usize) -> Result<Option<Self>> {
        Ok(Self::new(reader.changes(&Reference::Id(task))?).map(|work| Self {
            with_patch: true,
            room,
            ..work
        }))
    }

    fn new(changes: ChangesView) -> Option<Self> {
        changes.head.as_ref()?;
        let file = |file: &FileChange| {
            format!("{} ({}, +{} -{})", file.path.quoted(), file.status, file.additions, file.deletions)
        };
        let items: Vec<_> = changes.diff.files.iter().take(MAX_LISTED).map(file).collect();
        let files = Few { more: (changes.diff.files_changed as usize).saturating_sub(items.len()), items };
        let conflicts = changes.conflict.iter().flat_map(|conflict| &conflict.paths);
        let conflicts = Few::of(conflicts.collect(), MAX_LISTED).map(|path| path.quoted());
        let surprising = changes.left_out.iter().filter(|entry| entry.reason.is_surprising());
        let left_out = Few::of(surprising.collect(), MAX_LISTED)
            .map(|entry| format!("{}: {}", entry.path.quoted(), entry.reason.words()));
        Some(Self { changes, files, conflicts, left_out, can_edit: false, with_patch: false, room: 0 })
    }

    /// Whether it says more than that nothing has happened.
    pub(crate) fn is_news(&self) -> bool {
        !(self.files.items.is_empty() && self.conflicts.items.is_empty() && self.left_out.items.is_empty())
    }
}
