use paperclip_core::control::deliverables::Paths;
use paperclip_core::control::view::{Deliverables, DocumentView, FinishedTask, GoalOutcome};
use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{
    Attachment, AttachmentId, CompanyId, Document, DocumentId, DocumentRevision, GoalId, IssueId, Owner,
    Reference, Refusal, Run, WorkProduct, deliverables,
};
use paperclip_protocol::Handout;

use crate::queries::Reach;
use crate::{Page, Reader, Result};

/// Of each kind, from each place that a run draws on.
const PER_REACH: u32 = 100;
/// Of one run's attachments on its worker's disk.
const MAX_HANDED_OUT: u64 = 1 << 30;

/// What one file of an archive holds.
pub enum Packed {
    Text(String),
    /// The same as the next two, loaded only when its turn comes.
    Result(IssueId),
    Document(DocumentId),
    Patch(IssueId),
    Attachment(Box<Attachment>),
}

impl Reader<'_> {
    pub fn company_of(&mut self, owner: Owner) -> Result<CompanyId> {
        Ok(match owner {
            Owner::Company(id) => self.visible_company(id)?.id,
            Owner::Goal(id) => self.goal(id)?.company_id,
            Owner::Issue(id) => self.issue_record(&Reference::Id(id))?.company_id,
        })
    }

    pub fn task_as_owner(&mut self, issue: &Reference<IssueId>) -> Result<Owner> {
        Ok(Owner::Issue(self.issue_record(issue)?.id))
    }

    pub fn attachment(&mut self, id: AttachmentId) -> Result<Attachment> {
        self.visible(|db| db.attachment(id))
    }

    pub fn attachment_text(&mut self, id: AttachmentId) -> Result<Option<String>> {
        self.attachment(id)?;
        self.db.attachment_text(id)
    }

    /// Newest first, as are the next three.
    pub fn attachments(&mut self, owner: Owner, page: Page) -> Result<Vec<Attachment>> {
        let company = self.company_of(owner)?;
        self.db.attachments(company, &owner.into(), page)
    }

    pub fn documents(&mut self, owner: Owner, page: Page) -> Result<Vec<Document>> {
        let company = self.company_of(owner)?;
        self.db.documents(company, &owner.into(), page)
    }

    pub fn work_products(&mut self, owner: Owner, page: Page) -> Result<Vec<WorkProduct>> {
        let company = self.company_of(owner)?;
        self.db.work_products(company, &owner.into(), page)
    }

    pub fn revisions(&mut self, id: DocumentId, page: Page) -> Result<Vec<DocumentRevision>> {
        self.document_record(id)?;
        self.db.revisions(id, u32::MAX, page)
    }

    pub fn revision(&mut self, id: DocumentId, number: u32) -> Result<DocumentRevision> {
        self.document_record(id)?;
        let found = self.db.revisions(id, number, Page::first(1))?.pop();
        Ok(found
            .filter(|revision| revision.revision_number == number)
            .ok_or_else(|| Refusal::not_found("revision"))?)
    }

    pub fn document_record(&mut self, id: DocumentId) -> Result<Document> {
        self.visible(|db| db.document(id))
    }

    pub fn document(&mut self, id: DocumentId) -> Result<DocumentView> {
        let document = self.document_record(id)?;
        let body =
            self.db.revision(document.latest_revision_id)?.map(|latest| latest.body).unwrap_or_default();
        Ok(DocumentView { document, body })
    }

    pub fn find_document(&mut self, owner: Owner, key: &str) -> Result<Option<Document>> {
        let company = self.company_of(owner)?;
        self.db.document_keyed(company, owner, &deliverables::document_key(key)?)
    }

    pub fn document_id(&mut self, owner: Owner, key: &str) -> Result<DocumentId> {
        Ok(self.find_document(owner, key)?.ok_or_else(|| Refusal::not_found("document"))?.id)
    }

    /// What is on the owner itself.
    pub fn deliverables(&mut self, owner: Owner) -> Result<Deliverables> {
        let company = self.company_of(owner)?;
        self.db.deliverables(company, &[owner.into()], Page::first(Page::DEFAULT))
    }

    /// What is on a task, and on those beneath it.
    pub fn deliverables_from(&mut self, issue: IssueId) -> Result<Deliverables> {
        let company = self.company_of(Owner::Issue(issue))?;
        self.db.deliverables(
            company,
            &[Owner::Issue(issue).into(), Reach::Beneath(issue)],
            Page::first(PER_REACH),
        )
    }

    /// In bytes.
    pub fn storage_used(&mut self, company: CompanyId) -> Result<u64> {
        self.visible_company(company)?;
        self.db.stored_bytes(company)
    }

    /// All that the calling agent's run is given, the nearest first.
    pub fn deliverables_at_hand(&mut self) -> Result<Deliverables> {
        let (company, run) = (self.actor.require_agent()?.company_id, self.actor.run().cloned());
        let request =
            run.as_ref().and_then(Run::approval_id).map(|id| self.db.approval(id)).transpose()?.flatten();
        let task = run
            .as_ref()
            .and_then(|run| run.subject.issue())
            .or(request.as_ref().and_then(|request| request.issue_id));
        let task = task.map(|id| self.db.issue(id)).transpose()?.flatten();
        let goal = run.and_then(|run| run.goal_id).or(request.and_then(|request| request.goal_id));
        let goal = task.as_ref().and_then(|task| task.goal_id).or(goal);
        let mut reaches = Vec::new();
        if let Some(task) = &task {
            let related = [self.db.issue_line(task.id)?, self.db.blockers(task.id)?].concat();
            let others = related.iter().map(|other| other.id).filter(|&other| other != task.id).collect();
            reaches.extend([Owner::Issue(task.id).into(), Reach::Beneath(task.id), Reach::Issues(others)]);
        }
        if let Some(goal) = goal {
            reaches.push(Reach::Goals(self.db.goal_line(goal)?.iter().map(|goal| goal.id).collect()));
            reaches.extend(task.is_none().then_some(Reach::Under(goal)));
        }
        reaches.push(Reach::Company);
        let (mut all, mut seen) = (
            self.db.deliverables(company, &reaches, Page::first(PER_REACH))?,
            std::collections::HashSet::new(),
        );
        all.attachments.retain(|file| seen.insert(file.id.0));
        all.documents.retain(|document| seen.insert(document.id.0));
        Ok(all)
    }

    /// The attachments that the calling run is to find on disk.
    pub fn handouts(&mut self) -> Result<Vec<Handout>> {
        let (at_hand, mut room) = (self.deliverables_at_hand()?, MAX_HANDED_OUT);
        let files = at_hand.files(&mut Paths::default()).into_iter();
        let fitting = files.filter(|(_, file)| {
            room.checked_sub(file.byte_size.into()).inspect(|&left| room = left).is_some()
        });
        Ok(fitting
            .map(|(path, file)| Handout { path, blob: file.blob_id, byte_size: file.byte_size })
            .collect())
    }

    /// What a run's agent has asked its worker to attach.
    pub fn attach_paths(&mut self, run: RunRef) -> Result<Vec<String>> {
        Ok(self.held_run(run)?.attach_paths.unwrap_or_default())
    }

    /// With the `latest` of each kind.
    pub fn outcome(&mut self, id: GoalId, latest: Page) -> Result<GoalOutcome> {
        let goal = self.goal(id)?;
        let mut made = self.db.deliverables(goal.company_id, &[Reach::Under(id)], latest)?;
        made.attachments.retain(|file| file.created_by_agent_id.is_some());
        let mut tasks = Vec::new();
        for issue in self.db.finished_under(id, latest)?.into_iter().rev() {
            let diff = self.db.changes(issue.id)?.map(|changes| changes.diff).unwrap_or_default();
            tasks.push(FinishedTask {
                issue,
                files_changed: diff.files_changed,
                additions: diff.additions,
                deletions: diff.deletions,
            });
        }
        Ok(GoalOutcome { goal, tasks, made })
    }

    /// A goal's title, and each file of its outcome's archive.
    pub fn outcome_files(&mut self, id: GoalId) -> Result<(String, Vec<(String, Packed)>)> {
        let (GoalOutcome { goal, tasks, made }, mut paths) = (self.outcome(id, Page::ALL)?, Paths::default());
        let mut summary = format!("# {}\n\n{}\n", goal.title, goal.summary.unwrap_or_default());
        for WorkProduct { title, url, summary: about, .. } in &made.work_products {
            summary += &format!(
                "\n- {title} {} {}",
                url.as_deref().unwrap_or_default(),
                about.as_deref().unwrap_or_default()
            );
        }
        let mut files = vec![("summary.md".to_owned(), Packed::Text(summary))];
        files.extend(
            made.files(&mut paths)
                .into_iter()
                .map(|(path, file)| (path, Packed::Attachment(file.clone().into()))),
        );
        for document in &made.documents {
            let path = paths.take(made.folder_of(document.owner()), &format!("{}.md", document.key));
            files.push((path, Packed::Document(document.id)));
        }
        for FinishedTask { issue, files_changed, .. } in tasks {
            if issue.result.is_some() {
                files.push((paths.take(&issue.identifier, "result.md"), Packed::Result(issue.id)));
            }
            if files_changed > 0 {
                files.push((paths.take(&issue.identifier, "changes.patch"), Packed::Patch(issue.id)));
            }
        }
        Ok((goal.title, files))
    }
}
