use std::ops::Range;

use paperclip_core::control::diagnosis::Finding;
use paperclip_core::control::view::{Digest, DigestCounts, DigestRead};
use paperclip_core::control::{Action, Company, CompanyId, CompanyStatus, Timestamp, authorize};

use crate::engine::Db;
use crate::queries::Reach;
use crate::{Page, Reader, Result, Writer};

impl Db {
    pub(crate) fn digest(
        &mut self,
        company: &Company,
        span: Range<Timestamp>,
        mut findings: Vec<Finding>,
    ) -> Result<Digest> {
        let (id, since, mut counts) = (company.id, span.start, DigestCounts::default());
        let (achieved, finished, landed, decided, failed);
        (achieved, counts.achieved) = self.achieved_since(id, since)?;
        (finished, counts.finished) = self.finished_since(id, since)?;
        (landed, counts.landed) = self.landed_since(id, since)?;
        (decided, counts.decided) = self.decided_by_agents_since(id, since)?;
        (failed, counts.failed) = self.failed_since(id, since)?;
        counts.made = self.count_deliverables(id, &Reach::MadeSince(since))?;
        let cost = self.cost_since(id, since)?;
        findings.retain(Digest::needs_the_board);
        Ok(Digest {
            company_id: id,
            company_name: company.name.clone(),
            since,
            until: span.end,
            counts,
            achieved,
            finished,
            made: self.deliverables(id, &[Reach::MadeSince(since)], Page::first(Digest::LATEST))?,
            landed: self.issue_briefs(&landed)?,
            decided: decided.into_iter().map(Into::into).collect(),
            failed,
            cost_cents: cost.cents,
            has_unknown_cost: cost.unpriced,
            needs_you: findings,
        })
    }
}

impl Reader<'_> {
    /// By default, since the caller last marked it as read.
    pub fn digest(&mut self, company: CompanyId, since: Option<Timestamp>) -> Result<Digest> {
        let findings = self.diagnosis(company, Page::first(Page::MAX))?;
        self.digest_with(company, since, findings)
    }

    /// The same, for a caller that has the company's diagnosis.
    pub fn digest_with(
        &mut self,
        company: CompanyId,
        since: Option<Timestamp>,
        findings: Vec<Finding>,
    ) -> Result<Digest> {
        let (company, now) = (self.visible_company(company)?, self.now());
        authorize(&self.actor, Action::ReadDigest)?;
        let mark = self.db.digest_mark(company.id, &self.actor.user().unwrap_or_default())?;
        let since = since.or(mark).unwrap_or(now.minus(Digest::FIRST_SPAN));
        self.db.digest(&company, since..now, findings)
    }

    /// One for each company that is not archived, but for `except`.
    pub fn digests(&mut self, since: Option<Timestamp>, except: Option<CompanyId>) -> Result<Vec<Digest>> {
        authorize(&self.actor, Action::ReadDigest)?;
        let mut companies = self.db.companies(Page::ALL)?;
        companies.retain(|company| company.status != CompanyStatus::Archived && Some(company.id) != except);
        companies.iter().map(|company| self.digest(company.id, since)).collect()
    }
}

impl Writer<'_> {
    /// The mark never moves back.
    pub fn mark_digest_read(&mut self, DigestRead { until, company_id }: DigestRead) -> Result<()> {
        authorize(&self.actor, Action::ReadDigest)?;
        let (now, user) = (self.now(), self.actor.user().unwrap_or_default());
        let companies = match company_id {
            Some(id) => vec![self.visible_company(id)?],
            None => self.db.companies(Page::ALL)?,
        };
        for Company { id, .. } in companies {
            let until = until.unwrap_or(now).min(now);
            if self.db.digest_mark(id, &user)? < Some(until) {
                self.db.set_digest_mark(id, &user, until)?;
            }
        }
        Ok(())
    }
}
