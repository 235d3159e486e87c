use std::collections::HashMap;

use paperclip_core::control::view::{RunEvent, RunLog, RunView};
use paperclip_core::control::{AgentId, CompanyId, RunId};

use crate::engine::Db;
use crate::{Page, Reader, Result};

impl Db {
    pub(crate) fn run_view(&mut self, id: RunId) -> Result<Option<RunView>> {
        match self.run(id)? {
            Some(run) => Ok(Some(run.into())),
            None => Ok(self.wakeup(id)?.map(RunView::from)),
        }
    }
}

impl Reader<'_> {
    pub fn run(&mut self, id: RunId) -> Result<RunView> {
        let run = self.visible(|db| db.run_view(id))?;
        let usage_json = self.db.costs_by_run(&[id])?.pop().map(|(_, totals)| totals);
        Ok(RunView { usage_json, ..run.shown_to(&self.actor) })
    }

    /// Each with its usage, and without what the caller may not read.
    pub(crate) fn shown_runs(&mut self, runs: Vec<RunView>) -> Result<Vec<RunView>> {
        let ids: Vec<_> = runs.iter().map(|run| run.id).collect();
        let mut usage: HashMap<_, _> = self.db.costs_by_run(&ids)?.into_iter().collect();
        Ok(runs
            .into_iter()
            .map(|run| RunView { usage_json: usage.remove(&Some(run.id)), ..run.shown_to(&self.actor) })
            .collect())
    }

    /// Live runs, then queued ones, then those that have ended, each newest first.
    pub fn runs(&mut self, company: CompanyId, agent: Option<AgentId>, page: Page) -> Result<Vec<RunView>> {
        let open = self.open_runs(company, agent, page)?;
        let ahead = i64::try_from(open.len()).unwrap_or(i64::MAX);
        let limit = (page.limit - (ahead - page.offset).max(0)).max(0);
        let ended =
            self.db.ended_runs(company, agent, Page { limit, offset: (page.offset - ahead).max(0) })?;
        self.shown_runs(page.of(open).into_iter().chain(ended.into_iter().map(RunView::from)).collect())
    }

    /// Runs that have a process, newest first, then queued ones.
    pub fn live_runs(&mut self, company: CompanyId, page: Page) -> Result<Vec<RunView>> {
        let open = self.open_runs(company, None, page)?;
        self.shown_runs(page.of(open))
    }

    /// From the first, and at least as far as the page reaches.
    fn open_runs(&mut self, company: CompanyId, agent: Option<AgentId>, page: Page) -> Result<Vec<RunView>> {
        self.visible_company(company)?;
        let mut live = self.db.live_runs(company)?;
        live.retain(|run| agent.is_none_or(|agent| run.agent_id == agent));
        live.sort_by_key(|run| std::cmp::Reverse((run.started_at, run.id)));
        let queued = self.db.wakeups(company, agent, page.offset + page.limit)?;
        Ok(live.into_iter().map(RunView::from).chain(queued.into_iter().map(RunView::from)).collect())
    }

    /// Whole lines from `offset`: as many as fit in `limit_bytes`, and at least one.
    pub fn run_log(&mut self, id: RunId, offset: u32, limit_bytes: u32) -> Result<RunLog> {
        self.run(id)?.check_may_read_output(&self.actor)?;
        let mut log = RunLog { run_id: id, content: String::new(), next_offset: offset };
        for (chunk, end) in self.db.log_chunks(id, 0, offset, Page::MAX.into())? {
            if !log.content.is_empty() && end - offset > limit_bytes {
                break;
            }
            log.content.push_str(&chunk.line());
            log.next_offset = end;
        }
        Ok(log)
    }

    pub fn run_events(&mut self, id: RunId, after_seq: u32, page: Page) -> Result<Vec<RunEvent>> {
        self.run(id)?.check_may_read_output(&self.actor)?;
        Ok(self
            .db
            .log_chunks(id, after_seq, 0, page.limit)?
            .into_iter()
            .map(|(chunk, _)| RunEvent::new(id, chunk))
            .collect())
    }
}
