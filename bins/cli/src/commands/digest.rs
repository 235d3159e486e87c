//! What has happened since the caller was away, as part of `paperclip status`.

use anyhow::Result;
use paperclip_core::control::view::{Digest, DigestRead};
use paperclip_core::control::{Company, IssueBrief};
use serde::Deserialize;
use serde_json::Value;

use super::attachment;
use crate::session::Session;
use crate::terminal::Sheet;
use crate::wording::{ago, line};

#[derive(Deserialize)]
pub(super) struct Digests {
    pub(super) companies: Vec<Digest>,
}

fn in_full(session: &Session, digest: &Digest) -> Result<String> {
    let (roster, mut text) = (session.roster(digest.company_id)?, digest.headline() + "\n");
    let task = |task: &IssueBrief| format!("{} {}", task.identifier, line(&task.title));
    let mut add =
        |label: &str, lines: Vec<String>| text.extend(lines.iter().map(|line| format!("{label:9} {line}\n")));
    let achieved = digest.achieved.iter().map(|goal| {
        line(&goal.title)
            + &goal.summary.as_ref().map(|summary| format!(": {}", line(summary))).unwrap_or_default()
    });
    add("Achieved", achieved.collect());
    add("Made", attachment::listed(&digest.made).lines().map(str::to_owned).collect());
    add("Finished", digest.finished.iter().map(task).collect());
    add("Landed", digest.landed.iter().map(task).collect());
    let decided = digest.decided.iter().map(|request| {
        format!(
            "{} by {}: {}",
            request.verb,
            roster.name_or(request.decided_by_agent_id, ""),
            line(&request.headline)
        )
    });
    add("Decided", decided.collect());
    let failed = digest.failed.iter().map(|run| {
        format!("{}: {}", roster.name(run.agent_id), line(run.error.as_deref().unwrap_or_default()))
    });
    add("Failed", failed.collect());
    Ok(text)
}

impl Digests {
    /// The `own` company in full, and a line for each other that has news.
    pub(super) fn add_to(&self, session: &Session, sheet: &mut Sheet, own: Option<&Company>) -> Result<()> {
        let mut others = String::new();
        for digest in &self.companies {
            if let Some(company) = own.filter(|company| company.id == digest.company_id) {
                let heading = format!("Since you were away ({})", ago(digest.since.max(company.created_at)));
                sheet.passage(&heading, (!digest.is_quiet()).then(|| in_full(session, digest)).transpose()?);
            } else if own.is_none() || !digest.is_quiet() || !digest.needs_you.is_empty() {
                others += &format!("{}: {}\n", line(&digest.company_name), digest.headline());
            }
        }
        sheet.passage(
            if own.is_some() { "Your other companies" } else { "Since you were away" },
            Some(others),
        );
        Ok(())
    }

    /// Up to where they were shown.
    pub(super) fn mark_read(&self, session: &Session) -> Result<()> {
        let until = self.companies.iter().map(|digest| digest.until).min();
        Ok(session.client.post::<Value>("/digest/read", DigestRead { until, company_id: None }).map(drop)?)
    }
}
