use paperclip_core::control::view::{ChangesView, ProjectTerms};
use paperclip_core::control::{BlobId, CompanyId, Diff, IssueId, ProjectId, Reference, projects};

use crate::{Reader, Result};

impl Reader<'_> {
    /// With an empty patch.
    pub fn outline_of_changes(&mut self, issue: &Reference<IssueId>) -> Result<ChangesView> {
        Ok(self.stored_changes(issue)?.0)
    }

    pub fn changes(&mut self, issue: &Reference<IssueId>) -> Result<ChangesView> {
        let (mut view, patch) = self.stored_changes(issue)?;
        let parts = view.choose_parts();
        let bytes = patch.map(|patch| self.db.read_parts(patch, &parts)).transpose()?;
        view.patch = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
        Ok(view)
    }

    /// As `git apply` takes it: that of one file, or the whole.
    pub fn patch(&mut self, issue: &Reference<IssueId>, path: Option<&str>) -> Result<Vec<u8>> {
        let (view, patch) = self.stored_changes(issue)?;
        let part = match path {
            Some(path) => view.diff.part_of(path)?,
            None => 0..Diff::MAX_PATCH_BYTES,
        };
        patch.map_or(Ok(Vec::new()), |patch| self.db.read_parts(patch, &[part]))
    }

    fn stored_changes(&mut self, issue: &Reference<IssueId>) -> Result<(ChangesView, Option<BlobId>)> {
        let issue = self.issue_record(issue)?;
        let (work, changes) =
            self.db.at_once(|db| Ok((db.latest_work_of(issue.id)?, db.changes(issue.id)?)))?;
        let patch = changes.as_ref().and_then(|changes| changes.patch_id);
        Ok((ChangesView::new(&issue, work, changes), patch))
    }

    /// None if it has no workspace.
    pub fn project_terms(&mut self, id: ProjectId) -> Result<Option<ProjectTerms>> {
        Ok(self.visible(|db| db.project(id))?.workspace.as_ref().map(ProjectTerms::from))
    }

    /// The company's one open project, if it has just one.
    pub fn only_project(&mut self, company: CompanyId) -> Result<Option<ProjectId>> {
        self.actor.check_sees(company)?;
        Ok(projects::only(&self.db.projects(company)?).map(|project| project.id))
    }
}
