use diesel::sql_types::BigInt;
use paperclip_core::control::view::Deliverables;

use super::goals::SUBGOALS;
use super::issues::CHILDREN;
use super::prelude::*;

/// Which of a company's deliverables.
#[derive(Debug, Clone)]
pub(crate) enum Reach {
    /// Those on no task and no goal.
    Company,
    Goals(Vec<GoalId>),
    Issues(Vec<IssueId>),
    /// On the tasks beneath this one.
    Beneath(IssueId),
    /// On the tasks of this goal and of those beneath it, and what agents have put on those goals.
    Under(GoalId),
    /// What agents have made or changed since then.
    MadeSince(Timestamp),
}

impl From<Owner> for Reach {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Company(_) => Self::Company,
            Owner::Goal(goal) => Self::Goals(vec![goal]),
            Owner::Issue(issue) => Self::Issues(vec![issue]),
        }
    }
}

/// As SQL: `start`, and all that is reached from it.
fn walk(table: &str, start: Uuid, step: &str) -> String {
    format!(
        "(WITH RECURSIVE walk(id) AS (SELECT id FROM {table} WHERE id = '{start}' UNION {step}) SELECT id FROM walk)"
    )
}

impl Db {
    /// The condition for one of the three tables.
    fn within(&self, company: CompanyId, reach: &Reach, table: &str) -> diesel::expression::SqlLiteral<Bool> {
        // Only attachments belong to goals. PostgreSQL needs its null to have the type of an id.
        let goal = if table == "attachments" { "attachments.goal_id" } else { "NULLIF(issue_id, issue_id)" };
        let author = if table == "documents" { "updated_by_agent_id" } else { "created_by_agent_id" };
        let condition = match reach {
            Reach::Company => format!("issue_id IS NULL AND {goal} IS NULL"),
            Reach::Goals(goals) => format!("issue_id IS NULL AND {goal} IN {}", listed(goals)),
            Reach::Issues(issues) => format!("issue_id IN {}", listed(issues)),
            Reach::Beneath(top) => {
                format!("issue_id <> '{top}' AND issue_id IN {}", walk("issues", top.0, CHILDREN))
            }
            Reach::Under(top) => format!(
                "COALESCE((SELECT goal_id FROM issues WHERE issues.id = issue_id), CASE WHEN {author} IS NOT NULL THEN {goal} END) IN {}",
                walk("goals", top.0, SUBGOALS)
            ),
            Reach::MadeSince(since) => {
                format!("{author} IS NOT NULL AND updated_at > {}", self.literal(*since))
            }
        };
        sql(&format!("company_id = '{company}' AND {condition}"))
    }

