//! Keeping the index in step with the records, and searching it.

use std::time::{Duration, Instant};

use paperclip_core::control::search::{Hit, Indexed, Phrase, Search, SearchResults, Searchable};
use paperclip_core::control::{CompanyId, Record, Timestamp, Uuid};

use crate::engine::Db;
use crate::{Caller, Reader, Result, Store};

/// Of entries that one transaction fills in.
const BATCH: i64 = 500;
const LONGEST_BATCH: Duration = Duration::from_millis(50);
/// Many entries may be the comments of one task. A search reads on this often to find other tasks.
const MAX_ROUNDS: usize = 10;

impl Db {
    /// Loads a record for `visit`, which is also told when it last changed. None if it is gone.
    fn visit_searchable<T>(
        &mut self,
        kind: Indexed,
        id: Uuid,
        visit: impl FnOnce(&mut Self, &Searchable, Timestamp) -> Result<T>,
    ) -> Result<Option<T>> {
        match kind {
            Indexed::Issue => {
                self.issue(id.into())?.map(|it| visit(self, &Searchable::issue(&it), it.updated_at))
            }
            Indexed::Comment => {
                self.comment(id.into())?.map(|it| visit(self, &Searchable::comment(&it), it.updated_at))
            }
            Indexed::Agent => {
                self.agent(id.into())?.map(|it| visit(self, &Searchable::agent(&it), it.updated_at))
            }
            Indexed::Project => {
                self.project(id.into())?.map(|it| visit(self, &Searchable::project(&it), it.updated_at))
            }
            Indexed::Goal => {
                self.goal(id.into())?.map(|it| visit(self, &Searchable::goal(&it), it.updated_at))
            }
            Indexed::Document => {
                let latest = self.revisions(id.into(), u32::MAX, crate::Page::first(1))?.pop();
                latest.map(|it| visit(self, &Searchable::document(&it), it.created_at))
            }
            Indexed::Attachment => {
                let text = self.attachment_text(id.into())?;
                self.attachment(id.into())?
                    .map(|it| visit(self, &Searchable::attachment(&it, text.as_deref()), it.updated_at))
            }
        }
        .transpose()
    }

    pub(crate) fn reindex_stored(&mut self, kind: Indexed, id: Uuid) -> Result<()> {
        self.visit_searchable(kind, id, |db, record, _| db.reindex(record)).map(drop)
    }

    /// After a record has been written.
    pub(crate) fn follow_in_index(&mut self, record: &Record, is_new: bool) -> Result<()> {
        match record {
            Record::Issue(issue) if is_new => self.index(&Searchable::issue(issue)),
            Record::Comment(comment) if comment.issue_id.is_some() => {
                self.index(&Searchable::comment(comment))
            }
            Record::Agent(agent) => self.reindex(&Searchable::agent(agent)),
            Record::Project(project) => self.reindex(&Searchable::project(project)),
            Record::Goal(goal) => self.reindex(&Searchable::goal(goal)),
            Record::DocumentRevision(latest) => self.reindex(&Searchable::document(latest)),
            Record::Attachment(file) => self.reindex_stored(Indexed::Attachment, file.id.0),
            Record::AttachmentText(text) => self.reindex_stored(Indexed::Attachment, text.attachment_id.0),
            _ => Ok(()),
        }
    }

    fn hit(&mut self, (kind, id): (Indexed, Uuid), phrase: &Phrase, score: u32) -> Result<Option<Hit>> {
        self.visit_searchable(kind, id, |db, record, updated_at| {
            let issue = db.issue_briefs(record.issue_id.as_slice())?.pop();
            Ok(Hit::new(record, issue, phrase, score, updated_at))
        })
    }
}

impl Store {
    /// Gives terms to some of the entries that a migration, or a person with SQL, has left without.
    pub(crate) async fn fill_in_index(&self) -> Result<()> {
        let found = self.read(Caller::SYSTEM, |reader| {
            let (began, mut found) = (Instant::now(), Vec::new());
            for (kind, id) in reader.db.unindexed(BATCH)? {
                // A row that cannot be read must not keep the rest out of the index.
                let terms = match reader.db.visit_searchable(kind, id, |_, record, _| Ok(record.terms())) {
                    Err(crate::Error::Corrupt(_)) => None,
                    terms => terms?,
                };
                found.push((id, terms.unwrap_or_default()));
                if began.elapsed() > LONGEST_BATCH {
                    break;
                }
            }
            Ok(found)
        });
        let found = found.await?;
        self.write(Caller::SYSTEM, |writer| {
            found.into_iter().try_for_each(|(id, terms)| writer.db.fill_in(id, terms))
        })
        .await
    }
}

impl Reader<'_> {
    /// The task that the text identifies, then what has every word in its title, then the rest. Each is newest first.
    pub fn search(&mut self, company: CompanyId, search: &Search) -> Result<SearchResults> {
        let (company, wanted, now) = (self.visible_company(company)?, search.wanted()?, self.now());
        let Some(phrase) = Phrase::new(&search.text) else { return Ok(search.results(Vec::new())) };
        let (db, kinds, mut hits) = (&mut *self.db, search.scope.kinds(), Vec::<Hit>::new());
        let condition = db.narrowed(&search.tasks, now);
        let identified = db.issue_identified(&search.identifier(&company))?;
        if let Some(issue) =
            identified.filter(|issue| issue.company_id == company.id && kinds.contains(&Indexed::Issue))
            && db.has_entry(issue.id.0, &condition)?
        {
            hits.extend(db.hit((Indexed::Issue, issue.id.0), &phrase, Hit::BY_IDENTIFIER)?);
        }
        let ranks = [
            (phrase.in_titles(company.id, kinds), Hit::BY_TITLE),
            (phrase.anywhere(company.id, kinds), Hit::BY_TEXT),
        ];
        for (terms, score) in ranks {
            let mut before = i64::MAX;
            for _ in 0..MAX_ROUNDS {
                if hits.len() >= wanted {
                    break;
                }
                let found = db.matches(company.id, &terms, &condition, before, 2 * wanted)?;
                for &(number, record) in &found {
                    before = number;
                    if hits.len() < wanted && hits.iter().all(|hit| hit.id != record.1) {
                        let hit = db.hit(record, &phrase, score)?;
                        hits.extend(hit.filter(|hit| hits.iter().all(|earlier| earlier.id != hit.id)));
                    }
                }
                if found.len() < 2 * wanted {
                    break;
                }
            }
        }
        Ok(search.results(hits))
    }
}
