//! Runs: in a list, and one with its transcript.

use std::collections::HashMap;

use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::view::{RunEvent, RunView};
use paperclip_core::control::{
    AgentId, CompanyId, CompanyStatus, Entry, IssueBrief, IssueId, PauseReason, RunId, RunStatus, Tokens,
    Usage,
};

use super::prelude::*;

/// A transcript is shown this many entries at a time, and no more bytes than this, unless one entry has more.
const ENTRIES: u32 = 300;
const BYTES: usize = 256 * 1024;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/runs", get(list))
        .route("/runs/{run}", get(show))
        .route("/runs/{run}/stop", post(stop))
}

/// Runs, with the tasks that they are about.
pub(super) struct RunList {
    pub(super) runs: Vec<RunView>,
    issues: HashMap<IssueId, IssueBrief>,
}

impl RunList {
    pub(super) fn load(reader: &mut Reader, runs: Vec<RunView>) -> Result<Self> {
        let ids: Vec<_> = runs.iter().filter_map(|run| run.context_snapshot.issue_id).collect();
        Ok(Self {
            issues: reader.issue_briefs(&ids)?.into_iter().map(|issue| (issue.id, issue)).collect(),
            runs,
        })
    }

    /// For a task's own page, which need not name it again.
    pub(super) fn by_reason(runs: Vec<RunView>) -> Self {
        Self { runs, issues: HashMap::new() }
    }

    pub(super) fn issue(&self, run: &RunView) -> Option<&IssueBrief> {
        self.issues.get(&run.context_snapshot.issue_id?)
    }

    pub(super) fn reason(&self, run: &RunView) -> String {
        run.context_snapshot.wake_reason.map(|reason| reason.label()).unwrap_or_default()
    }
}

#[derive(Template)]
#[template(path = "runs/list.html")]
struct List {
    ui: Ui,
    agent: Option<AgentId>,
    runs: RunList,
    pager: Pager,
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, agent) = (visit.ui(reader, company, Section::Activity)?, visit.query.choice("agent")?);
        let (runs, pager) = Pager::load(&visit.query, |page| reader.runs(company, agent, page))?;
        Ok(List { ui, agent, runs: RunList::load(reader, runs)?, pager })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "runs/show.html")]
struct Show {
    ui: Ui,
    run: RunView,
    about: RunList,
    events: Vec<RunEvent>,
    /// The last entry before those shown, or 0.
    earlier: u32,
    is_latest: bool,
}

impl Show {
    fn cost(&self, usage: &Usage) -> Cost {
        Cost { cents: usage.cost_cents.unwrap_or_default(), unpriced: usage.cost_cents.is_none() }
    }

    fn input(&self, Tokens { input_tokens, cached_input_tokens, cache_write_tokens, .. }: &Tokens) -> u64 {
        [input_tokens, cached_input_tokens, cache_write_tokens]
            .into_iter()
            .map(|&count| u64::from(count))
            .sum()
    }
}

async fn show(visit: Visit, At(id): At<RunId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.run(id)?.company_id;
        let (ui, run) = (visit.ui(reader, company, Section::Activity)?, reader.run(id)?);
        let length = reader.transcript_length(id)?;
        let until = visit.query.count("until")?.map_or(length, |until| until.min(length));
        let mut events =
            reader.run_events(id, until.saturating_sub(ENTRIES), Page::first(until.min(ENTRIES)))?;
        let mut bytes = 0;
        let overflow = events.iter().rposition(|event| {
            let full = bytes > BYTES;
            bytes += event.message.len();
            full
        });
        events.drain(..overflow.map_or(0, |last| last + 1));
        Ok(Show {
            about: RunList::load(reader, vec![run.clone()])?,
            earlier: events.first().map_or(0, |first| first.seq.saturating_sub(1)),
            is_latest: until == length,
            ui,
            run,
            events,
        })
    };
    visit.show(page).await
}

async fn stop(At(id): At<RunId>, post: Post) -> Response {
    post.change(move |writer, _| writer.cancel_run(id)).await
}
