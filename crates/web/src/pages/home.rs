//! What needs the board, and then how the company is doing.

use paperclip_core::control::diagnosis::{Finding, Severity};
use paperclip_core::control::view::pages::{Desk, GoalReport};
use paperclip_core::control::view::{Digest, DigestRead, QuestionStatus};
use paperclip_core::control::{
    Approval, ApprovalType, CompanyId, CompanyStatus, GoalStatus, PauseReason, QuestionKind, Refusal, Stage,
    Timestamp, diagnosis,
};

use super::fixes::fixes;
use super::prelude::*;
use super::runs::RunList;

/// Of requests, of findings and of runs, unless the address asks for all.
const ROWS: u32 = 8;
const MOST_ROWS: u32 = 200;
const GOALS: usize = 5;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}", get(show)).route("/digest/read", post(mark_read))
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home {
    ui: Ui,
    requests: Vec<Approval>,
    findings: Vec<(Finding, Vec<Button>)>,
    /// Whether there are findings beyond those shown.
    more: bool,
    all: bool,
    goals: Vec<GoalReport>,
    runs: RunList,
    chart: SpendChart,
    digest: Digest,
    made: Shelf,
    /// Of the other companies that have news, or need the board.
    elsewhere: Vec<Digest>,
}

impl Home {
    fn is_calm(&self) -> bool {
        self.requests.is_empty()
            && self.findings.iter().all(|(finding, _)| finding.severity == Severity::Info)
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, all) = (visit.ui(reader, company, Section::Home)?, visit.query.has("all"));
        let rows = if all { MOST_ROWS } else { ROWS };
        // The oldest first, so that a new one never takes the place of one that somebody is reaching for.
        let oldest = Page::new(Some(rows), Some(ui.waiting.saturating_sub(rows)))?;
        let mut requests = reader.approvals_on(company, Desk::Board, oldest)?;
        requests.reverse();

        let mut findings = reader.diagnosis(company, Page::first(2 * rows + 1))?;
        // Its findings have a section of their own.
        let digest = reader.digest_with(company, None, Vec::new())?;
        let mut elsewhere = reader.digests(None, Some(company))?;
        elsewhere.retain(|other| !other.is_quiet() || !other.needs_you.is_empty());
        // A request's own row stands for the finding that is about it.
        findings.retain(|finding| requests.iter().all(|request| Some(request.id) != finding.approval_id));
        let more = findings.len() > rows as usize;
        let findings = findings.into_iter().take(rows as usize).map(|finding| {
            let fixes = fixes(&ui, &finding);
            (finding, fixes)
        });

        let mut live = reader.live_runs(company, Page::first(ROWS))?;
        live.retain(|run| run.started_at.is_some());
        Ok(Home {
            findings: findings.collect(),
            goals: reader.current_goals(company, GOALS)?,
            runs: RunList::load(reader, live)?,
            chart: SpendChart::load(reader, &ui)?,
            made: Shelf::as_list(digest.made.clone()),
            digest,
            elsewhere,
            requests,
            more,
            all,
            ui,
        })
    };
    visit.show(page).await
}

async fn mark_read(post: Post) -> Response {
    post.change(|writer, form| {
        let until = form
            .filled("until")
            .map(Timestamp::try_from)
            .transpose()
            .map_err(|problem| Refusal::field("until", problem))?;
        writer.mark_digest_read(DigestRead { until, company_id: form.choice("companyId")? })
    })
    .await
}