    /// Newest first, as are the next two.
    pub(crate) fn attachments(
        &mut self,
        company: CompanyId,
        reach: &Reach,
        page: Page,
    ) -> Result<Vec<Attachment>> {
        let found =
            attachments::table.filter(self.within(company, reach, "attachments")).select(Attachment::COLUMNS);
        self.all_uncached(found.order(attachments::id.desc()).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn documents(
        &mut self,
        company: CompanyId,
        reach: &Reach,
        page: Page,
    ) -> Result<Vec<Document>> {
        if matches!(reach, Reach::Goals(_)) {
            return Ok(Vec::new());
        }
        let found =
            documents::table.filter(self.within(company, reach, "documents")).select(Document::COLUMNS);
        self.all_uncached(found.order(documents::updated_at.desc()).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn work_products(
        &mut self,
        company: CompanyId,
        reach: &Reach,
        page: Page,
    ) -> Result<Vec<WorkProduct>> {
        if matches!(reach, Reach::Company | Reach::Goals(_)) {
            return Ok(Vec::new());
        }
        let found = work_products::table
            .filter(self.within(company, reach, "work_products"))
            .select(WorkProduct::COLUMNS);
        self.all_uncached(found.order(work_products::id.desc()).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn count_deliverables(&mut self, company: CompanyId, reach: &Reach) -> Result<u32> {
        let counts: [Vec<u32>; 3] = [
            self.all_uncached(attachments::table.filter(self.within(company, reach, "attachments")).count())?,
            self.all_uncached(documents::table.filter(self.within(company, reach, "documents")).count())?,
            self.all_uncached(
                work_products::table.filter(self.within(company, reach, "work_products")).count(),
            )?,
        ];
        Ok(counts.iter().flatten().sum())
    }

    /// The `latest` of each kind within each reach.
    pub(crate) fn deliverables(
        &mut self,
        company: CompanyId,
        reaches: &[Reach],
        latest: Page,
    ) -> Result<Deliverables> {
        let mut all = Deliverables::default();
        for reach in reaches {
            all.documents.extend(self.documents(company, reach, latest)?.into_iter().rev());
            all.attachments.extend(self.attachments(company, reach, latest)?.into_iter().rev());
            all.work_products.extend(self.work_products(company, reach, latest)?.into_iter().rev());
        }
        let documents = all.documents.iter().filter_map(|document| document.issue_id);
        let files = all.attachments.iter().filter_map(|file| file.issue_id);
        let tasks: std::collections::BTreeSet<_> =
            documents.chain(files).chain(all.work_products.iter().map(|product| product.issue_id)).collect();
        Ok(Deliverables { issues: self.issue_briefs(&Vec::from_iter(tasks))?, ..all })
    }

    pub(crate) fn attachment(&mut self, id: AttachmentId) -> Result<Option<Attachment>> {
        self.first(attachments::table.find(id.raw()).select(Attachment::COLUMNS))
    }

    pub(crate) fn attachment_text(&mut self, id: AttachmentId) -> Result<Option<String>> {
        self.first(attachment_texts::table.find(id.raw()).select(attachment_texts::text))
    }

    pub(crate) fn has_attachments(&mut self, company: CompanyId) -> Result<bool> {
        let own = attachments::table.filter(attachments::company_id.eq(company.raw()));
        Ok(self.first::<CompanyId, _>(own.select(attachments::company_id))?.is_some())
    }

    pub(crate) fn stored_bytes(&mut self, company: CompanyId) -> Result<u64> {
        let sum = || sql::<BigInt>("CAST(COALESCE(SUM(byte_size), 0) AS BIGINT)");
        let (files, revisions): (Option<Amount>, Option<Amount>) = self.at_once(|db| {
            let files = attachments::table.filter(attachments::company_id.eq(company.raw()));
            let revisions =
                document_revisions::table.filter(document_revisions::company_id.eq(company.raw()));
            Ok((db.first(files.select(sum()))?, db.first(revisions.select(sum()))?))
        })?;
        Ok(files.unwrap_or_default().0 + revisions.unwrap_or_default().0)
    }

    /// Its bytes are pruned later, a few chunks at a time.
    pub(crate) fn delete_attachment(&mut self, file: &Attachment) -> Result<()> {
        self.release_blob(file.blob_id)?;
        self.unindex(file.id.0)?;
        self.execute(delete(attachments::table.find(file.id.raw())))
    }

    pub(crate) fn delete_attachments_of(&mut self, company: CompanyId, owner: Owner) -> Result<()> {
        self.attachments(company, &owner.into(), Page::ALL)?
            .iter()
            .try_for_each(|file| self.delete_attachment(file))
    }

    pub(crate) fn document(&mut self, id: DocumentId) -> Result<Option<Document>> {
        self.first(documents::table.find(id.raw()).select(Document::COLUMNS))
    }

    pub(crate) fn document_keyed(
        &mut self,
        company: CompanyId,
        owner: Owner,
        key: &str,
    ) -> Result<Option<Document>> {
        let keyed = documents::table
            .filter(self.within(company, &owner.into(), "documents").and(documents::key.eq(key)));
        Ok(self.all_uncached(keyed.select(Document::COLUMNS))?.pop())
    }

    pub(crate) fn revision(&mut self, id: RevisionId) -> Result<Option<DocumentRevision>> {
        self.first(document_revisions::table.find(id.raw()).select(DocumentRevision::COLUMNS))
    }

    /// Newest first, from this number down.
    pub(crate) fn revisions(
        &mut self,
        document: DocumentId,
        from: u32,
        page: Page,
    ) -> Result<Vec<DocumentRevision>> {
        use document_revisions::{document_id, revision_number, table};
        let own = table.filter(document_id.eq(document.raw()).and(revision_number.le(from.raw())));
        self.all(
            own.select(DocumentRevision::COLUMNS)
                .order(revision_number.desc())
                .limit(page.limit)
                .offset(page.offset),
        )
    }

    pub(crate) fn delete_document(&mut self, id: DocumentId) -> Result<()> {
        self.unindex(id.0)?;
        self.execute(delete(documents::table.find(id.raw())))
    }

    pub(crate) fn work_product(&mut self, id: ProductId) -> Result<Option<WorkProduct>> {
        self.first(work_products::table.find(id.raw()).select(WorkProduct::COLUMNS))
    }

    pub(crate) fn delete_work_product(&mut self, id: ProductId) -> Result<()> {
        self.execute(delete(work_products::table.find(id.raw())))
    }

    /// The finished top-level tasks of a goal and of those beneath it, newest first.
    pub(crate) fn finished_under(&mut self, goal: GoalId, latest: Page) -> Result<Vec<Issue>> {
        let finished =
            super::issues::status_in(IssueStatus::RESOLVED.iter().copied()).and(issues::parent_id.is_null());
        let under = issues::table.filter(reached("issues.goal_id", goal.raw(), SUBGOALS).and(finished));
        self.all(under.select(Issue::COLUMNS).order(issues::issue_number.desc()).limit(latest.limit))
    }
}
