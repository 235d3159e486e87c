use paperclip_core::control::deliverables::{
    Collected, Destination, DocumentFacts, DocumentFields, ProductFields, Upload,
};
use paperclip_core::control::view::DocumentView;
use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{
    AgentCaller, Attachment, AttachmentId, Blob, BlobId, CommentId, CompanyId, Document, DocumentId, IssueId,
    Owner, Permissions, ProductId, Reference, Refusal, RevisionId, Turn, WorkProduct, deliverables,
};

use crate::{Page, Reader, Result, Writer};

impl Reader<'_> {
    pub(super) fn destination(&mut self, owner: Owner) -> Result<Destination> {
        Ok(match owner {
            Owner::Company(id) => Destination::Company(self.visible_company(id)?.id),
            Owner::Goal(id) => {
                let goal = self.goal(id)?;
                Destination::Goal { ceo: self.db.ceo(goal.company_id)?, goal }
            }
            Owner::Issue(id) => {
                let issue = self.issue_record(&Reference::Id(id))?;
                let staff = self.db.staff(issue.company_id, [issue.assignee_agent_id])?;
                Destination::Task(self.db.standing(issue)?, staff)
            }
        })
    }

    /// Whether a file of this size would be taken. Returns the company whose blob it is to be.
    pub fn check_upload(&mut self, owner: Owner, bytes: u64) -> Result<CompanyId> {
        let company = self.company_of(owner).and_then(|id| self.visible_company(id))?;
        let (to, stored) = (self.destination(owner)?, self.db.stored_bytes(company.id)?);
        deliverables::check_upload(&self.actor, &company, &to, stored, bytes)?;
        Ok(company.id)
    }

    fn document_facts(&mut self, company: CompanyId, owner: Owner) -> Result<DocumentFacts> {
        Ok(DocumentFacts {
            destination: self.destination(owner)?,
            siblings: self.db.documents(company, &owner.into(), Page::ALL)?,
            stored_bytes: self.db.stored_bytes(company)?,
        })
    }
}

