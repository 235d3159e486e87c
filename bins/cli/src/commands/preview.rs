//! What a change would do, said before it is confirmed.

use anyhow::Result;
use paperclip_core::control::diagnosis::Preview;
use paperclip_core::control::{CompanyId, Issue};

use crate::session::Session;
use crate::terminal;
use crate::wording::{count, findings, line};

/// Of the tasks that would be cancelled.
const NAMED: usize = 10;

pub(super) fn tell(session: &Session, company: CompanyId, preview: &Preview) -> Result<()> {
    let (roster, mut lines) = (session.roster(company)?, Vec::new());
    let counts = [
        (preview.cancelled_goal_ids.len(), "goal", "be cancelled"),
        (preview.cancelled_approval_ids.len(), "request", "be cancelled"),
        (preview.stopped_run_ids.len(), "run", "stop"),
        (preview.cancelled_issue_ids.len(), "task", "be cancelled"),
    ];
    for (number, noun, fate) in counts.into_iter().filter(|&(number, ..)| number > 0) {
        lines.push(format!("{} would {fate}.", count(number, noun)));
    }
    for id in preview.cancelled_issue_ids.iter().take(NAMED) {
        let task = session.get::<Issue>(&format!("/issues/{id}"))?;
        lines.push(format!("  {} {}", task.identifier, line(&task.title)));
    }
    let agents = [
        (&preview.moved_agent_ids, "These would get another manager"),
        (&preview.uncapped_team_ids, "The cap would end on the team of"),
        (&preview.resumed_agent_ids, "These are stopped by a budget, and would spend again"),
    ];
    for (ids, news) in agents.into_iter().filter(|(ids, _)| !ids.is_empty()) {
        let names: Vec<_> = ids.iter().map(|&id| line(roster.name(id))).collect();
        lines.push(format!("{news}: {}.", names.join(", ")));
    }
    if !preview.findings.is_empty() {
        lines.push(format!("Afterwards:\n{}", findings(&preview.findings)));
    }
    lines.iter().for_each(|line| terminal::remark(line));
    Ok(())
}

/// `record` is the path of a goal or a task. An agent may cancel, but not preview.
pub(super) fn confirm_cancelling(
    session: &Session,
    company: CompanyId,
    record: &str,
    question: &str,
) -> Result<()> {
    if !session.options.yes && session.me()?.is_none() {
        tell(session, company, &*session.act::<Preview>(&format!("{record}/cancel/preview"))?)?;
    }
    session.confirm(question)
}