impl Writer<'_> {
    fn turn_at(&mut self, owner: Owner) -> Result<Turn> {
        let company = self.company_of(owner)?;
        self.turn(company)
    }

    pub fn attach(&mut self, owner: Owner, upload: Upload) -> Result<Attachment> {
        let (mut turn, cleaned) = (self.turn_at(owner)?, self.concealed(upload.clone())?);
        let (company, upload) =
            (turn.company.id, Upload { has_secret: cleaned.text != upload.text, ..cleaned });
        let id = self.once(&mut turn, |writer, turn| {
            let (to, siblings) =
                (writer.destination(owner)?, writer.db.attachments(company, &owner.into(), Page::ALL)?);
            Ok(deliverables::attach(turn, &to, &siblings, writer.db.stored_bytes(company)?, upload)?)
        })?;
        self.attachment(id)
    }

    /// The same for a text that is at hand, and that has no secrets afterwards.
    pub fn attach_text(&mut self, owner: Owner, name: String, text: String) -> Result<Attachment> {
        let (company, blob) = (self.check_upload(owner, text.len() as u64)?, BlobId(self.time.new_id()));
        let blank = Upload { text: Some(text), ..Upload::new(blob, name) };
        let mut upload = self.concealed(blank)?;
        let text = upload.text.get_or_insert_default();
        for (bytes, number) in text.as_bytes().chunks(Blob::CHUNK_BYTES).zip(0..) {
            self.put_upload_chunk(company, blob, number, bytes.to_vec())?;
        }
        (upload.byte_size, upload.sha256) =
            (text.len().try_into().unwrap_or(u32::MAX), crate::tokens::hash(text));
        upload.is_text_whole = text.len() <= Attachment::MAX_TEXT_BYTES;
        text.truncate(text.floor_char_boundary(Attachment::MAX_TEXT_BYTES));
        self.attach(owner, upload)
    }

    /// Has the calling run's worker attach a file of its folder, as the run ends.
    pub fn attach_later(&mut self, issue: IssueId, path: &str) -> Result<()> {
        let mut turn = self.turn_at(Owner::Issue(issue))?;
        deliverables::attach_later(&mut turn, &self.destination(Owner::Issue(issue))?, path)?;
        self.db.apply(&mut turn)
    }

    /// A worker's word on what a run has made.
    pub fn collect(&mut self, named: RunRef, collected: Collected) -> Result<()> {
        let company = self.holding(named)?.company;
        let mut turn = self.turn(company)?;
        let run = self.holding(named).and_then(|_| self.held_run(named))?;
        let Some(issue) = run.subject.issue().map(|id| self.db.issue(id)).transpose()?.flatten() else {
            return Ok(());
        };
        let siblings = self.db.attachments(company, &Owner::Issue(issue.id).into(), Page::ALL)?;
        let agent = AgentCaller {
            id: run.agent_id,
            company_id: company,
            permissions: Permissions::default(),
            run: Some(run),
        };
        deliverables::collect(
            &mut turn,
            agent,
            &issue,
            &siblings,
            self.db.stored_bytes(company)?,
            collected,
        )?;
        self.db.apply(&mut turn)
    }

    /// It first applies what the turn has decided, which may have made the `owner`.
    pub(super) fn move_attachments(
        &mut self,
        turn: &mut Turn,
        named: Option<Vec<AttachmentId>>,
        owner: Owner,
        comment: Option<CommentId>,
    ) -> Result<()> {
        let Some(named) = named.filter(|named| !named.is_empty()) else { return Ok(()) };
        self.db.apply(turn)?;
        let found =
            named.iter().take(Page::DEFAULT as usize).filter_map(|&id| self.db.attachment(id).transpose());
        let found = found.collect::<Result<_>>()?;
        deliverables::move_attachments(turn, &named, found, &self.destination(owner)?, comment)?;
        self.db.apply(turn)
    }

    /// Puts an attachment of a task with one of that task's comments.
    pub fn attach_to_comment(&mut self, file: &Attachment, comment: CommentId) -> Result<Attachment> {
        let mut turn = self.turn(file.company_id)?;
        let own = self
            .db
            .comment(comment)?
            .filter(|comment| comment.issue_id.is_some() && comment.issue_id == file.issue_id);
        own.ok_or_else(|| Refusal::unknown("issueCommentId", "comment on this task"))?;
        self.move_attachments(&mut turn, Some(vec![file.id]), file.owner(), Some(comment))?;
        self.attachment(file.id)
    }

    pub fn delete_attachment(&mut self, id: AttachmentId) -> Result<Attachment> {
        let (mut turn, file) = self.turn_on(|reader| reader.attachment(id))?;
        deliverables::delete_attachment(&mut turn, &self.destination(file.owner())?, &file)?;
        self.db.apply(&mut turn).map(|()| file)
    }

    pub fn write_document(
        &mut self,
        owner: Owner,
        key: &str,
        fields: DocumentFields,
    ) -> Result<DocumentView> {
        let (fields, mut turn) = (self.concealed(fields)?, self.turn_at(owner)?);
        let id = self.once(&mut turn, |writer, turn| {
            Ok(deliverables::write_document(
                turn,
                &writer.document_facts(turn.company.id, owner)?,
                key,
                fields,
            )?)
        })?;
        self.document(id)
    }

    pub fn restore_revision(&mut self, id: DocumentId, revision: RevisionId) -> Result<DocumentView> {
        let (mut turn, document) = self.turn_on(|reader| reader.document_record(id))?;
        let facts = self.document_facts(document.company_id, document.owner())?;
        deliverables::restore(&mut turn, &facts, &document, self.db.revision(revision)?)?;
        self.db.apply(&mut turn)?;
        self.document(id)
    }

    pub fn lock_document(&mut self, id: DocumentId, is_locked: bool) -> Result<DocumentView> {
        let (mut turn, document) = self.turn_on(|reader| reader.document_record(id))?;
        deliverables::lock(&mut turn, document, is_locked)?;
        self.db.apply(&mut turn)?;
        self.document(id)
    }

    pub fn delete_document(&mut self, id: DocumentId) -> Result<Document> {
        let (mut turn, document) = self.turn_on(|reader| reader.document_record(id))?;
        deliverables::delete_document(&mut turn, &document)?;
        self.db.apply(&mut turn).map(|()| document)
    }

    fn products_on(&mut self, company: CompanyId, issue: IssueId) -> Result<(Destination, Vec<WorkProduct>)> {
        let owner = Owner::Issue(issue);
        Ok((self.destination(owner)?, self.db.work_products(company, &owner.into(), Page::ALL)?))
    }

    pub fn create_work_product(
        &mut self,
        issue: &Reference<IssueId>,
        fields: ProductFields,
    ) -> Result<WorkProduct> {
        let fields = self.concealed(fields)?;
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        let id = self.once(&mut turn, |writer, turn| {
            let (to, siblings) = writer.products_on(issue.company_id, issue.id)?;
            Ok(deliverables::create_product(turn, &issue, &to, &siblings, fields)?)
        })?;
        self.visible(|db| db.work_product(id))
    }

    pub fn update_work_product(&mut self, id: ProductId, fields: ProductFields) -> Result<WorkProduct> {
        let fields = self.concealed(fields)?;
        let (mut turn, product) = self.turn_on(|reader| reader.visible(|db| db.work_product(id)))?;
        let (on, siblings) = self.products_on(product.company_id, product.issue_id)?;
        deliverables::update_product(&mut turn, &on, &siblings, product, fields)?;
        self.db.apply(&mut turn)?;
        self.visible(|db| db.work_product(id))
    }

    pub fn delete_work_product(&mut self, id: ProductId) -> Result<WorkProduct> {
        let (mut turn, product) = self.turn_on(|reader| reader.visible(|db| db.work_product(id)))?;
        deliverables::delete_product(
            &mut turn,
            &self.destination(Owner::Issue(product.issue_id))?,
            &product,
        )?;
        self.db.apply(&mut turn).map(|()| product)
    }
}
